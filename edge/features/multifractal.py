"""Multifractal detrended fluctuation analysis (MF-DFA) and the five features of its spectrum."""

import math

import numpy as np
from numba import uint64
from numpy.typing import ArrayLike

from kingpost.edge.arrays import Floats, Indices
from kingpost.edge.features.kernel import as_rows, helper, kernel

NAMES = ("width", "alpha_0", "asymmetry", "left width", "right width")
SHORTEST = 64

_SCALES = np.array([16, 32, 64, 128])
_SLOPE = np.polyfit(np.log(_SCALES), np.eye(len(_SCALES)), 1)[0]  # the same when all scales are halved
_Q = np.arange(-5.0, 6.0)
_MULTIPLIED = 5  # whole q up to this size come from multiplication, far cheaper than pow()
# A segment whose variance is this far under its scale's mean holds only rounding error: the
# signal was stuck there. It is left out, or it alone would decide every negative q.
_VARIANCE_FLOOR = 1e-20


def mfdfa(x: ArrayLike, scales: ArrayLike, q: ArrayLike) -> Floats:
    """The fluctuation function F_q(s), as shape (..., len(scales), len(q)).

    Linear detrending, segments from both ends, and the logarithmic average at q = 0.
    A constant or non-finite signal gives NaN.
    """
    sizes, orders = np.ravel(scales).tolist(), np.ravel(q).astype(np.float64)
    if not sizes or any(size < 3 or size % 1 for size in sizes):
        raise ValueError(f"scales must be whole numbers of at least 3 samples, got {sizes}")
    rows, leading = as_rows(x, int(max(sizes)), "mfdfa, for its largest scale,")
    out = np.empty((len(rows), len(sizes), len(orders)))
    _log_fluctuations(rows, np.array(sizes, np.int64), orders, out)
    return np.exp(out, out=out).reshape(*leading, len(sizes), len(orders))


def multifractal_features(x: ArrayLike) -> Floats:
    """Width, alpha_0, asymmetry, left width and right width of the singularity spectrum, as (..., 5).

    q runs from -5 to 5. The scales are 16 to 128 samples, halved below 256 samples and again below 128.
    """
    rows, leading = as_rows(x, SHORTEST, "multifractal_features")
    scales = _SCALES // (1 if rows.shape[1] >= 256 else 2 if rows.shape[1] >= 128 else 4)
    log_fluctuations = np.empty((len(rows), len(scales), len(_Q)))
    _log_fluctuations(rows, scales, _Q, log_fluctuations)
    out = np.empty((len(rows), len(NAMES)))
    _spectrum_features(log_fluctuations, out)
    return out.reshape(*leading, len(NAMES))


