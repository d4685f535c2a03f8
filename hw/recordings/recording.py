"""What every file format provides."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kingpost.hw.errors import CHANNELS, InputError
from kingpost.hw.recordings import arrays
from kingpost.hw.recordings.given import Given
from kingpost.hw.samples import Block, Samples, check_limits, numbered_channels

BLOCK_VALUES = 1 << 20  # readers yield about this many values at once

Values = NDArray[Any] | list[NDArray[Any]]  # rows x columns, or each column by itself


@dataclass(frozen=True)
class Recording:
    """Accelerations in g. `kingpost.read` and `Recording.from_array` make one."""

    path: Path
    rate_hz: float
    channels: tuple[str, ...]
    blocks: Callable[[], Iterator[Block]] = field(repr=False)  # each call reads anew; the first index is 0
    started_s: float | None = None  # Unix time of the first sample, if the file is dated
    ignored: tuple[str, ...] = ()  # columns that hold something else
    about_samples: int | None = None  # for showing progress
    starts_s: dict[str, float] = field(default_factory=dict, repr=False)  # by each reading of its date
    given: Given | None = field(default=None, repr=False)  # what it was opened with; None if it is no file
    temperature_log: Path | None = field(default=None, repr=False)
    parts: tuple["Recording", ...] = field(default=(), repr=False)  # the files, if it joins several

    @classmethod
    def from_array(
        cls,
        samples: ArrayLike,
        rate_hz: float,
        unit: str,
        *,
        channels: Sequence[str] | None = None,
        start: arrays.Date | None = None,
        temperature_c: ArrayLike | None = None,
        name: str = "samples",
    ) -> "Recording":
        """From a copy of samples x channels, or of one channel's samples, evenly spaced with no gap.

        `unit` is "g", "mg", "m/s2" or another acceleration. `channels` are their names; by default a
        DataFrame's own, or else ch0, ch1, ... `start` is the date of the first sample, in UTC unless it
        has a zone. `temperature_c` is one reading, or one for each sample.

            friday = kingpost.Recording.from_array(x, rate_hz=100, unit="g", start="2027-03-05 06:00")
        """
        values = arrays.as_rows(name, samples)
        count, width = values.shape
        check_limits(name, rate_hz, width)
        titles = list(getattr(samples, "columns", ()))
        named = (
            channels if channels is not None else titles if all(isinstance(t, str) for t in titles) else ()
        )
        names = tuple(map(str, named)) or numbered_channels(width)
        if not len(set(names)) == len(names) == width:
            raise InputError(f"{name}: has {width} channels, so it needs {width} different names")
        readings = None if temperature_c is None else arrays.temperatures(name, temperature_c, count)
        accel_g = in_g(values, [arrays.g_per_unit(name, unit)] * width)
        whole, step = Block(accel_g, float(rate_hz), 0, temperature_c=readings), BLOCK_VALUES // width
        blocks = [whole.part(first, first + step) for first in range(0, count, step)]
        started_s = None if start is None else arrays.unix_time_s(name, start)
        return dataclasses.replace(cls.from_blocks(blocks, started_s, name), channels=names)

    @classmethod
    def from_blocks(
        cls, blocks: Iterable[Block], started_s: float | None = None, name: str = "samples"
    ) -> "Recording":
        """From what a source or the simulator yields, with its gaps. `started_s` is in Unix time."""
        kept = list(blocks)
        channels, count = numbered_channels(kept[0].accel_g.shape[1]), sum(len(b.accel_g) for b in kept)
        return cls(Path(name), kept[0].rate_hz, channels, lambda: iter(kept), started_s, about_samples=count)

    def to_array(self) -> Samples:
        """Every sample, in g, as float32 samples x channels. Gaps are closed up; `blocks` shows them."""
        return np.concatenate([block.accel_g for block in self.blocks()])


def joined(recordings: list[Recording]) -> Recording:
    """One after another, with a gap between them."""
    first = recordings[0]

    def blocks() -> Iterator[Block]:
        if other := next((r for r in recordings if r.channels != first.channels), None):
            raise InputError(
                f"{other.path}: has other channels than {first.path}; choose some with ", CHANNELS
            )
        origin = end = 0
        for recording in recordings:
            if end:
                dated = recording.started_s is not None and first.started_s is not None
                apart_s = (recording.started_s or 0) - (first.started_s or 0)
                origin = max(end + 1, round(apart_s * first.rate_hz) if dated else 0)
            for block in recording.blocks():
                yield dataclasses.replace(block, index=origin + block.index, lost=origin + block.index - end)
                end = origin + block.end

    sizes = [recording.about_samples or 0 for recording in recordings]
    return dataclasses.replace(
        first, blocks=blocks, about_samples=sum(sizes) if all(sizes) else None, parts=tuple(recordings)
    )


class Writer(Protocol):
    def write(self, block: Block) -> None: ...

    def sync(self) -> None:
        """Put everything written so far on the disk."""

    def close(self) -> None: ...


def in_g(values: Values, factors: Sequence[float]) -> Samples:
    """Scale in full precision, then round once. What float32 cannot hold becomes infinite."""
    if isinstance(values, list):
        accel_g = np.empty((len(values[0]), len(values)), np.float32, order="F")
        parts = list(zip(values, factors, accel_g.T, strict=True))
    else:
        accel_g = np.empty_like(values, np.float32, subok=False)
        whole = len(set(factors)) == 1
        parts = (
            [(values, factors[0], accel_g)] if whole else list(zip(values.T, factors, accel_g.T, strict=True))
        )
    with np.errstate(over="ignore", invalid="ignore"):
        for part, factor, out in parts:
            if factor == 1:
                out[:] = part
            else:
                np.multiply(part, factor, out, dtype=np.float64)
    return accel_g
