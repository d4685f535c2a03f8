"""Faults that show in one channel alone."""

import math
import statistics
from dataclasses import dataclass

import numpy as np
from numba import uint64

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.features.kernel import helper, kernel
from kingpost.edge.features.spec import FeatureSpec
from kingpost.edge.features.spectrum import whiten
from kingpost.edge.sensors.faults import Fault, FaultKind
from kingpost.hw.samples import Samples

LEAST_STUCK, LEAST_SPIKE = 24, 12.0

_CLIPPED, _CLIPPED_SHARE = 5, 1e-3
_HELD = 0.02
_SPIKE_GUARD, _SPIKE_NEIGHBOURS = 4, 24  # samples each side: left out, then compared with
_SPIKE_CANDIDATE = 4.0  # times the window's mean kink
_UNFILTERED = 0.45  # of the rate: anti-alias filters begin above it
_CLIFF, _STRANGE = 4.6, 2.0  # in log power: a fall of 20 dB, and a peak that the baseline lacks


@dataclass(frozen=True, eq=False)
class Sensed:
    """What a window's own samples cannot show."""

    repeated: Mask | bool = False  # one a channel: it has sent these samples before
    accel_g: Samples | None = None  # before resampling, which smooths away clipping and stuck stretches


AS_IS = Sensed()


@dataclass(frozen=True, eq=False)
class Vitals:
    """One value a channel; or many windows' values, stacked on a leading axis."""

    not_finite: Floats  # samples
    mean_g: Floats
    rms_g: Floats
    stuck: Floats  # the longest run of one value; infinite if the channel repeats itself
    clipped: Floats  # samples piled up at the highest or lowest value
    spike: Floats  # the sharpest kink, against the kinks on both sides of it
    lone: Floats  # the share of changes that follow straight on another; 0 if every value is held
    contrast: Floats  # how far the spectrum is from featureless


@dataclass(frozen=True, eq=False)
class Limits:
    """One value a channel, set from what the baseline showed to be ordinary."""

    stuck: Floats
    clipped: Floats
    spike: Floats
    least_rms_g: Floats
    least_lone: Floats
    least_contrast: Floats
    gravity_g: Floats | None  # None if the sensors do not pass gravity
    gravity_tolerance_g: Floats


def clipped_limit(window: int) -> float:
    return max(_CLIPPED, _CLIPPED_SHARE * window)


def limits_without_baseline(channels: int, window: int) -> Limits:
    """Only what is wrong for any sensor on any structure."""
    stuck, clipped, spike, lone, none = np.outer(
        [max(LEAST_STUCK, window / 4), clipped_limit(window), 2 * LEAST_SPIKE, _HELD, 0], np.ones(channels)
    )
    return Limits(stuck, clipped, spike, none, lone, none, None, none)


def vitals(spec: FeatureSpec, accel_g: Samples, spectrum: Floats, sensed: Sensed) -> Vitals:
    out = np.zeros((7, len(accel_g)))
    _vitals(np.ascontiguousarray(accel_g, np.float32), out)
    if sensed.accel_g is not None:
        raw = np.zeros_like(out)
        _vitals(sensed.accel_g, raw)
        out[3:5] = raw[3:5] / max(1, sensed.accel_g.shape[1] / spec.window)
        out[5], out[6] = np.maximum(out[5], raw[5]), raw[6]
    stuck = np.where(sensed.repeated, np.inf, out[3])
    return Vitals(out[0], out[1], out[2], stuck, out[4], out[5], out[6], contrast(spec, spectrum))


def contrast(spec: FeatureSpec, spectrum: Floats) -> Floats:
    whitened = whiten(spectrum)[:, spec.first_bin :]
    # The mean of three bins keeps a peak and calms the noise of the estimate.
    return np.sqrt(((whitened[:, :-2] + whitened[:, 1:-1] + whitened[:, 2:]) ** 2).mean(axis=-1)) / 3


