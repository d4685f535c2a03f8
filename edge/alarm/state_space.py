"""The healthy structure as a linear state-space model. docs/alarm.md has the equations.

Each state is a first-order Gauss-Markov process, or a constant, that multiplies one regressor in one piece
of evidence. Damage lowers a frequency and raises the rest, so the rest enter with their signs changed.
"""

import math

import numpy as np

from kingpost.edge.alarm import constants as k
from kingpost.edge.alarm.spec import STANDARDISED, AlarmSpec, Estimate, Observation, Other
from kingpost.edge.arrays import Floats
from kingpost.edge.durations import DAY_S

# The terms of each piece of evidence. The first four are its noise and its wander.
NOISE, LOADS, WEATHER, SEASON, MEAN, SLOPE, CURVE, SINE, COSINE, WEEKEND, LEVEL, LOUD, ECHO = range(13)
# The last three states: the structure's temperature is the sum of two, and the thermometer's error.
DAILY, SEASONAL, ERROR = -3, -2, -1
PER_C = 0.1  # slopes are for 10 C


def together(sizes: Floats) -> Floats:
    """The covariance of modes that move by about these sizes, mostly in step."""
    return np.outer(sizes, sizes) + np.diag((k.UNEVEN * sizes) ** 2)


def regressors(spec: AlarmSpec, seen: Observation, warmth: float, moved: float) -> Floats:
    """One for each term. `warmth` is in tens of degrees, and `moved` is the modes' shift in per cent."""
    values = np.ones(ECHO + 1)
    values[SLOPE], values[CURVE], values[SINE : WEEKEND + 1] = warmth, warmth**2, 0
    if seen.date_s is not None and spec.dates_s:
        angle, weekday = 2 * math.pi * seen.date_s / DAY_S, (seen.date_s // DAY_S + 3) % 7  # 0 is Monday
        values[SINE : WEEKEND + 1] = math.sin(angle), math.cos(angle), weekday >= 5
    values[LEVEL:] = min(seen.level, spec.loudest), max(seen.level - spec.loudest, 0), moved
    return values


def units(spec: AlarmSpec) -> Floats:
    """The factor that takes each piece of evidence into the model."""
    factors = {Other.VANISHED: k.PERSISTENCE * k.OTHER_FLOOR} | dict.fromkeys(STANDARDISED, k.OTHER_FLOOR)
    return np.array([1.0] * spec.modes + [-factors.get(other, 1.0) for other in spec.others])


def effects() -> Floats:
    """The prior standard deviation of each term's coefficient in a frequency, from MEAN to LEVEL."""
    return np.array([k.FROST_RISE, -k.SLOPE, -k.SLOPE * k.UNEVEN**2, *[k.WANDER_FLOOR[1]] * 4])


class StateSpace:
    def __init__(self, spec: AlarmSpec) -> None:
        self.spec, modes, size = spec, spec.modes, len(spec.centres)
        self.units = units(spec)
        is_mode = np.arange(size) < modes
        blocks = np.zeros((ECHO + 1, size, size))
        blocks[:MEAN] = spec.wander
        blocks[MEAN:LOUD] = effects()[:, None, None] ** 2 * np.diag(is_mode)
        blocks[SLOPE] = (together(k.SLOPE * is_mode) + blocks[SLOPE] * k.UNEVEN**2) / 2
        blocks[SINE : WEEKEND + 1] *= spec.dates_s is not None
        blocks[LOUD], blocks[ECHO] = k.LOUD_EFFECT**2 * np.eye(size), k.OTHER_FLOOR**2 * np.diag(~is_mode)
        terms, rows = np.nonzero(np.einsum("tii->ti", blocks))
        self.terms, self.rows = terms, rows  # of each state but the last three
        self.stationary = np.zeros((len(terms) + 3,) * 2)
        self.stationary[:DAILY, :DAILY] = blocks[terms[:, None], rows[:, None], rows] * (
            terms[:, None] == terms
        )
        self.stationary[DAILY:, DAILY:] = np.diag([k.DAILY_C, 2 * k.DAILY_C, k.THERMOMETER_C]) ** 2
        rates = np.zeros(ECHO + 1)
        rates[[LOADS, WEATHER, SEASON]] = np.reciprocal(k.WANDER_S)
        rates[LOUD], rates[ECHO] = rates[SEASON], rates[WEATHER]
        self._rates = np.r_[rates[terms], rates[[WEATHER, SEASON, WEATHER]]]
        self._lasting = np.r_[terms != NOISE, True, True, True]
        self.of_modes = [np.flatnonzero((terms == term) & (rows < modes)) for term in range(ECHO)]
        self._weather, self._mean = (np.ix_(*[self.of_modes[term]] * 2) for term in (WEATHER, MEAN))
        self.variances = np.einsum("tii->ti", spec.wander)

    def prior(self, unthawed: bool) -> Estimate:
        """Before the baseline."""
        mean = np.zeros(len(self.stationary))
        mean[self.of_modes[SLOPE]] = k.SLOPE
        return Estimate(mean, self.stationary, self.spec.reference_c, 0 if unthawed else -k.THAW_S, unthawed)

    def usual(self, estimate: Estimate, temperature_c: float) -> Floats:
        """The shifts of the unfrozen structure at a temperature."""
        warmth = PER_C * (temperature_c - self.spec.reference_c)
        mean, slope, curve = (estimate.mean[self.of_modes[term]] for term in (MEAN, SLOPE, CURVE))
        return self.spec.centres[: self.spec.modes] + mean + slope * warmth + curve * warmth**2

    def level(self, estimate: Estimate) -> Floats:
        """Of each piece of evidence when healthy, at the reference temperature."""
        return np.append(estimate.mean[self.of_modes[MEAN]], np.zeros(len(self.spec.others)))

    def predict(
        self,
        estimate: Estimate,
        elapsed_s: float,
        risen: Floats,
        lost: Floats,
        thawing: bool,
        seen: Observation,
        read: bool,
    ) -> tuple[Floats, Floats, Floats]:
        """The states' mean and covariance after a time, and the share of each that is kept.

        Modes that have `risen` (%) above their usual range may move as fast as frost comes and goes.
        `lost` runs from 0 to 1 as a mode stays unseen. `read`: the thermometer works.
        `thawing`: a baseline that was frozen may be giving way to lower frequencies than it ever showed.
        """
        kept = np.exp(-elapsed_s * self._rates) * self._lasting
        stationary = self.stationary.copy()
        stationary[self._weather] += together(risen)
        loads = self.of_modes[LOADS]
        stationary[loads, loads] += (k.LOST * lost) ** 2
        if self.spec.dates_s and seen.date_s is None:  # what the calendar would have explained is now wander
            swing = sum(estimate.mean[self.of_modes[term]] ** 2 for term in (SINE, COSINE, WEEKEND))
            stationary[self._weather] += together(np.sqrt(swing))
        if not read:  # with no thermometer to learn them by, the modes' unequal slopes are wander too
            season = self.of_modes[SEASON]
            stationary[season, season] += (k.UNEVEN * k.SLOPE * PER_C * 4 * k.DAILY_C) ** 2
        covariance = stationary + np.outer(kept, kept) * (estimate.covariance - stationary)
        if thawing:
            covariance[self._mean] += together(np.full(len(risen), k.FROST_RISE)) * min(
                1, elapsed_s / k.THAW_S
            )
        return kept * estimate.mean, covariance, kept

    def design(self, mean: Floats, seen: Observation, moved: float, read: bool) -> tuple[Floats, Floats]:
        """The design matrix at `mean`, and what it adds to the true prediction by being linearised there.

        The first row is the thermometer's, and the rest are the evidence's. Unless the thermometer is `read`,
        the slopes are applied but not learnt.
        """
        modes, warmth = self.spec.modes, PER_C * (mean[DAILY] + mean[SEASONAL])
        matrix = np.zeros((1 + len(self.units), len(mean)))
        matrix[0, DAILY:] = 1
        matrix[1 + self.rows, np.arange(len(self.rows))] = regressors(self.spec, seen, warmth, moved)[
            self.terms
        ]
        per_c = PER_C * (mean[self.of_modes[SLOPE]] + 2 * warmth * mean[self.of_modes[CURVE]])
        matrix[1 : 1 + modes, DAILY:ERROR] = per_c[:, None]
        excess = np.zeros(len(matrix))
        excess[1 : 1 + modes] = per_c * warmth / PER_C
        for states in () if read else (self.of_modes[SLOPE], self.of_modes[CURVE]):
            excess -= matrix[:, states] @ mean[states]
            matrix[:, states] = 0
        return matrix, excess
