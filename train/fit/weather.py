"""Learning how the healthy structure's frequencies move: with temperature, and without a thermometer."""

import dataclasses

import numpy as np

from kingpost.edge.alarm.distance import MEDIAN_VARIANCE, medians
from kingpost.edge.alarm.drift import DAY_S, Scatter, Thermal, Weather
from kingpost.edge.alarm.frost import FROZEN_SHIFT, Thermometer
from kingpost.edge.arrays import Floats, Mask
from kingpost.train.data.folds import FOLDS, time_folds

_SMOOTHING = 9
_LEAST_NOISE, _LEAST_SLOW = 0.02, 0.08  # per cent
_SHOWN_BY_S, _UNSHOWN = (0, 7 * DAY_S, 60 * DAY_S), (4, 2, 1)  # factors on the variance
_SHRINKAGE = 0.3  # of correlations, towards none
_WIDE_DRIFT, _MOST_DIRECTIONS = 0.75, 2  # a direction is freed once its standard deviation passes this
_KNOT_SPACING_C, _KNOWN_SLOPE_RANGE_C = 8.0, 3.0
_FROSTY_SHARE, _LONGEST_FROST_S = 0.25, 120 * DAY_S  # with no thermometer, frost shows only in the shifts
_UNKNOWN_SLOPE, _SLOPE_DOUBT = 0.15, 0.02  # per cent a degree


def fit_weather(time_s: Floats, shifts: Floats, temperature_c: Floats) -> Weather:
    """Shifts are windows x modes, about their median; NaN marks what was not measured."""
    smooth, smooth_s = _smoothed(shifts, time_s)
    plain = _scatter(shifts, time_s)
    lowest, highest = np.quantile(smooth, [0.02, 0.98], axis=0)
    span_s = time_s[-1] - time_s[0]
    risen = (smooth - lowest > FROZEN_SHIFT).any(axis=1) & (span_s > DAY_S)
    believed, mild = _readings(time_s, temperature_c)
    if believed.mean() < 0.5 or not shifts.shape[1]:
        thermal, unfrozen = None, ~risen
        frozen = bool(risen.mean() > _FROSTY_SHARE and span_s < _LONGEST_FROST_S)
    else:
        frozen = bool(mild.sum() < max(12, 0.1 * believed.sum()))
        rows = believed if frozen else mild
        seen_c = (float(temperature_c[believed].min()), float(temperature_c[believed].max()))
        thermal = _thermal(time_s[rows], shifts[rows], temperature_c[rows], seen_c)
        if frozen:  # its slopes are the frost's, and say nothing of warmer days
            thermal = dataclasses.replace(thermal, slopes=0 * thermal.slopes)
        unfrozen = mild[np.searchsorted(time_s, smooth_s)]
    lags_s, covariances = _steps(
        smooth, smooth_s, unfrozen & (not frozen), plain.noise * MEDIAN_VARIANCE / _smoothing(shifts)
    )
    return Weather(plain, thermal, lowest, highest, frozen, lags_s, covariances)


def noise_and_slow(values: Floats, time_s: Floats) -> tuple[float, float]:
    """The two standard deviations of a single series."""
    noise = _noise(values[:, None])
    return float(np.sqrt(noise[0, 0])), float(
        np.sqrt(_slow(_smoothed(values[:, None], time_s)[0], noise, values)[0, 0])
    )


