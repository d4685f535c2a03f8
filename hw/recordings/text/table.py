"""Text tables as recordings."""

import dataclasses
import logging
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kingpost.hw import units
from kingpost.hw.errors import InputError
from kingpost.hw.recordings.columns import Column, Columns, all_titled, assign, is_time, require_acceleration
from kingpost.hw.recordings.given import Given
from kingpost.hw.recordings.recording import Recording
from kingpost.hw.recordings.rows import Rows, Timing, recording_of, timing_of
from kingpost.hw.recordings.text import preamble
from kingpost.hw.recordings.text.layout import MISSING, Layout, find_layout
from kingpost.hw.recordings.text.rows import RowReader, text_chunks
from kingpost.hw.recordings.timebase import UNIX_TIMES_S, Stamps
from kingpost.hw.samples import Samples

_HEAD_CHARS, _HEAD_LINES = 1 << 19, 1000
_ROWS_THAT_SHOW_A_RAMP = 20
_SAME_PACE = 0.05

log = logging.getLogger(__name__)


def read(path: Path, given: Given) -> Recording:
    layout, columns = _head(path, given)
    require_acceleration(path, columns, layout.titles)
    if unit := preamble.stated_unit(layout.preamble):
        stated = [dataclasses.replace(column, unit=column.unit or unit) for column in columns.acceleration]
        if unit in units.G_PER_UNIT | units.MV_PER_UNIT:
            columns = dataclasses.replace(columns, acceleration=stated)

    def rows() -> Iterator[Rows]:
        reader = RowReader(path, layout, columns)
        yield from reader
        for note in sorted(reader.notes):
            log.warning("%s: %s", path, note)

    first = RowReader(path, layout, columns)
    timing = _timing(path, first, layout, columns, given)
    timing = dataclasses.replace(timing, rate_hz=timing.rate_hz or preamble.stated_rate_hz(layout.preamble))
    ignored = [column for column in columns.ignored if column.position != first.date_position]
    row_bytes = np.mean([sum(map(len, row)) + len(row) for row in layout.rows or [[""]]])
    found = recording_of(
        path,
        given,
        dataclasses.replace(columns, ignored=ignored),
        rows,
        timing,
        round(path.stat().st_size / row_bytes),
    )
    return dataclasses.replace(found, starts_s=first.starts_s)


def read_temperatures(path: Path) -> tuple[Stamps, Samples]:
    """A log of dates and temperatures, as Unix times in order and degrees Celsius."""
    layout, columns = _head(path, Given())
    if columns.time is None or columns.temperature is None:
        raise InputError(f"{path}: needs a column of dates and one such as 'temperature [degC]'")
    reader = RowReader(path, layout, dataclasses.replace(columns, acceleration=[columns.temperature]))
    stamps, celsius = np.concatenate([np.array([rows.stamps, rows.temperature_c]) for rows in reader], axis=1)
    dates_s = (stamps + (_only(reader.starts_s) or reader.origin)) * units.SECONDS_PER_UNIT.get(
        columns.time.unit or "", 1
    )
    if not UNIX_TIMES_S[0] < dates_s[0] < UNIX_TIMES_S[1]:
        raise InputError(f"{path}: its times are not dates such as 2026-03-01 14:00:00, or Unix times")
    order = np.argsort(dates_s)
    order = order[np.isfinite(celsius[order])]
    if len(order) < 2:
        raise InputError(f"{path}: holds fewer than two temperatures")
    return dates_s[order], celsius[order].astype(np.float32)


def _head(path: Path, given: Given) -> tuple[Layout, Columns]:
    layout = find_layout(path, next(text_chunks(path, _HEAD_CHARS), "").split("\n")[:_HEAD_LINES])
    columns = all_titled(layout.titles)

    def of_kind(kind: str) -> list[Column]:
        return [column for column in columns if layout.kinds[column.position] == kind]

    for column in of_kind("text"):
        if column.unit in units.G_PER_UNIT or column.unit in units.SECONDS_PER_UNIT:
            example = layout.rows[0][column.position]
            raise InputError(f"{path}: column '{column.name}' holds text such as {example!r}, not numbers")
    # A named column with nothing in it so far is a dead channel, not a spare separator.
    numeric = of_kind("number") + [column for column in of_kind("empty") if column.unit]
    ramps = [c for c in numeric if c.unit not in units.G_PER_UNIT and _only_rises(layout, c.position)]
    found = assign(path, numeric, given, of_kind("clock"), ramps)
    words = [
        column for column in (*of_kind("text"), *of_kind("empty")) if column.name and column not in numeric
    ]
    return layout, dataclasses.replace(
        found, ignored=sorted([*found.ignored, *words], key=lambda c: c.position)
    )


def _only_rises(layout: Layout, position: int) -> bool:
    """Vibration never does, so such a column is a clock or a counter."""
    cells = [row[position].replace(",", ".") for row in layout.rows[:2000]]
    try:
        steps = np.diff(np.array([cell for cell in cells if cell not in MISSING], np.float64))
    except ValueError:
        return False
    return len(steps) >= _ROWS_THAT_SHOW_A_RAMP and bool((steps >= 0).all() and (steps > 0).mean() > 0.1)


def _timing(path: Path, reader: RowReader, layout: Layout, columns: Columns, given: Given) -> Timing:
    """As far as the first rows state it."""
    rows = next(iter(reader), None) if columns.time else None
    if columns.time is None or rows is None or rows.stamps is None or reader.origin is None:
        return Timing()
    _check_one_row_a_moment(path, layout, columns, columns.time)
    if layout.kinds[columns.time.position] == "clock":
        return dataclasses.replace(
            timing_of(path, rows.stamps, "s", 0, given), started_s=_only(reader.starts_s)
        )
    stated = dataclasses.replace(given, rate_hz=given.rate_hz or preamble.stated_rate_hz(layout.preamble))
    return timing_of(path, rows.stamps, columns.time.unit, reader.origin, stated)


def _only(starts_s: dict[str, float]) -> float | None:
    return next(iter(starts_s.values())) if len(set(starts_s.values())) == 1 else None


def _check_one_row_a_moment(path: Path, layout: Layout, columns: Columns, time: Column) -> None:
    """Either of these would give a wrong rate."""

    def cells(column: Column) -> list[str]:
        return [row[column.position] for row in layout.rows]

    stamps = cells(time)
    turn = stamps.count(stamps[0])
    for column in columns.ignored:
        own = cells(column)
        in_turn = turn > 1 and len(set(own[:turn])) == turn and own[turn:] == own[:-turn] != []
        # Whole seconds may have their fraction in a column of its own.
        if in_turn and re.search(r"[.,]\d*[1-9]", "".join(stamps)):
            raise InputError(
                f"{path}: has a row for each '{column.name}' at each time; give each sensor a column"
            )
        is_clock = time.unit and column.unit == time.unit and is_time(dataclasses.replace(column, unit=None))
        if is_clock and _run_apart(own, stamps):
            raise InputError(
                f"{path}: '{time.name}' and '{column.name}' run at different rates; "
                "save each rate's channels apart"
            )


def _run_apart(cells: list[str], stamps: list[str]) -> bool:
    try:
        spans = [float(c[-1].replace(",", ".")) - float(c[0].replace(",", ".")) for c in (cells, stamps)]
    except ValueError:
        return False
    return all(spans) and abs(spans[0] / spans[1] - 1) > _SAME_PACE
