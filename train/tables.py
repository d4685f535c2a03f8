"""Tables of a healthy structure's frequencies in, a model out. It has the usual alarm, and no network."""

import logging

import numpy as np

from kingpost.edge.alarm.drift import window_distance
from kingpost.edge.alarm.spec import Labels, Wander
from kingpost.edge.model.bundle import BaselineFile, TableManifest
from kingpost.hw.errors import InputError
from kingpost.hw.recordings.frequencies import Frequencies
from kingpost.train.commissioning import of_table
from kingpost.train.fit.calibrate import Series, calibrate

LEAST_ROWS = 12

_LEAST_SCATTER = 0.1  # of the distance, so that a table of rounded, equal values gives finite scores

log = logging.getLogger(__name__)


def train_on_tables(
    tables: list[Frequencies], false_alarms_per_year: float, files: tuple[BaselineFile, ...]
) -> TableManifest:
    """The first table's columns are the modes."""
    table = _usable(_joined(tables))
    seen = np.isfinite(table.frequencies_hz).any(axis=1)
    time_s, frequencies_hz = table.time_s[seen], table.frequencies_hz[seen]
    usual_hz = np.nanmedian(frequencies_hz, axis=0)
    shifts = 100 * np.log(frequencies_hz / usual_hz)
    series = Series(time_s, shifts, np.empty((len(time_s), 0)), table.temperature_c[seen])
    labels, step_s = Labels(usual_hz, (), (), table.modes), float(np.median(np.diff(time_s)))
    alarm = calibrate(series, step_s, false_alarms_per_year, labels, dated=True)
    distances = [window_distance(alarm.weather, row.shifts, row.temperature_c) for row in series.evidence(0)]
    usual = Wander(float(np.mean(distances)), max(float(np.std(distances)), _LEAST_SCATTER), 0)
    return TableManifest(files, alarm, usual, of_table(alarm, series))


def _joined(tables: list[Frequencies]) -> Frequencies:
    first = tables[0]
    matched = [table.of_modes(first.modes, str(first.path)) for table in tables]
    columns = (
        [t.time_s for t in matched],
        [t.frequencies_hz for t in matched],
        [t.temperature_c for t in matched],
    )
    return Frequencies.tidied(first.path, first.modes, *(np.concatenate(parts) for parts in columns))


def _usable(table: Frequencies) -> Frequencies:
    counts = dict(zip(table.modes, np.isfinite(table.frequencies_hz).sum(axis=0).tolist(), strict=True))
    kept = [name for name, count in counts.items() if count >= LEAST_ROWS]
    if not kept:
        raise InputError(
            f"{table.path}: too little data: no mode has more than {max(counts.values())} values, "
            f"and training needs {LEAST_ROWS}"
        )
    if left_out := [name for name in counts if name not in kept]:
        log.warning("%s: fewer than %d values, so not followed", ", ".join(left_out), LEAST_ROWS)
    return table.of_modes(kept, "training")
