"""Formats that hold named arrays. A file is opened anew for each pass, unless it is `held`."""

import contextlib
import dataclasses
import logging
import math
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kingpost.hw.errors import CHANNELS, InputError
from kingpost.hw.recordings.columns import Column, Columns, assign, is_time, labelled, require_acceleration
from kingpost.hw.recordings.given import Given
from kingpost.hw.recordings.recording import BLOCK_VALUES, Recording, Values
from kingpost.hw.recordings.rows import Rows, Timing, celsius, recording_of, timing_of
from kingpost.hw.recordings.timebase import Stamps
from kingpost.hw.samples import Samples

MOST_HELD_VALUES = 1 << 25  # of all the files that are open

_MOST_HELD_TRACES = 1024
_FIRST_STAMPS = 1 << 16

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Trace:
    name: str
    unit: str  # as the file spells it
    length: int
    table: Callable[[int, int], NDArray[Any]]  # start and stop give rows x columns; traces may share one
    column: int = 0
    rate_hz: float | None = None
    started_s: float | None = None


Opener = Callable[[], AbstractContextManager[list[Trace]]]

_held: "weakref.WeakSet[Trace]" = weakref.WeakSet()


def held(load: Callable[[], list[Trace]]) -> Opener:
    """For a file that is loaded whole. While there is room, it is loaded only once."""
    kept: list[Trace] = []

    def opened() -> AbstractContextManager[list[Trace]]:
        traces = kept or load()
        room = not kept and len(_held) < _MOST_HELD_TRACES
        if room and sum(trace.length for trace in (*_held, *traces)) <= MOST_HELD_VALUES:
            kept.extend(traces)
            _held.update(traces)
        return contextlib.nullcontext(traces)

    return opened


def of_array(array: Any) -> Callable[[int, int], NDArray[Any]]:
    return lambda start, stop: np.asarray(array[start:stop]).reshape(stop - start, -1)


@contextlib.contextmanager
def understood(path: Path, kind: str) -> Iterator[None]:
    """These libraries have no error of their own for a damaged file: they raise whatever it leads to."""
    try:
        yield
    except (InputError, PermissionError):
        raise
    except Exception as error:
        raise InputError(
            f"{path}: is damaged or cut short, or is not {kind} ({error or repr(error)})"
        ) from error


def read_traces(path: Path, given: Given, kind: str, opened: Opener) -> Recording:
    with understood(path, kind), opened() as traces:
        numeric = [labelled(position, t.name, t.unit) for position, t in enumerate(traces) if t.length]
        if not numeric:
            raise InputError(f"{path}: holds no samples")
        clocks = [c for c in numeric if is_time(c) and _rises(traces[c.position])]
        columns = assign(path, numeric, given, ramps=clocks)
        require_acceleration(path, columns)
        length = _common_length(path, [traces[column.position] for column in columns.acceleration])
        if columns.time and traces[columns.time.position].length < length:
            columns = dataclasses.replace(columns, time=None)
        timing = _timing(path, traces, columns, given)

    def rows() -> Iterator[Rows]:
        with understood(path, kind), opened() as traces:
            step = BLOCK_VALUES // len(columns.acceleration)
            for start in range(0, length, step):
                yield _rows(traces, columns, start, min(start + step, length), length)

    return recording_of(path, given, columns, rows, timing, length)


def _values(trace: Trace, start: int, stop: int) -> NDArray[Any]:
    return trace.table(start, min(stop, trace.length))[:, trace.column]


def _stamps(trace: Trace, start: int, stop: int) -> Stamps:
    elapsed = _values(trace, start, stop) - _values(trace, 0, 1)
    return elapsed / np.timedelta64(1, "s") if elapsed.dtype.kind == "m" else elapsed.astype(np.float64)


def _rises(trace: Trace) -> bool:
    return bool((np.diff(_stamps(trace, 0, _FIRST_STAMPS)) >= 0).mean() > 0.9) if trace.length > 1 else False


def _common_length(path: Path, chosen: list[Trace]) -> int:
    first = chosen[0]
    for other in chosen:
        if not math.isclose(other.rate_hz or 0, first.rate_hz or 0, rel_tol=1e-6):
            differ = f"rates ({first.rate_hz or 0:g} and {other.rate_hz or 0:g} Hz)"
        elif abs((other.started_s or 0) - (first.started_s or 0)) * (first.rate_hz or 1) > 1:
            differ = "starting times"
        elif not 0.5 < other.length / first.length < 2:
            differ = f"lengths ({first.length} and {other.length} samples)"
        else:
            continue
        raise InputError(
            f"{path}: {first.name} and {other.name} have different {differ}; choose with ", CHANNELS
        )
    if len(lengths := {trace.length for trace in chosen}) > 1:
        log.warning("%s: its channels end apart, so only the first %d samples are used", path, min(lengths))
    return min(lengths)


def _timing(path: Path, traces: list[Trace], columns: Columns, given: Given) -> Timing:
    first = traces[columns.acceleration[0].position]
    found = Timing()
    if columns.time:
        clock = traces[columns.time.position]
        origin = _values(clock, 0, 1)[0]
        if isinstance(origin, np.datetime64):
            origin = (origin - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        stated = dataclasses.replace(given, rate_hz=given.rate_hz or first.rate_hz)
        found = timing_of(path, _stamps(clock, 0, _FIRST_STAMPS), columns.time.unit, float(origin), stated)
    header_hz = first.rate_hz and float(f"{first.rate_hz:.12g}")
    return dataclasses.replace(
        found, rate_hz=found.rate_hz or header_hz, started_s=found.started_s or first.started_s
    )


def _rows(traces: list[Trace], columns: Columns, start: int, stop: int, length: int) -> Rows:
    chosen = [traces[column.position] for column in columns.acceleration]
    tables = {
        trace.table: trace.table(start, stop) for trace in {trace.table: trace for trace in chosen}.values()
    }
    values: Values = tables[chosen[0].table]
    if len(tables) > 1 or [trace.column for trace in chosen] != list(range(np.shape(values)[1])):
        values = [tables[trace.table][:, trace.column] for trace in chosen]
    thermometer = columns.temperature
    return Rows(
        values,
        _stamps(traces[columns.time.position], start, stop) if columns.time else None,
        _celsius(thermometer, traces[thermometer.position], start, stop, length) if thermometer else None,
    )


def _celsius(column: Column, trace: Trace, start: int, stop: int, length: int) -> Samples:
    """A thermometer that is read less often is spread over the same time."""
    rows = np.arange(start, stop) * trace.length // length
    return celsius(column, _values(trace, int(rows[0]), int(rows[-1]) + 1)[rows - rows[0]])