def _smoothing(rows: Floats) -> int:
    return min(_SMOOTHING, max(3, len(rows) // 4))


def _smoothed(rows: Floats, time_s: Floats) -> tuple[Floats, Floats]:
    size = _smoothing(rows)
    starts = range(0, len(rows) - size + 1, 1 + len(rows) // 3000)
    smooth = np.array([medians(rows[start : start + size]) for start in starts])
    for column in smooth.T:  # bridge the stretches in which a mode was not seen
        seen = np.flatnonzero(np.isfinite(column))
        column[:] = np.interp(np.arange(len(column)), seen, column[seen]) if seen.size else 0
    return smooth, time_s[np.array(starts) + size // 2]


def _shrunk(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    positive = (vectors * np.maximum(values, 0)) @ vectors.T
    return (1 - _SHRINKAGE) * positive + _SHRINKAGE * np.diag(np.diag(positive))


def _noise(rows: Floats) -> Floats:
    """From successive differences, with the odd lost peak clipped."""
    steps = np.diff(rows, axis=0) / np.sqrt(2)
    seen = np.isfinite(steps)
    limits = [
        4 * np.median(np.abs(c[ok])) / 0.6745 if ok.any() else 0
        for c, ok in zip(steps.T, seen.T, strict=True)
    ]
    steps = np.clip(np.nan_to_num(steps), np.negative(limits), limits)
    return _shrunk(steps.T @ steps / np.maximum(seen.T.astype(float) @ seen, 1))


def _slow(smooth: Floats, noise: Floats, rows: Floats) -> Floats:
    """What the medians show beyond noise."""
    return _shrunk(smooth.T @ smooth / len(smooth) - noise * MEDIAN_VARIANCE / _smoothing(rows))


def _scatter(rows: Floats, time_s: Floats) -> Scatter:
    identity = np.eye(rows.shape[1])
    noise = _noise(rows) + _LEAST_NOISE**2 * identity
    smooth, _ = _smoothed(rows, time_s)
    variances, vectors = np.linalg.eigh(smooth.T @ smooth / len(smooth))
    wide = (variances > _WIDE_DRIFT**2) & (
        variances > 3 * np.diag(vectors.T @ noise @ vectors) / _smoothing(rows)
    )
    directions = vectors.T[wide][::-1][:_MOST_DIRECTIONS]
    along = smooth @ directions.T
    reach = np.array([along.min(axis=0), along.max(axis=0)]).T
    overshoot = np.minimum(0.1 * np.ptp(reach, axis=1), 0.25)  # next time the drift may go a little further
    slow = _slow(smooth - along @ directions, noise, rows) + directions.T * overshoot**2 @ directions
    # Wander goes on growing with time, so a short baseline has shown only a part of it.
    unshown = np.interp(time_s[-1] - time_s[0], _SHOWN_BY_S, _UNSHOWN)
    slow = unshown * slow + noise * MEDIAN_VARIANCE / len(rows) + _LEAST_SLOW**2 * identity
    short = np.clip(np.nan_to_num(rows), -4 * np.sqrt(np.diag(noise)) + smooth.min(axis=0), 0)
    below = np.sqrt((short**2).sum(axis=0) / np.maximum((short < 0).sum(axis=0), 1)) + _LEAST_NOISE
    return Scatter(noise, slow, directions, reach, below)


def _steps(smooth: Floats, time_s: Floats, usable: Mask, noise: Floats) -> tuple[Floats, Floats]:
    """The covariance of the change across each lag, doubling from a few windows to half the baseline."""
    lags_s, covariances = [0.0], [0 * noise]
    lag_s = 4 * max(float(np.median(np.diff(time_s))), 1e-3)
    while lag_s < (time_s[-1] - time_s[0]) / 2:
        later = np.minimum(np.searchsorted(time_s, time_s + lag_s), len(time_s) - 1)
        pairs = (np.abs(time_s[later] - time_s - lag_s) < lag_s / 2) & usable & usable[later]
        if pairs.sum() >= _SMOOTHING:
            change = (smooth[later] - smooth)[pairs]
            lags_s.append(lag_s)
            covariances.append(_shrunk(change.T @ change / len(change) - 2 * noise))
        lag_s *= 2
    return np.array(lags_s), np.array(covariances)


def _readings(time_s: Floats, temperature_c: Floats) -> tuple[Mask, Mask]:
    """Where the thermometer is believed, and where it also rules frost out."""
    thermometer = Thermometer()
    readings = [
        thermometer.read(t, None if np.isnan(c) else float(c))
        for t, c in zip(time_s, temperature_c, strict=True)
    ]
    believed = np.array([celsius is not None for celsius, _ in readings])
    return believed, believed & ~np.array([frost for _, frost in readings])


def _thermal(time_s: Floats, shifts: Floats, celsius: Floats, seen_c: tuple[float, float]) -> Thermal:
    coldest, warmest = np.quantile(celsius, [0.005, 0.995])
    range_c = warmest - coldest
    knots = np.linspace(coldest, warmest + 1e-6, 2 + int(range_c / _KNOT_SPACING_C))
    basis = np.array([np.interp(celsius, knots, unit) for unit in np.eye(len(knots))]).T
    folds = time_folds(time_s)
    held_out = np.empty_like(shifts)
    for fold in range(FOLDS):
        others = folds != fold
        held_out[~others] = shifts[~others] - basis[~others] @ _curves(basis[others], shifts[others], knots)
    curves = _curves(basis, shifts, knots)
    end_slopes = (np.diff(curves, axis=0) / np.diff(knots)[:, None])[[0, -1]]
    doubt = _SLOPE_DOUBT + _UNKNOWN_SLOPE * (_KNOWN_SLOPE_RANGE_C / max(range_c, _KNOWN_SLOPE_RANGE_C)) ** 2
    slopes = np.stack(
        [np.minimum(0, 1.3 * end_slopes) - doubt, np.maximum(0, 1.3 * end_slopes) + doubt], axis=1
    )
    return Thermal(knots, curves, slopes, seen_c, _scatter(held_out, time_s))


def _curves(basis: Floats, shifts: Floats, knots: Floats) -> Floats:
    """Least absolute deviations, with slopes pulled to zero and to each other where data are few."""
    slopes = np.diff(np.eye(len(knots)), axis=0) / np.diff(knots)[:, None].clip(1e-3)
    bends = np.diff(slopes, axis=0)
    penalty = 0.1 * slopes.T @ slopes + 0.3 * bends.T @ bends + 1e-9 * np.eye(len(knots))
    curves = []
    for column in shifts.T:
        x, y = basis[np.isfinite(column)], column[np.isfinite(column)]
        weights = np.ones(len(y))
        for _ in range(5):
            weighted = x.T * weights / max(weights.sum(), 1e-9)
            curve = np.linalg.solve(weighted @ x + penalty, weighted @ y)
            weights = 1 / np.maximum(np.abs(y - x @ curve), 0.3)
        curves.append(curve)
    return np.array(curves).T