@kernel
def _spectrum_features(log_fluctuations: Floats, out: Floats) -> None:
    """h(q) is the slope against the log of the scale, and alpha the derivative of q h(q) - 1."""
    mass, last = np.empty(_Q.size), _Q.size - 1
    for row in range(out.shape[0]):
        for j in range(_Q.size):
            hurst = 0.0
            for s in range(_SLOPE.size):
                hurst += _SLOPE[s] * log_fluctuations[row, s, j]
            mass[j] = _Q[j] * hurst
        least = most = alpha_0 = (mass[last // 2 + 1] - mass[last // 2 - 1]) / 2
        for j in range(_Q.size):
            below, above = max(j - 1, 0), min(j + 1, last)
            alpha = (mass[above] - mass[below]) / (above - below)
            least, most = np.minimum(least, alpha), np.maximum(most, alpha)
        left, right = alpha_0 - least, most - alpha_0
        asymmetry = (left - right) / (left + right if left + right > 1e-9 else np.inf)
        for i, feature in enumerate((left + right, alpha_0, asymmetry, left, right)):
            out[row, i] = feature


@helper
def _fill_profile(x: Floats, profile: Floats) -> None:
    """The running sum of x less its mean; measured from x[0] first, so a constant gives exact zeros."""
    origin = np.float64(x[0])
    total = 0.0
    for i in range(x.size):
        total += x[i] - origin
    mean = origin + total / x.size
    running = 0.0
    for i in range(x.size):
        running += x[i] - mean
        profile[i] = running


@helper
def _fit_lines(profile: Floats, size: int, ramp: Floats, lines: Floats) -> None:
    """Each segment's least-squares line, counted inwards from the front and from the back.

    `lines` is (front, back) x (level, slope inwards, variance about the line) x segments.
    Taking the chord off first keeps the one-pass sums free of cancellation.
    """
    middle = (size - 1) / 2
    per_sample, per_step, per_spread = 1 / size, 1 / (size - 1), 12 / (size * (size * size - 1.0))
    for back in range(2):
        for segment in range(profile.size // size):
            start = profile.size - (segment + 1) * size if back else segment * size
            first = profile[uint64(start)]
            chord = (profile[uint64(start + size - 1)] - first) * per_step
            total = moment = squares = 0.0
            for i in range(size):
                y = profile[uint64(start + i)] - first - chord * ramp[i]
                total += y
                moment += y * ramp[i]
                squares += y * y
            moment -= middle * total
            mean, slope = total * per_sample, moment * per_spread
            lines[back, 0, segment] = first + chord * middle + mean
            lines[back, 1, segment] = (chord + slope) * (1 - 2 * back)
            lines[back, 2, segment] = (squares - total * mean - moment * slope) * per_sample


@helper
def _join_lines(lines: Floats, half: int, count: int) -> None:
    """The same for segments twice as long, from the lines of their halves and without the samples."""
    spread = (half * half - 1.0) / 12
    per_whole_spread = 1 / (2 * spread + half * half / 2)
    for back in range(2):
        levels, slopes, variances = lines[back, 0], lines[back, 1], lines[back, 2]
        for segment in range(count):
            a, b = uint64(2 * segment), uint64(2 * segment + 1)
            rise = levels[b] - levels[a]
            slope = (spread * (slopes[a] + slopes[b]) + half * rise / 2) * per_whole_spread
            bends = spread * ((slopes[a] - slope) ** 2 + (slopes[b] - slope) ** 2)
            variances[segment] = (variances[a] + variances[b] + bends) / 2 + (rise - slope * half) ** 2 / 4
            levels[segment], slopes[segment] = levels[a] + rise / 2, slope


@helper
def _mean_log(ratios: Floats, kept: float) -> float:
    """One logarithm per eight ratios; the variance floor keeps their product in range."""
    total = 0.0
    for start in range(0, ratios.size, 8):
        product = 1.0
        for i in range(start, min(start + 8, ratios.size)):
            product *= ratios[uint64(i)] if ratios[uint64(i)] > _VARIANCE_FLOOR else 1.0
        total += math.log(product)
    return total / kept


@helper
def _power_sums(ratios: Floats, sums: Floats) -> None:
    """sums[5 + q] = the sum of ratio**(q / 2) over the kept segments, for q from -5 to 5."""
    kept = p1 = p2 = p3 = p4 = p5 = n1 = n2 = n3 = n4 = n5 = 0.0
    for i in range(ratios.size):
        keep = 1.0 if ratios[i] > _VARIANCE_FLOOR else 0.0
        root = math.sqrt(ratios[i] * keep + (1 - keep))
        up, down = keep * root, keep / root
        kept += keep
        p1, p2, p3, p4, p5 = p1 + up, p2 + up**2, p3 + up**3, p4 + up**4, p5 + up**5
        n1, n2, n3, n4, n5 = n1 + down, n2 + down**2, n3 + down**3, n4 + down**4, n5 + down**5
    for i, total in enumerate((n5, n4, n3, n2, n1, kept, p1, p2, p3, p4, p5)):
        sums[i] = total


@helper
def _log_power_mean(ratios: Floats, power: float, kept: float) -> float:
    """For any other q. Dividing by the dominant ratio keeps large powers from overflowing."""
    used = ratios[ratios > _VARIANCE_FLOOR]
    dominant = used[0]
    for ratio in used:
        dominant = max(dominant, ratio) if power > 0 else min(dominant, ratio)
    total = 0.0
    for ratio in used:
        total += (ratio / dominant) ** power
    return math.log(dominant) + math.log(total / kept) / power


@kernel
def _log_fluctuations(rows: Floats, sizes: Indices, orders: Floats, out: Floats) -> None:
    samples = rows.shape[1]
    profile = np.empty(samples)
    most = samples // sizes.min()
    lines, scratch = np.empty((2, 3, most)), np.empty(2 * most)
    ramp = np.arange(0.0, sizes.max())
    sums = np.empty(2 * _MULTIPLIED + 1)
    for row in range(rows.shape[0]):
        _fill_profile(rows[row], profile)
        for s in range(sizes.size):
            count = samples // sizes[s]
            if s and sizes[s] == 2 * sizes[s - 1]:
                _join_lines(lines, sizes[s - 1], count)
            else:
                _fit_lines(profile, sizes[s], ramp, lines)
            mean = 0.0
            for i in range(count):
                mean += (lines[0, 2, i] + lines[1, 2, i]) / (2 * count)
            if not 0 < mean < np.inf:
                out[row, s] = np.nan
                continue
            ratios = scratch[: 2 * count]
            for back in range(2):
                for i in range(count):
                    ratios[uint64(back * count + i)] = lines[back, 2, i] / mean
            _power_sums(ratios, sums)
            kept, log_mean = sums[_MULTIPLIED], math.log(mean)
            for j in range(orders.size):
                q = orders[j]
                if q == 0:
                    log_ratio = _mean_log(ratios, kept)
                elif abs(q) <= _MULTIPLIED and q == int(q):
                    log_ratio = 2 / q * math.log(sums[_MULTIPLIED + int(q)] / kept)
                else:
                    log_ratio = _log_power_mean(ratios, q / 2, kept)
                out[row, s, j] = (log_mean + log_ratio) / 2
