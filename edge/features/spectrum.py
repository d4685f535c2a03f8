"""The whitened log spectrum, cleared of machinery lines."""

import functools
import math

import numpy as np
from numba import uint64

from kingpost.edge.arrays import Floats, Indices, Mask
from kingpost.edge.features.kernel import as_rows, helper, kernel
from kingpost.edge.features.transforms import Transforms

WHITENING_BINS = 41
BAND_WIDTH = 0.02  # of the frequency: a mode's width grows with its frequency too

_LEAST_POWER = 1e-30
_LINE_BINS = 15  # a line stands out from the median of this many bins...
_LINE_HEIGHT = 0.8  # ...by this much in log power
# ln(mean power) - mean(ln power) across segments: 0.58 for noise or a mode, and 0 for a steady tone.
_STEADY = 0.06
_CYCLES_TO_JUDGE_STEADINESS = 240  # in fewer, a lightly damped mode rings as steadily as a tone
_USUAL_SEGMENTS = 21  # in fewer, noise is often steady by chance, so a tone must be steadier


def log_spectrum(transforms: Transforms, bins: int, cycles_per_bin: float) -> tuple[Floats, Mask]:
    """The mean of log periodograms with steady tones cut out, and the bins where they were.

    Taking the logarithm first keeps one passing lorry from deciding the whole window.
    """
    spectrum, tones = np.empty((len(transforms), bins)), np.zeros(bins, bool)
    _mean_log_power(transforms, spectrum)
    floor = _running_median(spectrum)
    _find_tones(transforms, spectrum - floor, float(cycles_per_bin), tones)
    return np.where(widen(tones, 3) & (spectrum > floor), floor, spectrum) if tones.any() else spectrum, tones


def without_lines(spectrum: Floats, keep: Mask) -> Floats:
    """Narrow peaks levelled, except in the bins to keep. This catches lines too weak to look steady."""
    floor = _running_median(spectrum)
    return np.where(widen(spectrum - floor > _LINE_HEIGHT, 1) & ~keep, floor, spectrum)


def whiten(spectrum: Floats) -> Floats:
    """Less its moving average, which takes away the traffic's own level and colour."""
    rows, _ = as_rows(spectrum, 1, "whiten")
    out = np.empty(rows.shape)
    _less_moving_average(rows, out)
    return out.reshape(spectrum.shape)


def band_means(spectrum: Floats, first: int, last: int) -> Floats:
    """Means over overlapping triangular bands, 2 % of their frequency apart and at least one bin."""
    rows, leading = as_rows(spectrum, last, "band_means")
    below, rising, weights = _triangles(first, last)
    out = np.zeros((len(rows), len(weights) + 1))
    _share_out(rows, first, below, rising, out)
    return (out[:, 1:-1] / weights[1:]).reshape(*leading, -1)


def band_centres(first: int, last: int) -> Floats:
    return band_means(np.arange(float(last)), first, last)


def widen(mask: Mask, bins: int) -> Mask:
    wide = mask.copy()
    for offset in range(1, bins + 1):
        wide[..., offset:] |= mask[..., :-offset]
        wide[..., :-offset] |= mask[..., offset:]
    return wide


@functools.lru_cache(maxsize=4)
def _triangles(first: int, last: int) -> tuple[Indices, Floats, Floats]:
    """For each bin, the band centre below it and how far it lies towards the next; and the bands' weights."""
    centres = [float(first)]
    while centres[-1] < last:
        centres.append(centres[-1] + max(1, BAND_WIDTH * centres[-1]))
    rising, below = np.modf(np.interp(np.arange(first, last), centres, np.arange(len(centres))))
    bands = below.astype(np.int64)
    weights = np.bincount(bands, 1 - rising) + np.bincount(bands + 1, rising)[:-1]
    return bands, rising, weights.astype(np.float64)


