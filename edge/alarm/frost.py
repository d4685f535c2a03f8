"""Whether the structure may be frozen, and so how much of a fall in its frequencies may be a thaw."""

import statistics
from dataclasses import dataclass

import numpy as np

from kingpost.edge.alarm.drift import DAY_S, FROST_C
from kingpost.edge.arrays import Floats

FROZEN_SHIFT = 3.0  # frost lifts some mode this far; a day's warmth does not
MOST_UNEVEN = 6.0  # frost may move one mode this many times as far as the others

_LINGERS_S = 3 * DAY_S  # after the thermometer last read below zero
_STUCK_S = DAY_S
_SETTLED_S = 7 * DAY_S
_RISEN = 1.0  # a mode this far above its lowest may have something to give back


class Thermometer:
    """Whether to believe a reading, and whether it allows for frost."""

    def __init__(self) -> None:
        self._last_c: float | None = None
        self._changed_s = 0.0
        self._below_zero_s = -np.inf

    def read(self, time_s: float, temperature_c: float | None) -> tuple[float | None, bool]:
        if temperature_c != self._last_c:
            self._last_c, self._changed_s = temperature_c, time_s
        if temperature_c is None or time_s - self._changed_s > _STUCK_S:
            return None, False
        if temperature_c < 0:
            self._below_zero_s = time_s
        return temperature_c, temperature_c < FROST_C or time_s - self._below_zero_s < _LINGERS_S


@dataclass(frozen=True, eq=False)
class Floor:
    """The lowest that the modes have been. It only ever excuses a fall back to it; the baseline stays."""

    shifts: Floats
    thawed: bool  # False: a frosty baseline, and no thaw seen since, so the true floor may lie lower
    risen_s: float = 0.0  # when a mode last stood well above it

    def after(self, age_s: float, shifts: Floats, mild: bool) -> "Floor":
        """`mild`: a thermometer rules frost out."""
        lowest = np.fmin(self.shifts, shifts)
        risen_s = age_s if (shifts - lowest > FROZEN_SHIFT).any() else self.risen_s
        return Floor(lowest, bool(self.thawed or mild or age_s - risen_s > _SETTLED_S), risen_s)

    def thaw(self, before: Floats, change: Floats) -> Floats:
        """How much of each mode's fall a thaw explains. It takes back the same share of every rise."""
        if not self.thawed:
            falls = [
                -np.delete(change, mode)[np.delete(np.isfinite(change), mode)] for mode in range(len(change))
            ]
            most = [MOST_UNEVEN * max(0, np.median(others)) if others.size else np.inf for others in falls]
            return np.clip(-np.nan_to_num(change), 0, most)
        risen = np.maximum(before - self.shifts, 0)
        frozen = np.isfinite(change) & (risen > _RISEN)
        share = statistics.median_low(-change[frozen] / risen[frozen]) if frozen.any() else 0
        return np.nan_to_num(np.clip(share, 0, 1) * risen)
