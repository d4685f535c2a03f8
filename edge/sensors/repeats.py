"""A hung logger sends one buffer for ever. Each window of it can look healthy, so this needs a memory."""

import numpy as np

from kingpost.edge.arrays import Mask
from kingpost.hw.samples import Samples

LONGEST_BUFFER = 1 << 16  # samples

# An ending too long to come twice by chance. A nearly flat stretch does, so it must hold enough changes too.
_SHORTEST_ENDING, _LONGEST_ENDING, _CHANGES = 256, 1024, 32


class Repeats:
    def __init__(self, channels: int) -> None:
        self._pasts = [bytearray() for _ in range(channels)]

    def after(self, accel_g: Samples) -> Mask:
        """Which channels end this window with samples that they have sent before."""
        size, width = accel_g.shape[1], accel_g.itemsize
        repeated = np.zeros(len(accel_g), bool)
        for channel, past in enumerate(self._pasts):
            past += accel_g[channel].data
            del past[: -(max(LONGEST_BUFFER, size) + _LONGEST_ENDING) * width]
            recent = np.frombuffer(past[-_LONGEST_ENDING * width :], accel_g.dtype)
            changes = np.flatnonzero(recent[1:] != recent[:-1])
            if len(changes) >= _CHANGES:
                ending = max(min(_SHORTEST_ENDING, size // 2), len(recent) - changes[-_CHANGES])
                repeated[channel] = past.find(recent[-ending:].data, 0, -1) >= 0
        return repeated