def _running_median(spectrum: Floats) -> Floats:
    rows, _ = as_rows(spectrum, 1, "a running median")
    out = np.empty(rows.shape)
    _medians(rows, out)
    return out.reshape(spectrum.shape)


@helper
def _power(value: complex) -> float:
    return np.float64(value.real) ** 2 + np.float64(value.imag) ** 2 + _LEAST_POWER


@kernel
def _mean_log_power(transforms: Transforms, out: Floats) -> None:
    """The powers are multiplied, and a logarithm is taken only when the product nears float64's limits."""
    channels, segments, _ = transforms.shape
    products = np.empty(out.shape[1])
    for c in range(channels):
        products[:], out[c] = 1, 0
        for segment in range(segments):
            values, extreme = transforms[c, segment], 0
            for i in range(products.size):
                products[i] *= _power(values[i])
                extreme += (products[i] < 1e-220) | (products[i] > 1e220)
            if extreme or segment == segments - 1:
                for i in range(products.size):
                    out[c, i] += math.log(products[i]) / segments
                products[:] = 1


@kernel
def _find_tones(transforms: Transforms, heights: Floats, cycles_per_bin: float, tones: Mask) -> None:
    segments = transforms.shape[1]
    most_unsteady = _STEADY * min(1, segments / _USUAL_SEGMENTS) ** 2
    for c in range(heights.shape[0]):
        for i in range(1, tones.size - 1):
            if heights[c, i] > 2 * _LINE_HEIGHT and i * cycles_per_bin >= _CYCLES_TO_JUDGE_STEADINESS:
                total = logs = 0.0
                for values in transforms[c]:
                    # The strongest of three bins follows a tone that wanders a little.
                    peak = max(_power(values[i - 1]), _power(values[i]), _power(values[i + 1]))
                    total, logs = total + peak, logs + math.log(peak)
                tones[i] |= math.log(total / segments) - logs / segments < most_unsteady


@kernel
def _less_moving_average(rows: Floats, out: Floats) -> None:
    """Each row is mirrored beyond its ends."""
    bins = rows.shape[1]
    half = min(WHITENING_BINS // 2, bins - 1)
    for row in range(rows.shape[0]):
        x, total = rows[row], 0.0
        for i in range(half):
            total += 2 * np.float64(x[i])
        for i in range(bins):
            total += x[uint64(min(i + half, 2 * bins - 1 - i - half))]
            out[row, i] = x[i] - total / (2 * half + 1)
            total -= x[uint64(max(i - half, half - i - 1))]


@kernel
def _share_out(rows: Floats, first: int, below: Indices, rising: Floats, out: Floats) -> None:
    for row in range(rows.shape[0]):
        for i in range(below.size):
            value = rows[row, uint64(first + i)]
            out[row, uint64(below[i])] += value * (1 - rising[i])
            out[row, uint64(below[i] + 1)] += value * rising[i]


@kernel
def _medians(rows: Floats, out: Floats) -> None:
    """Sorts all of a row's neighbourhoods at once, by compare-and-swap passes that vectorise."""
    bins, middle = rows.shape[1], _LINE_BINS // 2
    width = -(-bins // 32) * 32  # a few spare columns cost less than a scalar tail
    padded, lanes = np.empty(width + _LINE_BINS, np.float32), np.empty((_LINE_BINS, width), np.float32)
    for row in range(rows.shape[0]):
        padded[:middle], padded[middle + bins :] = rows[row, 0], rows[row, -1]
        for i in range(bins):
            padded[middle + i] = rows[row, i]
        for lane in range(_LINE_BINS):
            for i in range(width):
                lanes[lane, i] = padded[uint64(lane + i)]
        for top in range(_LINE_BINS - 1, middle - 1, -1):
            for lane in range(top):
                a, b = lanes[lane], lanes[lane + 1]
                for i in range(width):
                    x, y = a[i], b[i]
                    a[i], b[i] = x if x < y else y, x if x > y else y
        for i in range(bins):
            out[row, i] = lanes[middle, i]
