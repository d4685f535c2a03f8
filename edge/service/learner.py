"""The gateway's job while it has no model: record a baseline."""

from collections.abc import Iterator

import numpy as np

from kingpost.edge.alarm import wording
from kingpost.edge.causes import Cause
from kingpost.edge.durations import duration
from kingpost.edge.state.keeper import Keeper
from kingpost.edge.verdict import Verdict
from kingpost.hw.samples import Block


class Learner:
    window_s = 10.0  # of samples, written at once

    def __init__(self, keeper: Keeper, flag: str | None) -> None:
        """`flag`: that a model raised here, and that nobody has answered."""
        self._keeper, self.flag = keeper, flag
        self._held: list[Block] = []
        self._start_s = self._end_s = 0.0
        self._unit_bytes = 0.0  # that a second takes

    def waiting(self) -> Verdict:
        return self._verdict(Cause.WAITING, "waiting for the first samples", learning=True)

    def silence(self, cause: Cause, reason: str) -> Verdict:
        self._write()
        return self._verdict(cause, reason)

    def feed(self, block: Block) -> Iterator[Verdict]:
        if self._held and block.accel_g.shape[1] != self._held[0].accel_g.shape[1]:
            self._write()
        self._unit_bytes = block.accel_g[:1].nbytes * block.rate_hz
        while size := len(block.accel_g):  # a backlog may hold several windows
            wanted = round((self._start_s + self.window_s - self._end_s) * block.rate_hz) - block.lost
            least = round(block.rate_hz) if block.lost else 1  # or a lone sample after a gap would read flat
            part = block.part(0, max(least, wanted))
            self._held.append(part)
            self._end_s += (part.lost + len(part.accel_g)) / part.rate_hz
            if size >= wanted:
                yield self._judge()
            block = block.part(len(part.accel_g), size)

    def _judge(self) -> Verdict:
        """A week of baseline must not go by on a dead sensor, or on a full disk."""
        fault = self._held[-1].rate_fault
        accel_g = np.concatenate([block.accel_g for block in self._held])
        with np.errstate(invalid="ignore"):
            dead = np.flatnonzero(~(np.fmax.reduce(accel_g) > np.fmin.reduce(accel_g)))
        flat = f"{', '.join(f'ch{c}' for c in dead)} flat" if dead.size else None
        if fault or dead.size == accel_g.shape[1]:
            self._held = []
            cause = Cause.SAMPLE_RATE if fault else Cause.SENSOR_FAULT
            return self._verdict(cause, f"sensor fault: {fault or flat}")
        if not self._write():
            return self._verdict(Cause.DISK, f"no baseline is being kept: the disk {self._keeper.fault}")
        kept = duration(self._keeper.archive.baseline_bytes / self._unit_bytes)
        return self._verdict(
            Cause.LEARNING, wording.join(f"about {kept} of baseline recorded", flat), learning=True
        )

    def _write(self) -> bool:
        held, self._held = [block for block in self._held if not block.rate_fault], []
        return not held or bool(self._keeper.attempt(lambda: self._keeper.archive.add_to_baseline(held)))

    def _verdict(self, cause: Cause, reason: str, learning: bool = False) -> Verdict:
        span, self._start_s = (round(self._start_s, 6), round(self._end_s, 6)), self._end_s
        if self.flag:
            return Verdict(*span, None, "damage", cause, f"{self.flag}; now blind: there is no model")
        return Verdict(*span, None, "learning" if learning else "unknown", cause, reason)
