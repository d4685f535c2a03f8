"""The scales that make a score of one window's shifts."""

import numpy as np

from kingpost.edge.alarm.constants import FROST_C
from kingpost.edge.arrays import Floats
from kingpost.edge.model.distance import ModalDistance, ThermalCurves, Usual
from kingpost.train.fit.alarm import median, running_median

_LEAST_SCATTER = 0.02  # per cent
_WILD = 6  # median absolute steps: a lost peak lies further out than this
_LEAST_ROWS, _KNOT_SPACING_C = 12, 8.0


def fit_distance(shifts: Floats, temperature_c: Floats) -> ModalDistance:
    """Shifts are windows x modes, about their median. NaN marks what was not measured."""
    read = np.isfinite(temperature_c)
    mild = read & (temperature_c >= FROST_C)
    rows = mild if mild.sum() >= _LEAST_ROWS else read
    if read.mean() < 0.5 or not shifts.size or np.ptp(temperature_c[rows]) < 1:
        return ModalDistance(_below(shifts))
    celsius, shifts_seen = temperature_c[rows], shifts[rows]
    groups = np.array_split(np.argsort(celsius, kind="stable"), 2 + int(np.ptp(celsius) / _KNOT_SPACING_C))
    knots_c = np.array([np.median(celsius[group]) for group in groups])
    curves = np.nan_to_num([median(shifts_seen[group]) for group in groups])
    expected = np.transpose([np.interp(celsius, knots_c, column) for column in curves.T])
    return ModalDistance(_below(shifts), ThermalCurves(knots_c, curves, _below(shifts_seen - expected)))


def usual_of(values: Floats, least_std: float) -> Usual:
    """The median and a standard deviation that one wild value cannot inflate."""
    centre = float(np.median(values))
    limit = _WILD * float(np.median(np.abs(values - centre)))
    return Usual(
        centre, max(float(np.sqrt(np.mean(np.clip(values - centre, -limit, limit) ** 2))), least_std)
    )


def _below(shifts: Floats) -> Floats:
    reach = _WILD * np.nan_to_num(median(np.abs(np.diff(shifts, axis=0)))) / np.sqrt(2)
    short = np.clip(np.nan_to_num(shifts), np.nan_to_num(running_median(shifts)).min(axis=0) - reach, 0)
    return np.sqrt((short**2).sum(axis=0) / np.maximum((short < 0).sum(axis=0), 1)) + _LEAST_SCATTER
