"""Splitting the baseline by time, so that every window is held out from one member of the ensemble."""

import math

import numpy as np

from kingpost.edge.arrays import Floats, Indices
from kingpost.edge.durations import DAY_S

FOLDS = 4

_LONGEST_BLOCK_S = 7 * DAY_S  # in a long baseline the folds take turns, so each has seen every season


def time_folds(time_s: Floats) -> Indices:
    turns = max(1, math.ceil((time_s[-1] - time_s[0]) / (FOLDS * _LONGEST_BLOCK_S)))
    blocks = FOLDS * min(turns, max(1, len(time_s) // (FOLDS * 7)))
    return np.arange(len(time_s)) * blocks // len(time_s) % FOLDS
