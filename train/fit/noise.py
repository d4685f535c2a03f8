"""What the network makes of the baseline's own windows as they sink into sensor noise."""

from collections.abc import Callable

import numpy as np

from kingpost.edge.arrays import Floats
from kingpost.edge.model.fading import Fading
from kingpost.hw.samples import Samples

_LEVELS = (0, 0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.8, 1.6)  # of a channel's RMS
_WINDOWS = 8


def fit_fading(
    raw: list[Samples | None],
    usual_contrast: Floats,
    measure: Callable[[int, Floats], tuple[Floats, Floats]],
    seed: int,
) -> Fading:
    """`measure` takes a window's number and samples, and gives each channel's contrast and excess error."""
    rng = np.random.default_rng(seed)
    kept = [(index, samples) for index, samples in enumerate(raw) if samples is not None]
    found = []
    for index, samples in kept[:: 1 + (len(kept) - 1) // _WINDOWS]:
        noise = samples.std(axis=1, keepdims=True) * rng.standard_normal(samples.shape)
        found.append([measure(index, samples + level * noise) for level in _LEVELS])
    contrast, excess = np.transpose(found, (2, 0, 3, 1))  # each windows x channels x levels
    changes, excesses = (
        np.maximum.accumulate(np.median(rise, axis=0), axis=-1).round(4)
        for rise in (np.log(contrast[..., :1] / contrast), excess - excess[..., :1])
    )
    return Fading(usual_contrast, changes, excesses)
