"""LabVIEW's LVM. lvm_read takes a file whole, so it is given the headers and a stretch of rows at a time."""

import dataclasses
import datetime
import itertools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from kingpost.hw.errors import CHANNELS, InputError
from kingpost.hw.recordings.columns import Column, assign, labelled, require_acceleration
from kingpost.hw.recordings.formats.traces import understood
from kingpost.hw.recordings.given import Given
from kingpost.hw.recordings.recording import Recording
from kingpost.hw.recordings.rows import Rows, Timing, celsius, recording_of, timing_of
from kingpost.hw.samples import RATE_TOLERANCE

Segment = dict[str, Any]  # as lvm_read gives it, with "continued" for all but a segment's first stretch

_KIND, _END, _X = "a LabVIEW measurement file", "***End_of_Header***", "X_Value"
_STRETCH_CHARS, _MOST_HEADER_LINES = 1 << 21, 1000
_LAST_DIGIT_S = 5e-7  # Delta_X is written to a microsecond

log = logging.getLogger(__name__)


def read(path: Path, given: Given) -> Recording:
    if (first := next(_stretches(path), None)) is None:
        raise InputError(f"{path}: holds no samples, or is not {_KIND}")
    names = first["Channel names"]
    columns = assign(path, _columns(first), given)
    require_acceleration(path, columns)
    lead = columns.acceleration[0].position
    with understood(path, _KIND):
        steps_s = {_field(first, "Delta_X", column.position) for column in columns.acceleration}
        if len(steps_s) > 1 or _field(first, "X_Dimension", lead) not in ("Time", ""):
            raise InputError(
                f"{path}: its channels are not all against time, at one rate; choose with ", CHANNELS
            )
        clock = max((i for i in range(lead) if names[i] == _X), default=None)
        origin = 0.0 if clock is None else first["data"][0, clock]
        timing = (
            Timing()
            if clock is None
            else timing_of(path, first["data"][:, clock] - origin, "s", origin, given)
        )
        if not timing.rate_hz:
            clock, timing = None, Timing.counted(_header_rate_hz(path, steps_s.pop(), given), None)
        began_s = _began_s(first, lead)

    def rows() -> Iterator[Rows]:
        last, offset = -np.inf, 0.0
        for segment in _stretches(path):
            if segment["Channel names"] != names:
                raise InputError(f"{path}: its segments hold different channels")
            data = segment["data"]
            later_s = (_began_s(segment, lead) or 0) - (began_s or 0)
            if clock is None:
                # A segment follows on, unless its date is later than a rounded rate can explain.
                stated = round(later_s * (timing.rate_hz or 0))
                follows = segment["continued"] or stated <= last + 3 + 1e-3 * (stated - offset)
                start = max(0, last + 1) if follows else stated
                stamps, offset = (
                    start + np.arange(len(data), dtype=float),
                    offset if segment["continued"] else stated,
                )
            else:
                # A segment may start from 0 again.
                if not segment["continued"] and data[0, clock] - origin + offset <= last:
                    offset = max(later_s, last + 1 / (timing.rate_hz or 1))
                stamps = data[:, clock] - origin + offset
            last, heat = stamps[-1], columns.temperature
            values = data[:, [column.position for column in columns.acceleration]]
            yield Rows(values, stamps, celsius(heat, data[:, heat.position]) if heat else None)

    about_rows = len(first["data"]) * max(1, round(path.stat().st_size / first["chars"]))
    return recording_of(
        path, given, columns, rows, dataclasses.replace(timing, started_s=began_s), about_rows
    )


def _columns(segment: Segment) -> list[Column]:
    return [
        labelled(position, name, _field(segment, "Y_Unit_Label", position))
        for position, name in enumerate(segment["Channel names"])
        if name not in (_X, "Comment", "") and _field(segment, "Samples", position) != 0
    ]


def _field(segment: Segment, key: str, position: int) -> Any:
    """The header's lines have no cell for the first column of times."""
    values, index = segment.get(key, []), position - (segment["Channel names"][0] == _X)
    return values[index] if index < len(values) else ""


def _began_s(segment: Segment, position: int) -> float | None:
    date, time, first_x = (_field(segment, key, position) for key in ("Date", "Time", "X0"))
    try:
        began = datetime.datetime.fromisoformat(f"{date.replace('/', '-')}T{time}+00:00")
    except ValueError:
        return None
    return began.timestamp() + (first_x or 0) if began.year > 1970 else None


def _header_rate_hz(path: Path, step_s: float, given: Given) -> float:
    if given.rate_hz and abs(1 / given.rate_hz - step_s) <= _LAST_DIGIT_S:
        return given.rate_hz
    rate_hz = float(f"{1 / step_s:.9g}")
    if round(step_s, 6) == step_s and not rate_hz.is_integer() and _LAST_DIGIT_S / step_s > RATE_TOLERANCE:
        log.warning(
            "%s: its step is rounded, so %.6g Hz may be slightly off; --rate gives the true one",
            path,
            rate_hz,
        )
    return rate_hz


def _stretches(path: Path) -> Iterator[Segment]:
    with understood(path, _KIND), path.open(encoding="latin-1") as file:
        lines = itertools.islice(file, _MOST_HEADER_LINES)
        top = list(itertools.takewhile(lambda line: not line.startswith(_END), lines))
        separator = next((line[len("Separator")] for line in top if line.startswith("Separator")), "\t")
        heading: list[str] = []
        continued = False
        for is_data, group in itertools.groupby(
            _filled(file, separator), lambda line: line[0] in f"0123456789-+{separator}"
        ):
            if not is_data:
                found = list(itertools.islice(group, _MOST_HEADER_LINES))
                if starts := [i for i, line in enumerate(found) if line.startswith(f"Channels{separator}")]:
                    heading, continued = found[starts[-1] :], False
                continue
            while heading and (
                stretch := list(
                    itertools.islice(group, _STRETCH_CHARS // (10 * len(heading[-1].split(separator))))
                )
            ):
                segment = lvm_read.read_lines([*top, "\n", *heading, *stretch], separator)[0]
                data, width = segment["data"], len(segment["Channel names"])
                data = np.pad(data, [(0, 0), (0, max(0, width - data.shape[1]))], constant_values=np.nan)
                yield segment | {"data": data, "continued": continued, "chars": sum(map(len, stretch))}
                continued = True


def _filled(lines: Iterator[str], separator: str) -> Iterator[str]:
    return (line for line in lines if line.strip(f"{separator} \n"))
