"""A simulated structure with five modes, at any number of channels, and its model."""

import functools

import numpy as np
from scipy.signal import lfilter

from timing.process import timed

RATE_HZ = 100
MODES_HZ = np.array([2.3, 5.1, 8.7, 13.4, 19.0])
GIVEN = ("--rate", RATE_HZ, "--unit", "g")


def samples(channels, seconds, seed=0):
    rng, size = np.random.default_rng(seed), round(seconds * RATE_HZ)
    shapes = np.sin(np.pi * np.outer(np.arange(1, 6), (np.arange(channels) + 0.6) / (channels + 0.7)))
    poles = np.exp(2 * np.pi * MODES_HZ / RATE_HZ * (1j - 0.015))
    modal = [lfilter([1, 0, -1], np.poly([p, p.conj()]).real, rng.normal(0, 1e-4, size)) for p in poles]
    return (np.transpose(modal) @ shapes + rng.normal(0, 1e-4, (size, channels))).astype("<f4")


@functools.cache
def saved(scratch, channels, hours, seed=1):
    path, shape = scratch / f"{channels}-{hours}-{seed}.npy", (round(hours * 3600 * RATE_HZ), channels)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
        for hour in range(int(np.ceil(hours))):
            samples(channels, 3600 * min(1, hours - hour), (seed, hour)).tofile(file)
    return path


@functools.cache
def model(scratch, channels, window_s=60):
    """With its kernels compiled."""
    path, baseline = scratch / f"{channels}-{window_s}.kpm", saved(scratch, channels, 1, seed=0)
    timed("train", baseline, "-o", path, "--window", window_s, *GIVEN)
    timed("self-test", "--model", path, "--source", "serial:none", "--state", scratch)
    return path
