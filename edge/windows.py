"""Blocks become gap-free windows. Nothing is interpolated across a gap."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Mask
from kingpost.edge.sensors.repeats import Repeats
from kingpost.hw.samples import Block, Samples

_BELIEVABLE_C = (-60.0, 80.0)  # outside lie thermometers' error codes: -127, 85, 3276.7


@dataclass(frozen=True, eq=False)
class Window:
    accel_g: Samples  # channels x samples
    index: int  # of the first sample
    temperature_c: float | None
    lost: int  # samples missing just before it, where the gap cut no window short
    lateness_s: float | None  # how far the last samples' stamps or arrivals lag their count
    repeated: Mask  # one a channel: it has sent these samples before


@dataclass(frozen=True)
class Gap:
    """A window cut short. The span runs from its first sample to the first one after the gap."""

    index: int
    end: int
    lost: int
    restarted: bool


class Windower:
    def __init__(self, size: int, columns: list[int]) -> None:
        self._size, self._columns = size, columns
        self._index = self._filled = self._lost = 0
        self._repeats = Repeats(len(columns))
        self._start()

    def feed(self, block: Block) -> Iterator[Window | Gap]:
        if block.restarted:  # as when a recording is replayed a second time
            self._repeats = Repeats(len(self._columns))
        if block.lost and self._filled:
            yield Gap(self._index, block.index, block.lost, block.restarted)
            self._start()
        elif block.lost:
            self._lost = block.lost
        taken = 0
        while taken < len(block.accel_g):
            if not self._filled:
                self._index = block.index + taken
            count = min(self._size - self._filled, len(block.accel_g) - taken)
            source, target = slice(taken, taken + count), slice(self._filled, self._filled + count)
            self._accel_g[:, target] = block.accel_g[source].T[self._columns]
            if block.temperature_c is not None:
                self._temperature_c[target] = block.temperature_c[source]
            if block.clock_s is not None:
                counted_s = (block.index + np.arange(taken, taken + count)) / block.rate_hz
                self._lateness_s[target] = block.clock_s[source] - counted_s
            taken, self._filled = taken + count, self._filled + count
            if self._filled == self._size:
                window = self._window()
                self._start()
                yield window

    def _start(self) -> None:
        self._accel_g = np.empty((len(self._columns), self._size), np.float32)
        self._temperature_c = np.full(self._size, np.nan, np.float32)
        self._lateness_s = np.full(self._size, np.inf)
        self._filled = self._lost = 0

    def _window(self) -> Window:
        low, high = _BELIEVABLE_C
        readings = self._temperature_c[(self._temperature_c > low) & (self._temperature_c < high)]
        # Delays only ever make a sample late, so the least lateness is the truest.
        lateness_s = float(self._lateness_s[self._size // 2 :].min())
        return Window(
            self._accel_g,
            self._index,
            round(float(readings.mean(dtype=np.float64)), 2) if readings.size else None,
            self._lost,
            lateness_s if np.isfinite(lateness_s) else None,
            self._repeats.after(self._accel_g),
        )
