"""A hung logger sends one buffer for ever. Each window of it can look healthy, so this needs a memory."""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from kingpost.edge.arrays import Mask
from kingpost.edge.features.kernel import helper, kernel
from kingpost.hw.samples import Samples

LONGEST_BUFFER = 1 << 16  # samples

# An ending too long to come twice by chance. A nearly flat stretch does, so it must hold enough changes too.
_SHORTEST_ENDING, _LONGEST_ENDING, _CHANGES = 256, 1024, 32
_SPARE = 1 << 14  # samples of room, so that the past is seldom moved
_STRETCH = 256  # places searched at once

Words = NDArray[np.uint32]  # samples, bit for bit


class Repeats:
    def __init__(self, channels: int) -> None:
        self._pasts, self._end = np.empty((channels, 0), np.uint32), 0

    def after(self, accel_g: Samples) -> Mask:
        """Which channels end this window with samples that they have sent before."""
        size = accel_g.shape[1]
        remembered = max(LONGEST_BUFFER, size) + _LONGEST_ENDING
        if self._end + size > self._pasts.shape[1]:
            kept = self._pasts[:, max(0, self._end + size - remembered) : self._end]
            self._pasts, self._end = np.empty((len(accel_g), remembered + _SPARE), np.uint32), kept.shape[1]
            self._pasts[:, : self._end] = kept
        self._pasts.view(np.float32)[:, self._end : self._end + size] = accel_g
        self._end += size
        repeated, shortest = np.empty(len(accel_g), bool), min(_SHORTEST_ENDING, size // 2)
        _find_repeats(self._pasts, max(0, self._end - remembered), self._end, shortest, repeated)
        return repeated


@helper
def _comes_earlier(past: Words, ending: Words, first: int, last: int) -> bool:
    """Only where both sides of the changes `first` and `last` match is the whole ending compared."""
    a, b, c, d = ending[first - 1], ending[first], ending[last - 1], ending[last]
    places = past.size - ending.size
    for start in range(0, places, _STRETCH):
        early, late, count = (
            past[start + first - 1 :],
            past[start + last - 1 :],
            min(_STRETCH, places - start),
        )
        hit = False
        for i in range(count):
            hit |= (early[i] == a) & (early[i + 1] == b)
        for i in range(count if hit else 0):
            if (early[i] == a) & (early[i + 1] == b) & (late[i] == c) & (late[i + 1] == d):
                k = 0
                while k < ending.size and past[uint64(start + i + k)] == ending[k]:
                    k += 1
                if k == ending.size:
                    return True
    return False


@kernel
def _find_repeats(pasts: Words, start: int, end: int, shortest: int, out: Mask) -> None:
    for c in range(pasts.shape[0]):
        past = pasts[c, start:end]
        changes = first = last = 0  # counted back from the end
        for back in range(1, min(_LONGEST_ENDING, past.size)):
            if changes < _CHANGES and past[-back] != past[-back - 1]:
                changes, first, last = changes + 1, back, last or back
        size = max(shortest, first + 1)
        out[c] = changes == _CHANGES and _comes_earlier(past, past[-size:], size - first, size - last)
