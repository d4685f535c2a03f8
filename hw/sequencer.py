"""Frames become blocks on one unbroken sample count, with every loss accounted for."""

import numpy as np

from kingpost.hw.frame import COUNTER_MODULUS, Frame
from kingpost.hw.samples import Block


class Sequencer:
    def __init__(self) -> None:
        self._previous: Frame | None = None
        self._previous_arrival_s = 0.0
        self._index = 0

    def place(self, frame: Frame, arrival_s: float) -> Block:
        """`arrival_s` is monotonic; it checks the stated rate, and sizes a gap that the counter cannot."""
        lost, restarted = 0, False
        if (previous := self._previous) is not None:
            lost = (frame.counter - previous.counter - len(previous.values)) % COUNTER_MODULUS
            counted_back = lost >= COUNTER_MODULUS // 2
            restarted = frame.boot_id != previous.boot_id or counted_back
            if restarted:
                silent_s = 0 if frame.replayed else arrival_s - self._previous_arrival_s
                lost = max(1, round(silent_s * frame.rate_hz) - len(frame.values))
        celsius = frame.temperature_c
        block = Block(
            frame.accel_g,
            frame.rate_hz,
            self._index + lost,
            lost,
            restarted,
            None if celsius is None else np.full(len(frame.values), celsius, np.float32),
            frame.replayed,
            None if frame.replayed else np.full(len(frame.values), arrival_s),
        )
        self._previous, self._previous_arrival_s, self._index = frame, arrival_s, block.end
        return block
