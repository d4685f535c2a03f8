"""The one message that every source and recording yields, and the limits they share."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kingpost.hw.errors import InputError

Samples = NDArray[np.float32]

MAX_CHANNELS = 64
MIN_RATE_HZ, MAX_RATE_HZ = 5, 100_000
BELIEVABLE_C = (-60.0, 80.0)  # outside lie thermometers' error codes: -127, 85, 3276.7
RATE_TOLERANCE = 3e-4  # a wrong rate reads as a frequency change of the same size


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive samples. float32 holds a 24-bit sensor and crosses the wire unchanged."""

    accel_g: Samples  # samples x channels
    rate_hz: float  # as far as it is known: a measured rate changes a little from block to block
    index: int  # of the first sample, counting lost ones too
    lost: int = 0  # samples missing just before this block
    restarted: bool = False  # the sender did, or the link to one that has no counter
    temperature_c: Samples | None = None  # one a sample; NaN where there was no reading
    replayed: bool = False
    estimated: bool = False  # `lost` was not counted
    expected_hz: float | None = None  # the stated rate of a live source that could skip samples unseen
    arrival_s: float | None = None  # by `steady_s`; None where arrival says nothing of the rate
    rate_fault: str | None = None  # why `rate_hz` cannot be believed

    @property
    def end(self) -> int:
        return self.index + len(self.accel_g)

    def part(self, start: int, stop: int) -> "Block":
        """Rows start to stop. Only a part that begins at row 0 follows the gap."""
        return Block(
            self.accel_g[start:stop],
            self.rate_hz,
            self.index + start,
            0 if start else self.lost,
            self.restarted and not start,
            None if self.temperature_c is None else self.temperature_c[start:stop],
            self.replayed,
            self.estimated and not start,
            rate_fault=self.rate_fault,
        )

    @property
    def mean_temperature_c(self) -> float | None:
        if self.temperature_c is None:
            return None
        readings = self.temperature_c[np.isfinite(self.temperature_c)]
        return float(readings.mean(dtype=np.float64)) if readings.size else None


def same_rate(a_hz: float, b_hz: float) -> bool:
    return math.isclose(a_hz, b_hz, rel_tol=RATE_TOLERANCE)


@functools.lru_cache(maxsize=64)
def rounded_rate(rate_hz: float) -> float:
    """As it comes out of a frame: 1651.6, not float32's 1651.59997."""
    return float(f"{np.float32(rate_hz):.7g}")


def check_limits(origin: object, rate_hz: float, channels: int) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(f"{origin}: a rate of {rate_hz:g} Hz is outside {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz")
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(
            f"{origin}: has {channels} channels, and 1 to {MAX_CHANNELS} are supported "
            "(rows must be samples, columns channels)"
        )


def numbered_channels(count: int) -> tuple[str, ...]:
    """The names of channels that have none of their own."""
    return tuple(f"ch{i}" for i in range(count))
