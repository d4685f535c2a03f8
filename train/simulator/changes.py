"""Changes of frequency, injected into any samples (samples x channels)."""

import numpy as np
from scipy.signal import resample

from kingpost.edge.arrays import Floats


def scale_band(x: Floats, rate_hz: float, low_hz: float, high_hz: float, factor: float) -> Floats:
    """Multiply the frequencies in one band by `factor`, by resampling that band alone."""
    hz = np.fft.rfftfreq(len(x), 1 / rate_hz)[:, None]
    band = np.fft.irfft(np.fft.rfft(x, axis=0) * ((hz > low_hz) & (hz < high_hz)), len(x), axis=0)
    stretched = resample(band, round(len(x) / factor), axis=0)
    return x - band + stretched[np.arange(len(x)) % len(stretched)]
