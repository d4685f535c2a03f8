"""miniSEED 2 and 3, through pymseed. Each channel goes its own way through the file's stretches,
so any interleaving streams.
"""

import dataclasses
import functools
import logging
import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pymseed
from numpy.typing import NDArray

from kingpost.hw.errors import CHANNELS, InputError
from kingpost.hw.recordings.columns import Column, assign, require_acceleration
from kingpost.hw.recordings.formats.traces import understood
from kingpost.hw.recordings.given import Given
from kingpost.hw.recordings.recording import BLOCK_VALUES, Recording
from kingpost.hw.recordings.rows import Rows, Timing, recording_of

Piece = tuple[int, NDArray[Any]]  # the number of its first sample, and its samples

STRETCH_BYTES = 1 << 21

_KIND = "miniSEED"
_HELD_STRETCHES = 24
_HEADER = re.compile(rb"(?=[0-9 \0]{6}[DRQM][ \0]|MS\x03)")  # of version 2 or 3
_LONGEST_RECORD = 1 << 20
# The second letter of a channel's code names its instrument. N is an accelerometer.
_INSTRUMENTS = dict.fromkeys("HLP", "velocity") | dict.fromkeys("ABCDEFIJKMOQRSTUVW", "another quantity")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stretch:
    """Whole records."""

    path: Path
    changed_ns: int
    start: int
    stop: int


@dataclass(frozen=True)
class Run:
    """One channel's records that follow on."""

    source: str
    rate_hz: float
    first_ns: int
    last_ns: int
    samples: NDArray[Any]


@dataclass
class Channel:
    rate_hz: float
    start_ns: int
    count: int = 0
    stretches: dict[Stretch, None] = dataclasses.field(default_factory=dict)


def read(path: Path, given: Given) -> Recording:
    with understood(path, _KIND):
        sources = _survey(path)
        codes = [pymseed.sourceid2nslc(source) for source in sources]
    numeric = [
        Column(position, ".".join(filter(None, code[1:])), _INSTRUMENTS.get(code[3][1:2]))
        for position, code in enumerate(codes)
    ]
    numeric = [
        dataclasses.replace(column, title=f"{column.name} [{column.unit or 'counts'}]") for column in numeric
    ]
    columns = assign(path, numeric, given)
    require_acceleration(path, columns)
    chosen = [list(sources)[column.position] for column in columns.acceleration]
    rates_hz = [sources[source].rate_hz for source in chosen]
    origin_ns = min(sources[source].start_ns for source in chosen)
    if max(rates_hz) > 1.001 * min(rates_hz):
        raise InputError(
            f"{path}: has channels at {min(rates_hz):g} and {max(rates_hz):g} Hz; choose with ", CHANNELS
        )

    def rows() -> Iterator[Rows]:
        with understood(path, _KIND):
            yield from _aligned(
                [_pieces(source, sources[source], origin_ns, rates_hz[0]) for source in chosen]
            )

    longest = max(sources[source].count for source in chosen)
    return recording_of(path, given, columns, rows, Timing(rates_hz[0], origin_ns / 1e9), longest)


def _stretches(path: Path) -> Iterator[Stretch]:
    changed_ns, start = path.stat().st_mtime_ns, 0
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        while start < len(data):
            stop = _next_record(data, start + STRETCH_BYTES)
            yield Stretch(path, changed_ns, start, stop)
            start = stop


def _next_record(data: mmap.mmap, offset: int) -> int:
    """Where the first whole record from there on begins; failing that, where the search ends."""
    end = min(len(data), offset + _LONGEST_RECORD)
    for match in _HEADER.finditer(data, offset, end):
        if _record_bytes(data[match.start() : match.start() + _LONGEST_RECORD]):
            return match.start()
    return end


def _record_bytes(data: bytes) -> int:
    """Of the record that the data begin with, or 0 if there is no whole one."""
    try:
        return pymseed.MS3Record.parse(data).reclen
    except pymseed.MiniSEEDError:
        return 0


@functools.lru_cache(_HELD_STRETCHES)
def _runs(stretch: Stretch) -> tuple[list[Run], bool]:
    """And whether the stretch is whole. libmseed keeps what it read before a fault."""
    data = np.fromfile(stretch.path, np.uint8, stretch.stop - stretch.start, offset=stretch.start).data
    with pymseed.MS3TraceList() as traces:
        try:
            traces.add_buffer(data, unpack_data=True)
        except pymseed.MiniSEEDError:
            if not (stretch.start or len(traces)):
                raise
            whole = False
        else:
            whole = _ends_whole(data)
        return [
            Run(trace.sourceid, part.samprate, part.starttime, part.endtime, part.take_np_datasamples())
            for trace in traces
            for part in trace
            if part.samprate > 0 and part.numsamples and part.sampletype != "t"
        ], whole


def _ends_whole(data: memoryview) -> bool:
    for power in range(9, _LONGEST_RECORD.bit_length()):
        tail = bytes(data[-(1 << power) :])
        if any(_record_bytes(tail[m.start() :]) == len(tail) - m.start() for m in _HEADER.finditer(tail)):
            return True
    return False


def _survey(path: Path) -> dict[str, Channel]:
    found: dict[str, Channel] = {}
    for stretch in _stretches(path):
        runs, whole = _runs(stretch)
        for run in runs:
            channel = found.setdefault(run.source, Channel(run.rate_hz, run.first_ns))
            if abs(run.rate_hz / channel.rate_hz - 1) > 1e-3:
                raise InputError(
                    f"{path}: the rate of {run.source} changes from {channel.rate_hz:g} to {run.rate_hz:g} Hz"
                )
            if run.first_ns < channel.start_ns:
                raise InputError(f"{path}: the records of {run.source} are out of order; sort them by time")
            channel.count += len(run.samples)
            channel.stretches[stretch] = None
        if not whole:
            if found:
                log.warning("%s: is cut short or damaged; only the records before that are used", path)
            break
    if not found:
        raise InputError(f"{path}: holds no samples")
    return dict(sorted(found.items()))


def _pieces(source: str, channel: Channel, origin_ns: int, rate_hz: float) -> Iterator[Piece]:
    """A run follows on if it begins within half a sample of the last one's end. An overlap is dropped."""
    end, end_ns = 0, float(0)
    for run in (run for stretch in channel.stretches for run in _runs(stretch)[0] if run.source == source):
        start = end + round((run.first_ns - origin_ns - end_ns) * rate_hz / 1e9)
        if start + len(run.samples) > end:
            yield max(start, end), run.samples[max(0, end - start) :]
            end, end_ns = start + len(run.samples), run.last_ns - origin_ns + 1e9 / rate_hz


def _aligned(channels: list[Iterator[Piece]]) -> Iterator[Rows]:
    """A channel is NaN where only it is missing. Where all are, there is a gap."""
    held, end = [next(pieces, None) for pieces in channels], 0
    while present := list(filter(None, held)):
        first = min(start for start, _ in present)
        changes = (start - first or len(samples) for start, samples in present)
        size = min(BLOCK_VALUES // len(channels), *changes)
        columns: list[NDArray[Any]] = [np.broadcast_to(np.nan, size)] * len(channels)
        for c, piece in enumerate(held):
            if piece and piece[0] == first:
                columns[c], rest = piece[1][:size], piece[1][size:]
                held[c] = (first + size, rest) if len(rest) else next(channels[c], None)
        yield Rows(columns, lost=first - end)
        end = first + size
