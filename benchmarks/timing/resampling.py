"""A window brought to 100 Hz. The peers keep less of the band, and meet an edge at each end."""

import numpy as np
import soxr
from scipy.signal import resample_poly

from kingpost.edge.resampling import resample
from timing.race import race

CASES = (  # channels, samples wanted, and the ratio of the rates
    (1, 256, 10_000, 10_187),
    (3, 6000, 10_000, 10_187),
    (16, 6000, 10_000, 10_187),
    (16, 6000, 2, 5),
    (8, 6000, 1, 64),
    (64, 100_000, 1, 2),
)


def case(x, size, up, down):
    return lambda: resample(x, down / up, size), {
        "resample_poly": lambda: resample_poly(x, up, down, axis=1),
        "soxr": lambda: soxr.resample(x.T, down, up),
    }


def run(_):
    for channels, size, up, down in CASES:
        x = np.random.default_rng(0).standard_normal((channels, round(size * down / up)), np.float32)
        race(f"({channels}, {size}) from {100 * down / up:g} Hz", *case(x, size, up, down))