def cut_off(spec: FeatureSpec, spectrum: Floats, usual: Floats) -> bool:
    """Whether a filter that the baseline never met has emptied the top of the band.

    Whitening makes a peak of the edge, which would pass for a mode that has moved. `usual` is whitened.
    """
    edge = int(_UNFILTERED * spec.segment)
    top = slice(spec.last_bin - max(2, (spec.last_bin - edge) // 4), spec.last_bin)
    if top.start <= edge:
        return False
    fall = spectrum[:, edge - 3 : edge].mean(axis=1) - spectrum[:, top].mean(axis=1)
    if not statistics.median(fall.tolist()) > _CLIFF:
        return False
    return bool(np.median(np.abs(whiten(spectrum) - usual)[:, edge:].max(axis=1)) > _STRANGE)


def counts_up(samples: Floats) -> Mask:
    """Which channels are a sketch's time stamps or counts."""
    later, earlier = samples[:, 1:], samples[:, :-1]
    return (later >= earlier).all(axis=1) & ((later > earlier).sum(axis=1) > LEAST_STUCK)


def fault(seen: Vitals, limits: Limits, channel: int, measurable: bool) -> Fault | None:
    """What is wrong with a channel, if anything. `measurable`: its features came out finite."""
    c = channel
    if seen.not_finite[c]:
        return Fault(FaultKind.NOT_FINITE)
    if seen.rms_g[c] == 0:
        return Fault(FaultKind.FLAT)
    if seen.stuck[c] == np.inf:
        return Fault(FaultKind.REPEATING)
    if seen.clipped[c] >= limits.clipped[c]:
        return Fault(FaultKind.CLIPPED)
    if seen.stuck[c] >= limits.stuck[c] or not measurable:
        return Fault(FaultKind.STUCK)
    if seen.lone[c] < limits.least_lone[c]:
        return Fault(FaultKind.HELD)
    if seen.spike[c] >= limits.spike[c]:
        return Fault(FaultKind.SPIKES)
    if (
        limits.gravity_g is not None
        and abs(seen.mean_g[c] - limits.gravity_g[c]) > limits.gravity_tolerance_g[c]
    ):
        return Fault(FaultKind.GRAVITY, (float(seen.mean_g[c]), float(limits.gravity_g[c])))
    if seen.rms_g[c] < limits.least_rms_g[c]:
        return Fault(FaultKind.QUIET)
    if seen.contrast[c] < limits.least_contrast[c]:
        return Fault(FaultKind.NOISE_ONLY)
    return None


@helper
def _pile(x: Samples, sign: float) -> int:
    """Samples at the extreme, if they far outnumber those one level in, unlike a coarse converter's tail."""
    top = second = -np.inf
    at_top = at_second = 0
    for i in range(x.size):
        value = sign * x[i]
        if value < second:
            continue
        if value > top:
            second, at_second, top, at_top = top, at_top, value, 1
        elif value == top:
            at_top += 1
        elif value > second:
            second, at_second = value, 1
        else:
            at_second += 1
    return at_top if at_top > 3 * at_second else 0


@helper
def _spike(x: Samples, kinks: Floats) -> float:
    """A blow rings on afterwards, so only a kink that towers over both its sides is the sensor's."""
    mean = 0.0
    for i in range(kinks.size):
        kinks[i] = abs(np.float64(x[i + 1]) - (np.float64(x[i]) + x[i + 2]) / 2)
        mean += kinks[i] / kinks.size
    sharpest = 0.0
    for i in range(kinks.size - _SPIKE_GUARD - _SPIKE_NEIGHBOURS):
        if kinks[i] > _SPIKE_CANDIDATE * mean:
            before = after = 0.0
            for j in range(_SPIKE_GUARD, _SPIKE_GUARD + _SPIKE_NEIGHBOURS):
                before += kinks[uint64(max(i - j, 0))] if i >= j else 0.0
                after += kinks[uint64(i + j)]
            sharpest = max(sharpest, kinks[i] / max(mean / 2, max(before, after) / _SPIKE_NEIGHBOURS))
    return sharpest


@kernel
def _vitals(rows: Samples, out: Floats) -> None:
    kinks = np.empty(rows.shape[1] - 2)
    for c in range(rows.shape[0]):
        x = rows[c]
        total = squares = 0.0
        not_finite = 0
        for i in range(x.size):
            value = np.float64(x[i]) - x[0]
            total += value
            squares += value * value
            not_finite += not abs(x[i]) < np.inf
        out[0, c] = not_finite
        if not_finite:
            continue
        run = longest = 1
        changes = lone = 0
        for i in range(1, x.size):
            changed = x[uint64(i)] != x[uint64(i - 1)]
            changes += changed
            lone += changed and run == 1 and i > 1
            run = 1 if changed else run + 1
            longest = max(longest, run)
        mean = total / x.size
        out[1, c] = x[0] + mean
        out[2, c] = math.sqrt(max(0.0, squares / x.size - mean * mean))
        out[3, c] = longest
        out[4, c] = _pile(x, 1.0) + _pile(x, -1.0)
        out[5, c] = _spike(x, kinks)
        out[6, c] = lone / max(1, changes)
