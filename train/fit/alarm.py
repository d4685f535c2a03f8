"""Setting the alarm from a healthy baseline's observations and a false-alarm budget."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from kingpost.edge.alarm import constants as k
from kingpost.edge.alarm.spec import AlarmSpec, Labels, Observation, Other
from kingpost.edge.alarm.state_space import (
    LOUD,
    MEAN,
    NOISE,
    PER_C,
    SLOPE,
    WEATHER,
    effects,
    regressors,
    units,
)
from kingpost.edge.alarm.training import conditioned, floored
from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.durations import DAY_S

_MAD_TO_STD = 1.4826


def fit_alarm(
    baseline: Sequence[Observation],
    labels: Labels,
    window_s: float,
    false_alarms_per_year: float,
    others: tuple[Other, ...] = (),
) -> AlarmSpec:
    """`baseline` is in order of time. Its ages may count from anywhere."""
    modes, time_s = len(labels.frequencies_hz), np.array([seen.age_s for seen in baseline])
    values = np.array([seen.evidence(others) for seen in baseline])
    readings = np.array([seen.temperature_c for seen in baseline], float)
    read = np.isfinite(readings) & (readings != np.roll(readings, 1))
    celsius = np.interp(time_s, time_s[read], readings[read]) if read.sum() >= k.PERSISTENCE else None
    smooth = running_median(values[:, :modes])
    mild = _mild(time_s, smooth, celsius)
    spells_s = time_s - np.maximum.accumulate(np.where(mild, time_s[0] - window_s, time_s))
    # Modes that scatter can pass for frost, but only in a baseline that is long enough for ice to form.
    frosty = not mild.all() and (celsius is not None or time_s[-1] - time_s[0] > DAY_S)
    unthawed = frosty and spells_s.max() < (k.THAW_S if celsius is None else DAY_S)
    mild |= mild.sum() < k.PERSISTENCE
    dates_s = [seen.date_s for seen in (baseline[0], baseline[-1]) if seen.date_s is not None]
    spec = AlarmSpec(
        false_alarms_per_year,
        window_s,
        max(window_s, float(np.median(np.diff(time_s)))),
        _covered_s(time_s, window_s),
        (dates_s[0] - window_s, dates_s[1]) if len(dates_s) == 2 else None,
        labels,
        others,
        np.nan_to_num(median(values[mild])),
        np.empty(0),
        float(np.median(celsius[mild])) if celsius is not None else k.TEMPERATE_C,
        (float(celsius.min()), float(celsius.max())) if celsius is not None else None,
        float(max(seen.level for seen in baseline)),
        np.nan_to_num(smooth).min(axis=0),
        np.nan_to_num(smooth).max(axis=0),
    )
    residuals = (values - spec.centres)[mild]
    warmth = np.zeros(len(time_s)) if celsius is None else PER_C * (celsius - spec.reference_c)
    terms = np.array([regressors(spec, *row, 0)[MEAN:LOUD] for row in zip(baseline, warmth, strict=True)])
    for column in residuals.T[:modes]:
        column -= _regression(terms[mild], column)
    residuals *= units(spec)
    learnt = _wander(time_s[mild], residuals, modes)
    if unthawed:  # ice made its slow wander, and the filter allows for ice as it comes
        per_step = -np.expm1(-spec.step_s / np.array(k.WANDER_S))
        learnt[NOISE, :modes, :modes] += np.tensordot(per_step[1:], learnt[WEATHER:, :modes, :modes], 1)
        learnt[WEATHER:, :modes, :modes] = 0
    spec = dataclasses.replace(spec, wander=floored(learnt, spec, time_s[mild]))
    spec, strongest_z = conditioned(spec, baseline, bool(unthawed))
    far = residuals[:, :modes] < -k.FROST_RISE
    far &= (strongest_z[:modes] > k.WATCH_Z) & ~far[-k.PERSISTENCE :].any(axis=0)
    if far.any():  # a gross fall that passed was another peak, and must not stand for health
        cleaned = list(baseline)
        for row, wrong in zip(np.flatnonzero(mild).tolist(), far, strict=True):
            cleaned[row] = dataclasses.replace(
                baseline[row], shifts=np.where(wrong, np.nan, baseline[row].shifts)
            )
        return fit_alarm(cleaned, labels, window_s, false_alarms_per_year, others)
    # Real wander has longer tails than a Gaussian's, so the baseline itself must never be worth a watch.
    return dataclasses.replace(spec, inflation=np.maximum(1.0, strongest_z / k.WATCH_Z))


def median(rows: Floats) -> Floats:
    """Of each column's finite values; NaN where there is none."""
    ordered, count = np.sort(rows, axis=0), np.isfinite(rows).sum(axis=0)
    middle = [np.take_along_axis(ordered, (np.maximum(count - less, 0) // 2)[None], 0)[0] for less in (0, 1)]
    return (middle[0] + middle[1]) / 2


def running_median(rows: Floats) -> Floats:
    """Over PERSISTENCE rows about each."""
    padded = np.pad(rows, ((k.PERSISTENCE // 2,) * 2, (0, 0)), "reflect")
    return median(np.array([padded[start : start + len(rows)] for start in range(k.PERSISTENCE)]))


def _covered_s(time_s: Floats, window_s: float) -> float:
    """Two weeks recorded a year apart are not a year's baseline: a long pause counts as a week."""
    return window_s + float(np.minimum(np.diff(time_s), 7 * DAY_S).sum())


def _mild(time_s: Floats, smooth: Floats, celsius: Floats | None) -> Mask:
    """The rows with no frost: by the thermometer, or else by how far the modes have risen."""
    if celsius is None:
        lowest = np.quantile(np.nan_to_num(smooth), 1 / k.PERSISTENCE, axis=0)
        return (smooth - lowest > k.UNEVEN * k.FROST_RISE).sum(axis=1) == 0
    cold_s = np.maximum.accumulate(np.where(celsius < k.FROST_C, time_s, -np.inf))
    return time_s - cold_s > DAY_S


def _regression(terms: Floats, values: Floats) -> Floats:
    """What the temperature, the calendar and the level explain, under the state-space model's own priors."""
    seen = np.isfinite(values)
    prior = k.SLOPE * terms[:, SLOPE - MEAN]
    x, y = terms[seen] * effects(), np.clip((values - prior)[seen], -k.FROST_RISE, k.FROST_RISE)
    ridge = k.PERSISTENCE * (y.var() if y.size else 0) + 1e-9  # neighbours are alike, so each counts for less
    return prior + terms * effects() @ np.linalg.solve(x.T @ x + ridge * np.eye(x.shape[1]), x.T @ y)


def _wander(time_s: Floats, residuals: Floats, modes: int) -> Floats:
    """The covariances of noise and of each scale of wander, fitted to the variogram. NaN where unseen."""
    size = residuals.shape[1]
    lags = np.unique(np.geomspace(1, max(1, len(time_s) // 2), k.ONSETS).astype(int))
    shares, variograms, counts = [], [], []
    for lag in lags.tolist():
        steps, apart_s = residuals[lag:] - residuals[:-lag], time_s[lag:] - time_s[:-lag]
        typical = _MAD_TO_STD * np.nan_to_num(median(np.abs(steps)))
        limit = np.where(typical > 0, 2 * k.CLIP * typical, np.inf)  # most steps of a yes or no are zero
        seen = np.isfinite(steps).astype(float)
        steps = np.nan_to_num(np.clip(steps, -limit, limit))
        variograms.append(steps.T @ steps / np.maximum(seen.T @ seen, 1) / 2)
        counts.append(seen.sum(axis=0) / lag)  # of independent pairs
        shares.append([1, *(-np.expm1(-apart_s[:, None] / k.WANDER_S)).mean(axis=0)])
    design, variogram = np.array(shares), np.array(variograms)
    weights = np.sqrt(np.minimum(counts, k.CYCLES_TO_TRUST))
    variances = np.full((design.shape[1], size), np.nan)
    for j in np.flatnonzero(weights.any(axis=0)):
        own = variogram[:, j, j] + 1e-9
        variances[:, j] = own.max() * _non_negative(
            design * (weights[:, j] * own.max() / own)[:, None], weights[:, j]
        )
    covariances = np.zeros((design.shape[1], size, size))
    for scale, (covariance, variance) in enumerate(zip(covariances, variances, strict=True)):
        # The modes' correlation on each scale is that of the steps in which the scale weighs most.
        weight = np.nan_to_num(
            design[:, scale] / (design @ np.nan_to_num(variances[:, :modes]).sum(axis=1) + 1e-12)
        )
        typical = np.einsum("l,lij->ij", (weight / weight.max()) ** 4 * weights.max(axis=1), variogram)[
            :modes, :modes
        ]
        values, vectors = np.linalg.eigh(typical)
        typical = vectors * np.maximum(values, 1e-12) @ vectors.T
        deviations = np.sqrt(np.nan_to_num(variance[:modes]) / np.diag(typical))
        covariance[:modes, :modes] = (1 - k.UNEVEN**2) * typical * np.outer(deviations, deviations)
        np.fill_diagonal(covariance, variance)
    return covariances


def _non_negative(design: Floats, targets: Floats) -> Floats:
    """Least squares with no coefficient below zero. A unit ridge shares out what the data cannot part."""
    size = design.shape[1]
    design, targets = np.vstack([design, np.eye(size)]), np.r_[targets, np.zeros(size)]
    best = np.zeros(size)
    for used in np.array(list(itertools.product((False, True), repeat=size))):  # there are only 16 subsets
        trial = np.zeros(size)
        trial[used] = np.linalg.lstsq(design[:, used], targets)[0]
        if trial.min() >= 0 and np.linalg.norm(design @ trial - targets) < np.linalg.norm(
            design @ best - targets
        ):
            best = trial
    return best
