"""What training tells the alarm, and what each window tells it."""

from dataclasses import dataclass

from kingpost.edge.alarm.drift import YEAR_S, Weather
from kingpost.edge.arrays import Floats


@dataclass(frozen=True)
class Wander:
    """Of one number on held-out healthy windows."""

    centre: float
    noise: float  # standard deviation from one window to the next
    slow: float  # standard deviation of what no averaging removes


@dataclass(frozen=True, eq=False)
class Labels:
    """For the reasons."""

    frequencies_hz: Floats
    sensors: tuple[str, ...]  # for each mode, where it is strongest
    channels: tuple[str, ...]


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
