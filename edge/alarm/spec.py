"""What training tells the alarm, and what each window tells it."""

import math
from dataclasses import dataclass

from kingpost.edge.alarm.drift import YEAR_S, Weather
from kingpost.edge.alarm.votes import Vote
from kingpost.edge.arrays import Floats

OUTSIDE_C = 1.0  # this far past the temperatures seen, conditions are new


@dataclass(frozen=True)
class Wander:
    """Of one number on held-out healthy windows."""

    centre: float
    noise: float  # standard deviation from one window to the next
    slow: float  # standard deviation of what no averaging removes

    def deviate(self, value: float) -> float:
        return (value - self.centre) / math.hypot(self.noise, self.slow)


@dataclass(frozen=True, eq=False)
class Labels:
    """For the reasons."""

    frequencies_hz: Floats
    sensors: tuple[str, ...]  # for each mode, where it is strongest
    channels: tuple[str, ...]
    columns: tuple[str, ...] = ()  # in place of the sensors: each mode's name in a table of frequencies


@dataclass(frozen=True)
class States:
    """What held-out windows showed of a classifier."""

    labels: tuple[str, ...]
    healthy: Wander  # of `Vote.margin`
    least_margins: tuple[float, ...] | None  # that each state must keep up; None: no state can raise `damage`
    seen_c: tuple[float, float] | None  # the temperatures that the healthy state was learnt at

    def vouches(self, state: int, margin: float, temperature_c: float | None) -> bool:
        """A classifier knows nothing of weather that its recordings did not hold."""
        if self.least_margins is None or margin <= self.least_margins[state]:
            return False
        if self.seen_c is None or temperature_c is None:
            return True
        return self.seen_c[0] - OUTSIDE_C <= temperature_c <= self.seen_c[1] + OUTSIDE_C


@dataclass(frozen=True, eq=False)
class AlarmSpec:
    false_alarms_per_year: float
    window_s: float
    span_s: float  # of time that the baseline covers
    dates_s: tuple[float, float] | None  # its start and end in Unix time, if it is dated
    weather: Weather
    broad: Wander  # the network's excess error over most channels
    worst: Wander  # and at the worst one
    modal_inflation: dict[int, float]  # by horizon: what the baseline's own tails demand of the variances
    network_inflation: dict[int, float]
    labels: Labels
    shapes: Wander | None = None  # of their error; None where they are too unsteady to judge by
    states: States | None = None

    @property
    def unseen_share(self) -> float:
        """Of the year's weather. Even a full year leaves some, since no two years are alike."""
        return max(0.15, 1 - self.span_s / YEAR_S)

    @property
    def provisional(self) -> bool:
        return self.span_s < 0.9 * YEAR_S


@dataclass(frozen=True, eq=False)
class Evidence:
    age_s: float  # time since the baseline
    shifts: Floats
    excess: Floats  # one a channel; empty or NaN where there is none
    temperature_c: float | None = None
    doubts: Floats | float = 0.0  # how far the loss of channels may have moved each shift
    shape_error: float = math.nan
    vote: Vote | None = None
