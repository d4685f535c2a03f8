"""What the triaxial sensors read when forces shake the truss."""

import functools

import numpy as np
from scipy.signal import fftconvolve

from kingpost.edge.arrays import Floats
from kingpost.hw.samples import Samples
from kingpost.train.simulator import truss

RATE_HZ = 200.0
DAMPING = 0.01
RMS_G = 0.05
NOISE_G = 0.001
STEP_G = 20 / 2**16 / 0.4  # 16 bits over 20 V, at 400 mV/g
MEMORY = 2048  # samples of force that a response still feels: e**-17 of the lowest mode's ringing

_LEAD = 256  # a band-limited impulse response begins a little before its impulse


def receptance(modes: truss.Modes, loaded_nodes: list[int], bays: tuple[int, ...]) -> Floats:
    """Impulse responses (nodes x channels x samples) from vertical force to acceleration."""
    hz = np.fft.rfftfreq(MEMORY, 1 / RATE_HZ)[:, None]
    each_mode = -(hz**2) / (modes.frequencies_hz**2 - hz**2 + 2j * DAMPING * modes.frequencies_hz * hz)
    participation = modes.shapes[loaded_nodes, 2][:, None] * np.concatenate(
        modes.shapes[truss.sensor_nodes(bays)]
    )
    return np.roll(np.fft.irfft(participation @ each_mode.T), _LEAD, axis=-1)


def acceleration_g(responses: Floats, forces: Floats) -> Floats:
    """Samples x channels. Forces are in units of the shaker's, and run `MEMORY - 1` samples longer."""
    return fftconvolve(forces[:, None], responses, "valid", axes=-1).sum(axis=0).T * _shaker_scale()


def digitise(accel_g: Floats, rng: np.random.Generator) -> Samples:
    return (np.rint((accel_g + rng.normal(0, NOISE_G, accel_g.shape)) / STEP_G) * STEP_G).astype(np.float32)


@functools.cache
def _shaker_scale() -> float:
    """White noise of unit variance moves the healthy truss's sensor by RMS_G, over its three axes."""
    return RMS_G / float(
        np.sqrt((receptance(truss.modes(), [truss.SHAKER_NODE], truss.SENSOR_BAYS) ** 2).sum() / 3)
    )
