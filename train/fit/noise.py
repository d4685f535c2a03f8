"""What the network makes of the baseline's own windows as they sink into sensor noise."""

from collections.abc import Callable

import numpy as np

from kingpost.edge.arrays import Floats
from kingpost.edge.model.fading import Fading
from kingpost.train.data.baseline import Baseline

_LEVELS = (0, 0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.8, 1.6)  # of a channel's RMS
_WINDOWS = 8


def fit_fading(
    baseline: Baseline, measure: Callable[[int, Floats], tuple[Floats, Floats]], seed: int
) -> Fading:
    """`measure` takes a window's number and samples, and gives each channel's contrast and excess error."""
    rng = np.random.default_rng(seed)
    found = []
    for index, samples in baseline.sampled(_WINDOWS):
        noise = samples.std(axis=1, keepdims=True) * rng.standard_normal(samples.shape)
        found.append([measure(index, samples + level * noise) for level in _LEVELS])
    contrast, excess = np.transpose(found, (2, 0, 3, 1))  # each windows x channels x levels
    changes, excesses = (
        np.maximum.accumulate(np.median(rise, axis=0), axis=-1).round(4)
        for rise in (np.log(contrast[..., :1] / contrast), excess - excess[..., :1])
    )
    return Fading(np.median(baseline.vitals.contrast, axis=0), changes, excesses)
