"""Samples skipped with no counter look like a slow clock, and correcting for that lowers the modes.

How far depends on each skip's length beside the mode's period: from not at all to more than the correction.
"""

from collections import deque

import numpy as np

from kingpost.edge.alarm.constants import PERSISTENCE
from kingpost.edge.arrays import Floats

_LEAST_PERCENT = 0.2
_LEAST_SHARE, _MOST_SHARE = 0.1, 1.75  # of the shortfall


class Shortfall:
    def __init__(self) -> None:
        self._recent: deque[Floats] = deque(maxlen=PERSISTENCE)

    def explains(self, shifts: Floats, percent: float) -> bool:
        """Whether skipping could have lowered the modes this far, given how far the count falls short."""
        self._recent.append(shifts)
        if percent < _LEAST_PERCENT:
            return False
        return bool(
            _LEAST_SHARE
            < -np.median(np.nan_to_num(self._recent), axis=0).min(initial=0) / percent
            < _MOST_SHARE
        )
