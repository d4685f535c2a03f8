"""A machine that runs close to a mode pulls the tracked frequency towards itself.

The features' spectrum is too coarse to part the two. Over the whole window a steady tone fills one bin
and a mode several, and the tone seldom has the mode's shape across the sensors.
"""

import math

import numpy as np

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.features.kernel import kernel
from kingpost.edge.features.spec import FeatureSpec
from kingpost.edge.features.transforms import whole_transform
from kingpost.edge.model.modes import Mode
from kingpost.hw.samples import Samples

_GUARD, _FLANK = 3, 6  # bins each side: left out, since the Hann window spreads a tone; then compared with
_MIXES = 3
_LEAST_CYCLES = 50  # in a window; in fewer, a mode is as sharp as a tone
_REMEMBERED, _LEAST_SIGHTINGS = 9, 2  # windows


def sharpness(
    spec: FeatureSpec, modes: tuple[Mode, ...], accel_g: Samples, usable: Mask, shifts: Floats
) -> Floats:
    """Modes x 2: how far the sharpest bin near each mode stands above its flanks; 0 if that cannot be told.

    The first is from mixes of channels that may hold the mode's own peak: the strongest, and the strongest
    that is unlike the baseline's shape. The second is from weaker mixes, which should hold only noise.
    """
    found = np.zeros((len(modes), 2))
    transform, bands = whole_transform(accel_g[usable]), {}
    for j, (mode, shift) in enumerate(zip(modes, shifts.tolist(), strict=True)):
        if not math.isnan(shift) and mode.frequency_hz * spec.window_s >= _LEAST_CYCLES:
            centre = mode.frequency_hz * math.exp(shift / 100) * spec.window_s
            reach = mode.template.shape[1] / 2 * spec.window / spec.segment + _GUARD + _FLANK
            bands[j] = transform[:, max(1, round(centre - reach)) : round(centre + reach) + 1].astype(complex)
    if not bands:
        return found
    shapes = np.array([modes[j].shape for j in bands])[:, usable, None]
    unlike = np.eye(len(transform)) - shapes * shapes.mT / (shapes.mT @ shapes + 1e-9)
    powers = np.array([band @ band.conj().T for band in bands.values()])
    other, own = np.linalg.eigh([unlike @ powers @ unlike, powers])[1]
    mixes = np.concatenate([unlike @ other[..., -1:], own[..., : -_MIXES - 1 : -1]], axis=-1).conj().mT
    for (j, band), mix in zip(bands.items(), mixes, strict=True):
        _sharpest(np.abs(mix @ band), found[j])
    return found


class Sightings:
    """A tone, or a miswiring, is believed once it has shown twice, and until it has been gone for a while."""

    def __init__(self, count: int) -> None:
        self._recent = np.zeros((_REMEMBERED, count), bool)

    def after(self, seen: Mask) -> Mask:
        self._recent = np.vstack([self._recent[1:], seen])
        return self._recent.sum(axis=0) >= _LEAST_SIGHTINGS


@kernel
def _sharpest(amplitudes: Floats, out: Floats) -> None:
    """From mixes x bins. The first two mixes may hold the mode's own peak."""
    reach = _GUARD + _FLANK
    for mix in range(amplitudes.shape[0]):
        row, slot = amplitudes[mix], int(mix >= 2)
        for i in range(reach - 1, row.size - reach + 1):
            flanks = 1e-30
            for j in range(_GUARD, reach):
                flanks += row[i - j] + row[i + j]
            out[slot] = max(out[slot], (2 * _FLANK * row[i] / flanks) ** 2)
