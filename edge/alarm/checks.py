"""The alarm's questions of a stretch of windows. Each answer is a standard normal deviate.

Has it left the baseline? Further than weather could have taken it? Faster than weather could?
"""

import math
from dataclasses import dataclass

import numpy as np

from kingpost.edge.alarm.distance import MEDIAN_VARIANCE, as_normal, unexplained
from kingpost.edge.alarm.drift import FROST_RISE, HOUR_S, unseen_covariance
from kingpost.edge.alarm.history import History, Stretch
from kingpost.edge.alarm.spec import AlarmSpec, Wander
from kingpost.edge.arrays import Floats

_FROST_CAN_SET_IN_S = 2 * HOUR_S
_THAW_SCATTER = 0.3  # modes do not all thaw in step

# One standard deviation of the network's excess log error under traffic and weather that the baseline
# has not seen. The first always applies; `damage` adds the second, growing to the third over some hours.
_UNSEEN_EXCESS = (0.12, 0.12, 0.25)
_UNSEEN_WANDER = 0.5
_ECHO_PER_SHIFT = 0.15  # modes that weather has moved raise the error too, per per cent


@dataclass(frozen=True, eq=False)
class Finding:
    squared: float  # Mahalanobis distance
    moved: Floats  # each mode's change; NaN where it was not seen

    @property
    def modes(self) -> int:
        return int(np.count_nonzero(np.isfinite(self.moved)))

    @property
    def z(self) -> float:
        return as_normal(self.squared, self.modes)


def departure(spec: AlarmSpec, history: History, now: Stretch) -> Finding:
    """From all that the baseline showed."""
    return _modal(spec, history, now, now.above_high, now.above_low, 0)


def beyond_weather(spec: AlarmSpec, history: History, now: Stretch) -> Finding:
    """The same, allowing for the weather that the baseline has not seen."""
    corrected = history.scatter is not spec.weather.plain
    unseen = spec.unseen_share**2 * unseen_covariance(now.age_s, len(now.shifts), corrected)
    least = now.above_high - FROST_RISE * _may_be_frozen(history, now)
    return _modal(spec, history, now, least, now.above_low + FROST_RISE * spec.weather.frozen, unseen)


def sudden_drop(spec: AlarmSpec, history: History, before: Stretch, now: Stretch) -> Finding:
    """Against the stretch before, less what a thaw explains."""
    change = now.shifts - before.shifts
    mild = history.mild_since_s <= before.age_s - (now.age_s - before.age_s) / 2
    thaw = np.zeros(len(change)) if mild else history.floor.thaw(before.shifts, change)
    covariance = 2 * MEDIAN_VARIANCE / now.windows * spec.weather.plain.noise + np.diag(
        (_THAW_SCATTER * thaw) ** 2
    )
    covariance += spec.weather.step_covariance(now.age_s - before.age_s)
    squared = unexplained(change + thaw - FROST_RISE, change + thaw + now.doubts + before.doubts, covariance)
    return Finding(squared, change)


def network_departure(
    spec: AlarmSpec, wander: Wander, excess: float, windows: int, unseen: float = 0
) -> float:
    if math.isnan(excess):
        return -math.inf
    variance = wander.slow**2 + wander.noise**2 * (MEDIAN_VARIANCE / windows if windows > 2 else 1)
    variance = (variance + _UNSEEN_EXCESS[0] ** 2) * spec.network_inflation.get(windows, 1)
    return (excess - wander.centre) / math.sqrt(variance + unseen**2)


def network_beyond_weather(spec: AlarmSpec, history: History, now: Stretch) -> float:
    unseen = float(np.interp(now.age_s * spec.unseen_share, (0, 6 * HOUR_S), _UNSEEN_EXCESS[1:]))
    outside = np.maximum(now.shifts - spec.weather.highest, spec.weather.lowest - now.shifts)
    if history.frost:
        outside = np.nan_to_num(outside, nan=FROST_RISE)  # frost can carry a mode out of reach
    cause = (
        1 if history.frost or history.temperature_c is not None else min(1, now.age_s / _FROST_CAN_SET_IN_S)
    )
    echo = _ECHO_PER_SHIFT * cause * float(np.fmax.reduce(outside, initial=0))
    return network_departure(spec, spec.broad, now.broad, now.windows, math.hypot(unseen, echo))


def beyond_wander(wander: Wander, value: float, windows: int) -> float:
    """For the shapes and the classifier. Few held-out windows vouch for either, so a share of the
    scatter between windows is taken to be wander as well."""
    if math.isnan(value):
        return -math.inf
    variance = wander.slow**2 + wander.noise**2 * (MEDIAN_VARIANCE / windows + _UNSEEN_WANDER**2)
    return (value - wander.centre) / math.sqrt(variance + 1e-12)


def _may_be_frozen(history: History, now: Stretch) -> bool:
    return history.frost or (history.temperature_c is None and now.age_s > _FROST_CAN_SET_IN_S)


def _modal(
    spec: AlarmSpec, history: History, now: Stretch, least: Floats, most: Floats, unseen: Floats | float
) -> Finding:
    covariance = history.scatter.covariance(now.windows) * spec.modal_inflation.get(now.windows, 1)
    squared = history.scatter.distance(least, most, covariance + unseen)
    moved = np.minimum(np.maximum(0, now.above_high), now.above_low)
    return Finding(squared, moved)
