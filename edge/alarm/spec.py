"""What training tells the alarm, and what each window tells it."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from kingpost.edge.arrays import Floats
from kingpost.edge.durations import YEAR_S


class Other(StrEnum):
    """The evidence besides the frequencies. Damage raises each."""

    PATTERN = "pattern"  # the network's excess log error, without its two worst channels
    VANISHED = "vanished"  # 1 if a steady mode has gone while its sensors work, or else 0
    WORST = "worst"  # the network's excess log error at its worst channel
    SHAPES = "shapes"  # the rest are standardised: 0 and 1 are the healthy mean and standard deviation
    ODDS = "odds"  # a classifier's log odds of damage


FLAGGING = (Other.PATTERN, Other.VANISHED)  # one sensor, or a moved load, can raise any of the rest
STANDARDISED = (Other.SHAPES, Other.ODDS)


@dataclass(frozen=True, eq=False)
class Observation:
    age_s: float  # since the baseline ended; it never runs backwards
    shifts: Floats  # 100 ln(f / f_baseline) for each mode; NaN where it was not seen
    temperature_c: float | None = None
    date_s: float | None = None  # Unix time, for the hour and the weekday
    level: float = 0.0  # of shaking: ln(RMS / the baseline's usual)
    shift_std: Floats = field(default_factory=lambda: np.zeros(1))  # that the loss of channels adds
    others: dict[Other, float] = field(default_factory=dict)  # what was not measured is left out
    score: float = 0.0  # the window's own, which is only ever worth a `watch`

    def evidence(self, others: tuple[Other, ...]) -> list[float]:
        return [*self.shifts.tolist(), *(self.others.get(name, math.nan) for name in others)]


@dataclass(frozen=True, eq=False)
class Labels:
    """For the reasons."""

    frequencies_hz: Floats
    sensors: tuple[str, ...]  # for each mode, where it is strongest
    channels: tuple[str, ...]
    columns: tuple[str, ...] = ()  # in place of the sensors: each mode's name in a table of frequencies


@dataclass(frozen=True, eq=False)
class Estimate:
    """What is known of the healthy structure at one moment."""

    mean: Floats  # of the model's states
    covariance: Floats
    season_c: float  # the thermometer's running mean over some days
    frost_s: float  # the age until which ice may last
    unthawed: bool  # every window so far was frozen, so the unfrozen frequencies are not known yet


@dataclass(frozen=True, eq=False)
class AlarmSpec:
    false_alarms_per_year: float
    window_s: float
    step_s: float  # the usual time from one window to the next
    span_s: float  # of time that the baseline covers
    dates_s: tuple[float, float] | None  # its start and end in Unix time, if it is dated
    labels: Labels
    others: tuple[Other, ...]
    centres: Floats  # of the evidence: the modes, then `others`
    wander: Floats  # its covariances: between windows, then on each of WANDER_S
    reference_c: float  # the temperature at which `centres` hold
    seen_c: tuple[float, float] | None  # None: the baseline had no thermometer
    loudest: float  # of the baseline's levels
    lowest: Floats  # of its shifts
    highest: Floats
    start: Estimate | None = None  # as the baseline ended; None while it is being fitted
    # By which the baseline's own worst evidence shows the test to overstate, in each of its directions.
    inflation: Floats = field(default_factory=lambda: np.ones(1))

    @property
    def modes(self) -> int:
        return len(self.labels.frequencies_hz)

    @property
    def provisional(self) -> bool:
        return self.span_s < 0.9 * YEAR_S
