"""Tables of a healthy structure's frequencies in, a model out. It has the usual alarm, and no network."""

import logging

import numpy as np

from kingpost.edge.alarm.spec import Labels, Observation
from kingpost.edge.model.bundle import BaselineFile, TableManifest
from kingpost.edge.model.distance import Usual
from kingpost.edge.verdict import rounded
from kingpost.hw.errors import CHANNELS, InputError
from kingpost.hw.recordings.frequencies import Frequencies
from kingpost.train.commissioning import of_table
from kingpost.train.fit.alarm import fit_alarm
from kingpost.train.fit.distance import fit_distance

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
    celsius = table.temperature_c[seen]
    baseline = [
        Observation(date_s, row, rounded(reading), date_s)
        for date_s, row, reading in zip(time_s.tolist(), shifts, celsius.tolist(), strict=True)
    ]
    labels, step_s = Labels(usual_hz, (), (), table.modes), float(np.median(np.diff(time_s)))
    alarm, distance = (
        fit_alarm(baseline, labels, step_s, false_alarms_per_year),
        fit_distance(shifts, celsius),
    )
    distances = [distance(row.shifts, row.temperature_c) for row in baseline]
    usual = Usual(float(np.mean(distances)), max(float(np.std(distances)), _LEAST_SCATTER))
    return TableManifest(files, alarm, distance, usual, of_table(alarm, baseline))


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
    columns = {
        name: hz[np.isfinite(hz)] for name, hz in zip(table.modes, table.frequencies_hz.T, strict=True)
    }
    kept = [name for name, hz in columns.items() if len(hz) >= LEAST_ROWS]
    if not kept:
        raise InputError(
            f"{table.path}: too little data: no mode has more than {max(map(len, columns.values()))} values, "
            f"and training needs {LEAST_ROWS}"
        )
    if fixed := [name for name in kept if np.ptp(columns[name]) == 0]:
        raise InputError(
            f"{table.path}: {fixed[0]} never changes, so its next rounding step would pass for damage; "
            "give it more digits or a longer baseline, or leave it out with ",
            CHANNELS,
        )
    if left_out := [name for name in columns if name not in kept]:
        log.warning("%s: fewer than %d values, so not followed", ", ".join(left_out), LEAST_ROWS)
    return table.of_modes(kept, "training")
