"""Blocks become gap-free windows at the model's rate. Nothing is interpolated across a gap."""

import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Mask
from kingpost.edge.channels import too_slow
from kingpost.edge.resampling import resample
from kingpost.edge.sensors.quality import Sensed
from kingpost.edge.sensors.repeats import Repeats
from kingpost.hw.clock import SampleTimes
from kingpost.hw.errors import InputError
from kingpost.hw.samples import BELIEVABLE_C, Block, Samples, rounded_rate, same_rate

MOST_SENSED_VALUES = 1 << 25  # in one window, before it is resampled

_MOST_DOUBTED = 0.05  # of a window; a busy machine can unsettle the measurement for a second or two
_RATE_JUMP = 0.01  # a measured rate moves by less from one block to the next


@dataclass(frozen=True, eq=False)
class Window:
    """It is resampled only when its samples are asked for, and so in the process that needs them."""

    source: Block  # all channels as sensed; windowed again, it gives this very window
    columns: list[int]
    size: int
    rate_hz: float  # the model's
    start_s: float  # from the stream's first sample
    end_s: float
    temperature_c: float | None
    lost_s: float  # missing just before it, where the gap cut no window short
    repeated: Mask
    rate_fault: str | None
    shortfall: float  # per cent of the samples expected, which may have been skipped unseen

    @functools.cached_property
    def sensed_g(self) -> Samples:
        """Channels x samples, at the source's rate."""
        return np.ascontiguousarray(self.source.accel_g.T[self.columns])

    @functools.cached_property
    def accel_g(self) -> Samples:
        """The same, at the model's rate."""
        step = self.source.rate_hz / self.rate_hz
        return self.sensed_g if step == 1 else resample(self.sensed_g, step, self.size)

    @property
    def sensed(self) -> Sensed:
        return Sensed(self.repeated, None if self.source.rate_hz == self.rate_hz else self.sensed_g)


@dataclass(frozen=True)
class Gap:
    """A window cut short. The span runs from its first sample to the first one after the gap."""

    start_s: float
    end_s: float
    cause: str


class Windower:
    def __init__(self, size: int, rate_hz: float, columns: list[int]) -> None:
        self._size, self._rate_hz, self._columns = size, rate_hz, columns
        self._times: SampleTimes | None = None
        self._repeats = Repeats(len(columns))
        self.received_s = 0.0
        self._start()

    def _start(self) -> None:
        self._parts: list[Samples] = []
        self._temperatures_c: list[Samples] = [np.empty(0, np.float32)]
        self._filled, self._start_s, self._lost_s = 0, 0.0, 0.0
        self._doubted = self._index = 0
        self._rate_fault: str | None = None

    def feed(self, block: Block) -> Iterator[Window | Gap]:
        rate_hz = self._rate_hz if same_rate(block.rate_hz, self._rate_hz) else rounded_rate(block.rate_hz)
        before = self._times or SampleTimes(rate_hz)
        self._times = times = before.at_rate(rate_hz, block.index)
        self.received_s = times.time_s(block.end)
        needed = round(self._size * rate_hz / self._rate_hz)
        if rate_hz != self._rate_hz and needed * len(self._columns) > MOST_SENSED_VALUES:
            raise InputError(
                f"at {rate_hz:g} Hz a window holds {needed * len(self._columns)} values, and "
                f"{MOST_SENSED_VALUES} are the most that can be resampled; use a lower rate"
            )
        if block.restarted:  # as when a recording is replayed a second time
            self._repeats = Repeats(len(self._columns))
        if self._parts and (block.lost or not math.isclose(rate_hz, before.rate_hz, rel_tol=_RATE_JUMP)):
            yield Gap(self._start_s, times.time_s(block.index), _cause(block))
            self._start()
        elif block.lost:
            self._lost_s = block.lost / rate_hz
        taken = 0
        while taken < len(block.accel_g):
            if not self._parts:
                self._start_s, self._index = times.time_s(block.index + taken), block.index + taken
            rows = slice(taken, min(taken + max(1, needed - self._filled), len(block.accel_g)))
            self._parts.append(block.accel_g[rows])
            if block.temperature_c is not None:
                self._temperatures_c.append(block.temperature_c[rows])
            if block.rate_fault:
                self._doubted, self._rate_fault = self._doubted + rows.stop - taken, block.rate_fault
            taken, self._filled = rows.stop, self._filled + rows.stop - taken
            if self._filled >= needed:
                window = self._window(block, rate_hz, needed, times.time_s(block.index + taken))
                self._start()
                yield window

    def cut(self, blocks: Iterable[Block]) -> Iterator[Window | Gap]:
        return (item for block in blocks for item in self.feed(block))

    def windows(self, blocks: Iterable[Block]) -> Iterator[Window]:
        return (item for item in self.cut(blocks) if isinstance(item, Window))

    def _window(self, last: Block, rate_hz: float, needed: int, end_s: float) -> Window:
        low, high = BELIEVABLE_C
        readings = np.concatenate(self._temperatures_c)
        readings = readings[(readings > low) & (readings < high)]
        celsius = round(float(readings.mean(dtype=np.float64)), 2) if readings.size else None
        rows_g = np.concatenate(self._parts, dtype=np.float32)[:needed]
        rate_fault = self._rate_fault if self._doubted > _MOST_DOUBTED * self._filled else last.rate_fault
        # A model trained on this very sensor knows its clock better than the rate stated for it does.
        usual_hz = last.expected_hz and (
            last.expected_hz if too_slow(self._rate_hz, rate_hz) else self._rate_hz
        )
        if too_slow(rate_hz, self._rate_hz):
            rate_fault = f"sample rate too low ({rate_hz:.4g} Hz, and the model needs {self._rate_hz:g} Hz)"
        steady_c = None if celsius is None else np.broadcast_to(np.float32(celsius), needed)
        return Window(
            Block(rows_g, rate_hz, self._index, temperature_c=steady_c, replayed=last.replayed),
            self._columns,
            self._size,
            self._rate_hz,
            self._start_s,
            end_s,
            celsius,
            self._lost_s,
            self._repeats.after(rows_g.T[self._columns]),
            rate_fault,
            100 * (1 - rate_hz / usual_hz) if usual_hz else 0.0,
        )


def _cause(block: Block) -> str:
    if block.restarted:
        return "the sensor bridge restarted"
    return (
        f"{'about ' * block.estimated}{block.lost} samples lost" if block.lost else "the sample rate changed"
    )
