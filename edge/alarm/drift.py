"""How a healthy structure's frequencies move: what the baseline showed, and what it cannot have.

All shifts are in per cent of the baseline's frequencies.
"""

import math
from dataclasses import dataclass

import numpy as np

from kingpost.edge.alarm.distance import MEDIAN_VARIANCE, unexplained
from kingpost.edge.arrays import Floats

HOUR_S, DAY_S, YEAR_S = 3600.0, 86400.0, 365.25 * 86400

FROST_C = 2.0  # a thermometer may read this much above the coldest part of the deck
FROST_RISE = 25.0  # frozen asphalt, ballast and soil only ever stiffen, by up to about half this

# One standard deviation of the change that weather makes to all modes together, by the time it has had.
_LAGS_S = (0, HOUR_S, 6 * HOUR_S, DAY_S, 10 * DAY_S, 90 * DAY_S)
_WEATHER = (0, 0.15, 0.6, 0.9, 1.2, 1.5)
_OWN_SHARE = 0.5  # each mode also moves by itself, this much as far
_LEFT_BY_THERMOMETER = 0.25  # of the change that they make together
_RISE_WEIGHT = 0.02  # in one window's distance: damage softens a structure far more often than it stiffens it


@dataclass(frozen=True, eq=False)
class Scatter:
    """Of the shifts about what was expected."""

    noise: Floats  # covariance from one window to the next
    slow: Floats  # covariance of the wander that no averaging removes
    directions: Floats  # in which the baseline drifted widely: free within `reach`, and not in `slow`
    reach: Floats
    below: Floats  # RMS of the shifts that fell short; frost, which only raises, leaves it alone

    def covariance(self, windows: int) -> Floats:
        return self.slow + self.noise * (MEDIAN_VARIANCE / windows if windows > 2 else 1)

    def distance(self, least: Floats, most: Floats, covariance: Floats) -> float:
        if not self.directions.size:
            return unexplained(least, most, covariance)
        return unexplained(least, most, covariance, self.directions, self.reach)


@dataclass(frozen=True, eq=False)
class Thermal:
    """The unfrozen structure's shifts against temperature."""

    knots_c: Floats
    shifts: Floats  # knots x modes
    slopes: Floats  # (colder, warmer) x (least, most) x modes: what is plausible beyond the knots, per degree
    seen_c: tuple[float, float]
    scatter: Scatter

    def envelope(self, temperature_c: float, frost: bool) -> tuple[Floats, Floats]:
        """The lowest and highest shifts to expect. They part where the baseline cannot say."""
        expected = np.array([np.interp(temperature_c, self.knots_c, column) for column in self.shifts.T])
        beyond_c = temperature_c - np.clip(temperature_c, self.knots_c[0], self.knots_c[-1])
        low, high = expected + np.sort(beyond_c * self.slopes[int(beyond_c > 0)], axis=0)
        return low, high + FROST_RISE * frost


@dataclass(frozen=True, eq=False)
class Weather:
    plain: Scatter  # with no thermometer
    thermal: Thermal | None
    lowest: Floats  # the range of the baseline's smoothed shifts
    highest: Floats
    frozen: bool  # the baseline may never have thawed, so every mode may yet fall
    step_lags_s: Floats
    step_covariances: Floats  # of the change across each lag, out of frost

    def expect(self, temperature_c: float | None, frost: bool) -> tuple[Floats, Floats, Scatter]:
        if self.thermal is None or temperature_c is None:
            zeros = np.zeros(len(self.lowest))
            return zeros, zeros, self.plain
        return *self.thermal.envelope(temperature_c, frost), self.thermal.scatter

    def step_covariance(self, lag_s: float) -> Floats:
        nearest = min(int(np.searchsorted(self.step_lags_s, lag_s)), len(self.step_lags_s) - 1)
        return self.step_covariances[nearest] + unseen_covariance(lag_s, len(self.lowest))


def unseen_covariance(lag_s: float, modes: int, corrected: bool = False) -> Floats:
    together = _LEFT_BY_THERMOMETER if corrected else 1
    return np.interp(lag_s, _LAGS_S, _WEATHER) ** 2 * (together**2 + _OWN_SHARE**2 * np.eye(modes))


def window_distance(weather: Weather, shifts: Floats, temperature_c: float | None) -> float:
    """The modal evidence in one window's score; NaN if no mode was seen."""
    seen = np.isfinite(shifts)
    if not seen.any():
        return math.nan
    low, high, scatter = weather.expect(temperature_c, temperature_c is not None and temperature_c < FROST_C)
    outside = ((shifts - np.clip(shifts, low, high)) / scatter.below)[seen]
    return math.log1p(np.mean(np.where(outside < 0, 1, _RISE_WEIGHT) * outside**2))
