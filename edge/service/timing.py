"""How much of this machine a model takes, from a bridge's bytes to verdicts."""

import time

import numpy as np

from kingpost.edge.model.detector import Detector
from kingpost.edge.monitor import Monitor
from kingpost.hw.samples import Block, Samples
from kingpost.hw.sources.sequencer import Sequencer
from kingpost.hw.wire.frame import FrameDecoder, encode, framed

_ENOUGH_S, _LEAST_WINDOWS = 2.0, 5


def seconds_a_window(detector: Detector, window_g: Samples, clock: float) -> float:
    """The median, on noise like the window. `clock` is the sensor's rate as a share of the model's."""
    manifest, rng = detector.manifest, np.random.default_rng(0)
    rate_hz = clock * manifest.features.rate_hz
    size = round(clock * manifest.features.window)
    monitor, decoder, sequencer = Monitor(detector), FrameDecoder(), Sequencer()
    monitor.begin(list(range(len(window_g))), lambda _: None)
    spent_s: list[float] = []
    while sum(spent_s) < _ENOUGH_S or len(spent_s) < _LEAST_WINDOWS:
        block = Block(_like(window_g, size, rng).T, rate_hz, len(spent_s) * size, replayed=True)
        sent = list(map(encode, framed(block, 0)))
        began_s = time.perf_counter()
        for data in sent:
            for part in sequencer.place(decoder.feed(data), 0):
                list(monitor.feed(part))
        spent_s.append(time.perf_counter() - began_s)
    return float(np.median(spent_s))


def _like(window_g: Samples, size: int, rng: np.random.Generator) -> Samples:
    """The same spectra with new phases, since a window that repeats is a hung logger's, and is not judged."""
    spectra = np.fft.rfft(window_g)
    spectra[:, 1:] *= np.exp(2j * np.pi * rng.random(spectra.shape[1] - 1))
    return np.fft.irfft(spectra, size).astype(np.float32)
