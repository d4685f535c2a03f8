"""Weighting each kind of evidence by what it earns on injected changes."""

from collections.abc import Iterator

import numpy as np

from kingpost.edge.arrays import Floats
from kingpost.edge.features.spec import FeatureSpec
from kingpost.edge.model.modes import Mode
from kingpost.hw.samples import Samples
from kingpost.train.simulator.changes import scale_band

_DROP = 0.02
_RESHAPING = 0.5  # standard deviation of each mode's change in log amplitude at each sensor
_CLEAR = 3.0  # standard deviations: a change seen better than this earns no more
_LEAST_SHARE = 0.003


def injected(
    spec: FeatureSpec, accel_g: Samples, modes: tuple[Mode, ...], rng: np.random.Generator
) -> Iterator[Floats]:
    """What damage does: it lowers frequencies, and it changes how much each mode shows where."""
    x = accel_g - accel_g.mean(axis=-1, keepdims=True, dtype=np.float64)
    yield scale_band(x.T, spec.rate_hz, 0, spec.rate_hz, 1 - _DROP).T
    hz = np.fft.rfftfreq(spec.window, 1 / spec.rate_hz)
    centres_hz = np.array(
        [mode.frequency_hz for mode in modes] or rng.uniform(spec.first_bin, spec.last_bin, 6) * spec.bin_hz
    )
    widths_hz = np.maximum(0.03 * centres_hz, 2 * spec.bin_hz)
    bumps = np.exp(-0.5 * ((hz - centres_hz[:, None]) / widths_hz[:, None]) ** 2)
    gains = np.exp(rng.normal(0, _RESHAPING, (len(x), len(bumps))) @ bumps)
    yield np.fft.irfft(np.fft.rfft(x) * gains, spec.window)


def weigh(healthy: Floats, rises: Floats) -> tuple[Floats, Floats, Floats]:
    """Each kind of evidence's centre, share and factor, from healthy windows and its rises on injected ones.

    `rises` is windows x changes x evidence. A share is earned on the change that the evidence sees
    best, against its whole scatter. The factors use only its window-to-window
    part, because the slow part of a short baseline is mostly chance.
    """
    seen = np.isfinite(healthy)
    centre = np.nansum(healthy, axis=0) / np.maximum(seen.sum(axis=0), 1)
    about = np.where(seen, healthy - centre, 0)
    scatter, noise = (np.maximum(x.std(axis=0), 0.02) for x in (about, np.diff(about, axis=0) / np.sqrt(2)))
    seen_by_change = np.clip(np.nan_to_num(rises) / scatter, -_CLEAR, _CLEAR).mean(axis=0)
    earned = seen_by_change.max(axis=0, initial=0) ** 2
    shares = (earned / max(earned.sum(), 1e-9) + _LEAST_SHARE) * seen.any(axis=0)
    shares /= shares.sum()
    return centre, shares, shares / noise / max(float((about @ (shares / noise)).std()), 0.1)
