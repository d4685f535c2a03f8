"""Rows of any format become a recording: in g, at the rate of their time stamps, with each jump a gap."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kingpost.hw.errors import InputError
from kingpost.hw.recordings.columns import Column, Columns
from kingpost.hw.recordings.given import Given
from kingpost.hw.recordings.recording import Recording, Values, in_g
from kingpost.hw.recordings.timebase import (
    DAY_S,
    MATLAB_1970,
    SPREADSHEET_1970,
    UNIX_TIMES_S,
    Drift,
    Stamps,
    Timebase,
    measure,
)
from kingpost.hw.samples import MAX_RATE_HZ, Block, Samples, check_limits
from kingpost.hw.units import CELSIUS_FROM_UNIT, SECONDS_PER_UNIT


@dataclass(frozen=True, eq=False)
class Rows:
    values: Values  # of the acceleration columns, in the file's units
    stamps: Stamps | None = None  # since the file's first
    temperature_c: Samples | None = None
    lost: int = 0  # just before these, in a format that needs no stamps to say so


@dataclass(frozen=True)
class Timing:
    rate_hz: float | None = None
    started_s: float | None = None
    timebase: Timebase | None = None
    seconds: float | None = None  # in the stamps' unit; None if they only count samples

    @classmethod
    def counted(cls, rate_hz: float, started_s: float | None) -> "Timing":
        """For stamps that are the samples' numbers."""
        return cls(rate_hz, started_s, Timebase(1, 1.5, 0))


def timing_of(path: Path, stamps: Stamps, unit: str | None, origin: float, given: Given) -> Timing:
    """From a file's first stamps. They beat the rate in a header, which is often rounded."""
    if stamps[-1] < 0:
        raise InputError(f"{path}: time runs backwards; sort the rows oldest first")
    if (timebase := measure(stamps)) is None:
        return Timing()
    days = [
        origin - day
        for day in (SPREADSHEET_1970, MATLAB_1970)
        if UNIX_TIMES_S[0] < DAY_S * (origin - day) < UNIX_TIMES_S[1]
    ]
    if days and not unit and timebase.period < 1 / MAX_RATE_HZ:  # too fast to be seconds
        seconds: float | None = DAY_S
        origin = days[0]
    else:
        seconds = SECONDS_PER_UNIT.get(unit or "") or timebase.seconds_per_unit(path, given.rate_hz, origin)
    started_s = origin * (seconds or 0)
    dated = UNIX_TIMES_S[0] < started_s < UNIX_TIMES_S[1]
    return Timing(
        timebase.rate_hz(seconds) if seconds else None, started_s if dated else None, timebase, seconds
    )


def celsius(column: Column, readings: NDArray[Any]) -> Samples:
    factor, offset = CELSIUS_FROM_UNIT[column.unit or "c"]
    return (factor * readings + offset).astype(np.float32)


def recording_of(
    path: Path,
    given: Given,
    columns: Columns,
    rows: Callable[[], Iterable[Rows]],
    timing: Timing,
    about_rows: int,
) -> Recording:
    rate_hz, factors = given.settle(path, timing.rate_hz, [column.unit for column in columns.acceleration])
    check_limits(path, rate_hz, len(factors))
    timebase = timing.timebase

    def blocks() -> Iterator[Block]:
        index, read, last_stamp, drift = 0, 0, 0.0, Drift(rate_hz)
        for part in rows():
            chunk = Block(in_g(part.values, factors), rate_hz, 0, temperature_c=part.temperature_c)
            size, gaps, clock_s = len(chunk.accel_g), {0: part.lost}, None
            if timebase and part.stamps is not None:
                steps = np.diff(part.stamps, prepend=last_stamp)
                if (back := np.flatnonzero(~(steps >= -timebase.longest_step / 2))).size:
                    fault = "runs backwards" if steps[back[0]] < 0 else "is missing"
                    raise InputError(f"{path}: time {fault} at data row {read + back[0] + 1}")
                gaps, last_stamp = gaps | timebase.gaps(steps), part.stamps[-1]
                clock_s = part.stamps * timing.seconds if timing.seconds else None
            for start, stop in pairwise([*gaps, size]):
                gap, stamps_s = gaps[start], None if clock_s is None else clock_s[start:stop]
                for low, high, true_hz in drift.rates(stamps_s, stop - start):
                    piece = chunk.part(start + low, start + high)
                    yield dataclasses.replace(piece, rate_hz=true_hz, index=index + gap, lost=gap)
                    index, gap = index + gap + high - low, 0
            read += size
        if not read:
            raise InputError(f"{path}: holds no samples")

    ignored = tuple(column.title or column.name for column in columns.ignored)
    return Recording(path, rate_hz, columns.channels, blocks, timing.started_s, ignored, about_rows)
