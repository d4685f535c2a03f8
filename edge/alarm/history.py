"""The latest windows' evidence, as columns to take medians of."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from kingpost.edge.alarm.distance import medians
from kingpost.edge.alarm.drift import Scatter, Weather
from kingpost.edge.alarm.frost import FROZEN_SHIFT, MOST_UNEVEN, Floor, Thermometer
from kingpost.edge.alarm.spec import Evidence
from kingpost.edge.alarm.votes import Votes
from kingpost.edge.arrays import Floats, Mask

LENGTH = 243

_FLOOR_WINDOWS, _MISSING_WINDOWS, _SETTLED_WINDOWS = 27, 9, 162


@dataclass(frozen=True, eq=False)
class Stretch:
    """Medians over consecutive windows."""

    windows: int
    age_s: float
    broad: float
    worst: float
    shape_error: float
    margin: float
    shifts: Floats
    above_low: Floats  # shifts less the lowest expected
    above_high: Floats
    doubts: Floats


def network_excess(excess: Floats) -> tuple[float, float]:
    """Without the two worst channels, so that no one sensor or pair can make it; and at the worst."""
    ordered = np.sort(excess[np.isfinite(excess)])
    if not ordered.size:
        return np.nan, np.nan
    return float(ordered[: max(1, len(ordered) - 2)].mean()), float(ordered[-1])


class History:
    def __init__(self, weather: Weather) -> None:
        self._weather = weather
        self._rows = np.empty((0, 5 + 4 * len(weather.lowest)))
        self._thermometer = Thermometer()
        self._unseen = np.zeros(len(weather.lowest), int)  # windows in a row that did not show each mode
        self.temperature_c: float | None = None
        self.frost = False
        self.mild_since_s = np.inf  # since when a thermometer has ruled frost out
        self.floor = Floor(weather.lowest, thawed=not weather.frozen)
        self.scatter: Scatter = weather.plain
        self.votes = Votes()

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, evidence: Evidence) -> None:
        self.temperature_c, self.frost = self._thermometer.read(evidence.age_s, evidence.temperature_c)
        low, high, self.scatter = self._weather.expect(self.temperature_c, self.frost)
        shifts = evidence.shifts
        most, least = shifts + evidence.doubts, shifts - evidence.doubts
        margin = evidence.vote.margin if evidence.vote else np.nan
        numbers = (evidence.age_s, *network_excess(evidence.excess), evidence.shape_error, margin)
        row = np.concatenate([numbers, shifts, most - low, least - high, most])
        self.votes.add(evidence.vote)
        self._rows = np.vstack([self._rows[1 - LENGTH :], row])
        self._unseen = np.where(np.isnan(shifts), self._unseen + 1, 0)
        mild = self.temperature_c is not None and not self.frost
        self.mild_since_s = min(self.mild_since_s, evidence.age_s) if mild else np.inf
        if len(self) >= _FLOOR_WINDOWS:
            self.floor = self.floor.after(evidence.age_s, self.stretch(_FLOOR_WINDOWS).shifts, mild)

    def modes_missing(self) -> Mask:
        return self._unseen >= _MISSING_WINDOWS

    def stretch(self, windows: int, back: int = 0) -> Stretch:
        """The latest `windows`, or those that end `back` windows ago."""
        middle = medians(self._rows[len(self) - back - windows : len(self) - back])
        shifts, above_low, above_high, most = middle[5:].reshape(4, -1)
        age_s, broad, worst, shape_error, margin = middle[:5].tolist()
        return Stretch(
            windows, age_s, broad, worst, shape_error, margin, shifts, above_low, above_high, most - shifts
        )

    def before(self, now: Stretch) -> Stretch:
        """The stretch before, less any jump up that one mode made alone: its neighbour was taken for it."""
        before = self.stretch(now.windows, back=now.windows)
        settled = self.stretch(min(_SETTLED_WINDOWS, len(self) - now.windows), back=now.windows)
        rises = before.shifts - settled.shifts
        if np.isfinite(rises).sum() < 2:
            return before
        second = np.sort(rises[np.isfinite(rises)])[-2]
        alone = rises > FROZEN_SHIFT + MOST_UNEVEN * max(0, second)
        return dataclasses.replace(before, shifts=np.where(alone, settled.shifts, before.shifts))

    @property
    def spacing_s(self) -> float:
        return float(self._rows[-1, 0] - self._rows[0, 0]) / max(1, len(self) - 1)
