"""What it means when modes are missing from a window: a blind sensor, a changed structure, or nothing.

Contrast is how far a spectrum is from featureless, here as a share of the baseline's usual.
"""

import functools

import numpy as np

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.features.spec import FeatureSpec, window_spectrum
from kingpost.edge.features.spectrum import without_lines
from kingpost.edge.model.modes import Mode
from kingpost.edge.sensors.quality import contrast as contrast_of

_STEADY = 0.75  # of the baseline's windows showed a mode whose absence means something
_FADED, _AS_USUAL = 0.75, 0.9  # contrasts
_LIKE_NOISE = 1.25  # times the contrast of noise
_TONE_REACH = 0.15  # of a mode's frequency: a tone this near may hide it
_NOISE_WINDOWS = 8


class Presence:
    def __init__(self, spec: FeatureSpec, modes: tuple[Mode, ...], faint: Mask) -> None:
        self._spec = spec
        self._modes_hz = np.array([mode.frequency_hz for mode in modes])
        self._steady = ~faint & (np.array([mode.visibility for mode in modes]) >= _STEADY)

    def only_noise(self, shifts: Floats, spectrum: Floats, contrast: float) -> bool:
        """As from a cut cable, with or without hum: most modes are gone, and no other resonance has come."""
        seen = np.isfinite(shifts)
        if seen.any() and seen[self._steady].sum() >= _STEADY * self._steady.sum():
            return False
        if contrast < _FADED and not seen.any() and (self._steady.any() or not seen.size):
            return True
        return bool(seen.size) and self._broad(spectrum) < _LIKE_NOISE * self._of_noise

    def vanished(self, shifts: Floats, tones: Mask, contrast: float, sound: bool) -> float:
        """1 if a steady mode has gone, and 0 if none has. NaN if something else could have hidden it.

        A mode that has moved out of reach leaves the contrast as it was, and one left unshaken lowers it.
        `sound`: no channel has any fault.
        """
        gone = self._steady & np.isnan(shifts)
        if not gone.any():
            return 0.0 if self._steady.any() else np.nan
        apart = np.flatnonzero(tones) * self._spec.bin_hz / self._modes_hz[gone, None] - 1
        hidden = (np.abs(apart) < _TONE_REACH).any(axis=1).all()
        return 1.0 if sound and contrast > _AS_USUAL and not hidden else np.nan

    @functools.cached_property
    def _of_noise(self) -> float:
        noise = np.random.default_rng(0).standard_normal((_NOISE_WINDOWS, self._spec.window), np.float32)
        return self._broad(window_spectrum(self._spec, noise))

    def _broad(self, spectrum: Floats) -> float:
        """The median channel's contrast with every narrow line levelled."""
        levelled = without_lines(spectrum, np.zeros(spectrum.shape[1], bool))
        return float(np.median(contrast_of(self._spec, levelled)))
