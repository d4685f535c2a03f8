"""Text tables (CSV, TSV, TXT) as recordings."""

import logging
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from kingpost.hw.errors import InputError
from kingpost.hw.recordings.csv_columns import Columns, assign_columns
from kingpost.hw.recordings.csv_layout import Layout, find_layout
from kingpost.hw.recordings.csv_rows import RowReader, text_chunks
from kingpost.hw.recordings.recording import Given, Recording, in_g
from kingpost.hw.recordings.timebase import Timebase, measure
from kingpost.hw.samples import Block
from kingpost.hw.units import CELSIUS_FROM_UNIT, SECONDS_PER_UNIT

_HEAD_CHARS, _HEAD_LINES = 1 << 19, 1000
_UNIX_TIMES_S = (6e8, 4e9)  # 1989 to 2096: a first stamp in this range is a date

log = logging.getLogger(__name__)


def read(path: Path, given: Given) -> Recording:
    layout = find_layout(path, next(text_chunks(path, _HEAD_CHARS), "").split("\n")[:_HEAD_LINES])
    columns = assign_columns(path, layout)
    timebase, stated_hz, started_s = _timing(path, layout, columns, given)
    rate_hz, factors = given.settle(path, stated_hz, [column.unit for column in columns.acceleration])
    thermometer = columns.temperature.unit if columns.temperature else None
    per_degree, offset_c = CELSIUS_FROM_UNIT[thermometer or "c"]

    def blocks() -> Iterator[Block]:
        reader = RowReader(path, layout, columns)
        index, rows_read, last_stamp = 0, 0, 0.0
        for rows in reader:
            accel_g = in_g(rows.values, factors)
            celsius = (
                None if rows.temperatures is None else np.float32(rows.temperatures * per_degree + offset_c)
            )
            lost = np.zeros(len(accel_g), np.int64)
            if timebase and rows.stamps is not None:
                steps = np.diff(rows.stamps, prepend=last_stamp)
                if (back := np.flatnonzero(steps < -timebase.longest_step / 2)).size:
                    raise InputError(f"{path}: time runs backwards at data row {rows_read + back[0] + 1}")
                lost, last_stamp = timebase.lost(steps), rows.stamps[-1]
            for start, stop in pairwise([0, *np.flatnonzero(lost[1:]) + 1, len(lost)]):
                index += int(lost[start])
                readings = None if celsius is None else np.asarray(celsius)[start:stop]
                yield Block(accel_g[start:stop], rate_hz, index, int(lost[start]), temperature_c=readings)
                index += int(stop - start)
            rows_read += len(accel_g)
        if not rows_read:
            raise InputError(f"{path}: holds no samples")
        for note in sorted(reader.notes):
            log.warning("%s: %s", path, note)

    return Recording(path, rate_hz, columns.channels, blocks, started_s, tuple(columns.ignored))


def _timing(
    path: Path, layout: Layout, columns: Columns, given: Given
) -> tuple[Timebase | None, float | None, float | None]:
    """The timebase, the rate in Hz and the starting Unix time, as far as the first rows state them."""
    if columns.time is None:
        return None, None, None
    reader = RowReader(path, layout, columns)
    rows = next(iter(reader), None)
    if rows is None or rows.stamps is None or reader.origin is None:
        return None, None, None
    if (timebase := measure(rows.stamps)) is None:
        if rows.stamps[-1] < 0:
            raise InputError(f"{path}: time runs backwards; sort the rows oldest first")
        return None, None, None
    if layout.kinds[columns.time.position] == "clock":
        return timebase, timebase.rate_hz(1), reader.origin if reader.dated else None
    seconds = SECONDS_PER_UNIT.get(columns.time.unit or "") or timebase.seconds_per_unit(path, given.rate_hz)
    if seconds is None:
        return timebase, None, None
    started_s = reader.origin * seconds
    return (
        timebase,
        timebase.rate_hz(seconds),
        started_s if _UNIX_TIMES_S[0] < started_s < _UNIX_TIMES_S[1] else None,
    )
