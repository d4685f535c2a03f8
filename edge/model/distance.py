"""How far one window lies from the baseline, from that window alone. The alarm weighs windows together."""

import math
from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Floats

_RISE_WEIGHT = 0.02  # damage softens a structure far more often than it stiffens it
_UNKNOWN_SLOPE = 0.1  # per cent a degree, beyond the temperatures seen


@dataclass(frozen=True)
class Usual:
    """Of one number on held-out healthy windows."""

    centre: float
    std: float

    def deviate(self, value: float) -> float:
        return (value - self.centre) / self.std


@dataclass(frozen=True, eq=False)
class ThermalCurves:
    knots_c: Floats
    shifts: Floats  # knots x modes, of the unfrozen structure
    below: Floats  # as in `ModalDistance`, about these curves


@dataclass(frozen=True, eq=False)
class ModalDistance:
    below: Floats  # RMS of each mode's shifts under its median; frost, which only raises, leaves it alone
    thermal: ThermalCurves | None = None

    def __call__(self, shifts: Floats, temperature_c: float | None) -> float:
        """ln(1 + the mean squared standardised fall of the shifts, in per cent); NaN if none was seen."""
        seen, scale = np.isfinite(shifts), self.below
        if not seen.any():
            return math.nan
        if (curves := self.thermal) and temperature_c is not None:
            shifts = shifts - [np.interp(temperature_c, curves.knots_c, column) for column in curves.shifts.T]
            beyond_c = temperature_c - np.clip(temperature_c, curves.knots_c[0], curves.knots_c[-1])
            scale = np.hypot(curves.below, _UNKNOWN_SLOPE * beyond_c)
        standardised = (shifts / scale)[seen]
        return math.log1p(np.mean(np.where(standardised < 0, 1, _RISE_WEIGHT) * standardised**2))
