"""What every file format provides."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kingpost.hw.errors import InputError
from kingpost.hw.samples import Block, Samples, numbered_channels
from kingpost.hw.units import G_PER_UNIT

BLOCK_VALUES = 1 << 20  # readers yield about this many values at once
_ROUNDED_RATE = 0.01  # --rate may be a nominal figure; the file's own rate is the one used


@dataclass(frozen=True)
class Recording:
    path: Path
    rate_hz: float
    channels: tuple[str, ...]
    blocks: Callable[[], Iterator[Block]]  # each call reads the file anew; the first index is 0
    started_s: float | None = None  # Unix time of the first sample, if the file is dated
    ignored: tuple[str, ...] = ()  # columns that hold something else


def in_memory(blocks: list[Block], started_s: float | None = None, name: str = "samples") -> Recording:
    """Blocks as a recording, for programs that make or load their own samples."""
    channels = numbered_channels(blocks[0].accel_g.shape[1])
    return Recording(Path(name), blocks[0].rate_hz, channels, lambda: iter(blocks), started_s)


class Writer(Protocol):
    def write(self, block: Block) -> None: ...

    def sync(self) -> None:
        """Put everything written so far on the disk."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Given:
    """What the user says of a file that does not say it itself. Nothing is guessed."""

    rate_hz: float | None = None
    unit: str | None = None

    def settle(self, path: Path, rate_hz: float | None, units: list[str | None]) -> tuple[float, list[float]]:
        """The rate, and each channel's factor to g, from what the file states and what was given."""
        missing = {}
        if rate_hz is None and self.rate_hz is None:
            missing["sample rate"] = "--rate HZ"
        if None in units and self.unit is None:
            missing["unit"] = "--unit g|mg|m/s2"
        if missing:
            raise InputError(
                f"{path}: does not state its {' or '.join(missing)}; give {' and '.join(missing.values())}"
            )
        if rate_hz and self.rate_hz and not math.isclose(rate_hz, self.rate_hz, rel_tol=_ROUNDED_RATE):
            raise InputError(f"{path}: is sampled at {rate_hz:g} Hz, but --rate says {self.rate_hz:g}")
        if self.unit and (others := set(units) - {None, self.unit}):
            raise InputError(f"{path}: is in {others.pop()}, but --unit says {self.unit}")
        return rate_hz or self.rate_hz or 0, [G_PER_UNIT[unit or self.unit or ""] for unit in units]


def in_g(values: NDArray[Any], factors: ArrayLike) -> Samples:
    """Scale in full precision, then round once. What float32 cannot hold becomes infinite."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = values if np.all(np.equal(factors, 1)) else np.multiply(values, factors, dtype=np.float64)
        return np.array(scaled, np.float32)
