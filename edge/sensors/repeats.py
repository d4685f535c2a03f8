"""A hung logger sends one buffer for ever. Each window of it can look healthy, so this needs a memory."""

import numpy as np

from kingpost.edge.arrays import Mask
from kingpost.hw.samples import Samples

LONGEST_BUFFER = 1 << 16  # samples

_ENDING = 256  # samples: too many to come twice by chance
_LIVELY = 1 / 8  # share of them that must change; a flat or nearly flat stretch does come twice


class Repeats:
    def __init__(self, channels: int) -> None:
        self._pasts = [bytearray() for _ in range(channels)]

    def after(self, accel_g: Samples) -> Mask:
        """Which channels end this window with samples that they have sent before."""
        ending = accel_g[:, -min(_ENDING, accel_g.shape[1] // 2) :]
        repeated: Mask = np.count_nonzero(ending[:, 1:] != ending[:, :-1], axis=1) > _LIVELY * ending.shape[1]
        for channel, past in enumerate(self._pasts):
            past += accel_g[channel].data
            del past[: -(max(LONGEST_BUFFER, accel_g.shape[1]) + _ENDING) * accel_g.itemsize]
            repeated[channel] &= past.find(ending[channel].data, 0, -1) >= 0
        return repeated
