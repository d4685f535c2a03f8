"""What every file format provides."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from kingpost.hw.errors import InputError
from kingpost.hw.samples import Block, Samples, numbered_channels

BLOCK_VALUES = 1 << 20  # readers yield about this many values at once

Values = NDArray[Any] | list[NDArray[Any]]  # rows x columns, or each column by itself


@dataclass(frozen=True)
class Recording:
    path: Path
    rate_hz: float
    channels: tuple[str, ...]
    blocks: Callable[[], Iterator[Block]]  # each call reads the file anew; the first index is 0
    started_s: float | None = None  # Unix time of the first sample, if the file is dated
    ignored: tuple[str, ...] = ()  # columns that hold something else
    about_samples: int | None = None  # for showing progress
    starts_s: dict[str, float] = dataclasses.field(default_factory=dict)  # by each reading of its date


def in_memory(blocks: list[Block], started_s: float | None = None, name: str = "samples") -> Recording:
    """Blocks as a recording, for programs that make or load their own samples."""
    channels = numbered_channels(blocks[0].accel_g.shape[1])
    return Recording(Path(name), blocks[0].rate_hz, channels, lambda: iter(blocks), started_s)


def joined(recordings: list[Recording]) -> Recording:
    """One after another, with a gap between them."""
    first = recordings[0]
    if other := next((r for r in recordings if r.channels != first.channels), None):
        raise InputError(f"{other.path}: has other channels than {first.path}; choose some with --channels")

    def blocks() -> Iterator[Block]:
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
    return dataclasses.replace(first, blocks=blocks, about_samples=sum(sizes) if all(sizes) else None)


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
