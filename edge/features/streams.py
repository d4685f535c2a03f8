"""What a classifier is shown of a window: one row a channel, in the sensors' physical order.

A row holds the GL derivative, its MF-DFA features, a 1 to say that it is there, and the spectral bands.
"""

from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Floats, Indices, Mask
from kingpost.edge.features.fractional import MEMORY, gl_derivative
from kingpost.edge.features.levels import unit_rms
from kingpost.edge.features.multifractal import NAMES, multifractal_features
from kingpost.edge.features.transforms import tapered_transforms

MAP_WIDTH = len(NAMES) + 1
# What each band holds: the log power of its two halves; its log ratio to the next channel's power; then
# the real and imaginary coherency with that channel and the one after. Each entry counts rows to its partner.
PARTNERS = (0, 0, 1, 1, 1, 2, 2)


@dataclass(frozen=True)
class StreamSpec:
    order: float  # of the derivative; 0 gives the signal itself
    samples: int  # of the derivative that the temporal stream takes
    bands: int  # 0: there is no spectral stream
    band_bins: int  # even
    rows: tuple[int, ...]  # the channels, sorted by position

    @property
    def width(self) -> int:
        return self.samples + MAP_WIDTH + self.bands * len(PARTNERS)

    def partners(self) -> Indices:
        """For each value, the other row that it depends on, or its own."""
        offsets = np.r_[np.zeros(self.samples + MAP_WIDTH, int), np.tile(PARTNERS, self.bands).astype(int)]
        return (np.arange(len(self.rows))[:, None] + offsets) % len(self.rows)


def streams(spec: StreamSpec, accel_g: Floats) -> Floats:
    """(..., channels, samples) gives (..., rows, width). Only the ratios depend on a gain."""
    x, rms_g = unit_rms(accel_g[..., spec.rows, :])
    derivative, _ = unit_rms(gl_derivative(x, 1.0, spec.order)[..., MEMORY:])
    parts = [derivative[..., : spec.samples], multifractal_features(derivative), np.ones((*x.shape[:-1], 1))]
    if spec.bands:
        parts.append(_bands(spec, x, rms_g).reshape(*x.shape[:-1], -1))
    return np.nan_to_num(np.concatenate(parts, axis=-1, dtype=np.float32), copy=False)


def there(present: Mask, partners: Indices) -> Mask:
    """The values that depend on no missing row. `present` is (..., rows)."""
    return present[..., None] & present[..., partners]


def blank(x: Floats, present: Mask, partners: Indices) -> Floats:
    """Of standardised rows, in which 0 is the healthy mean."""
    return x * there(present, partners)


def _bands(spec: StreamSpec, x: Floats, rms_g: Floats) -> Floats:
    """One transform of the whole window resolves more than overlapping segments would."""
    bins = tapered_transforms(x, x.shape[-1])[..., 0, 1 : 1 + spec.bands * spec.band_bins]
    bins = bins.reshape(*x.shape[:-1], spec.bands, spec.band_bins)
    halves = (bins.real**2 + bins.imag**2).reshape(*bins.shape[:-1], 2, -1).sum(axis=-1) + 1e-20
    log_halves, power = np.log(halves), halves.sum(axis=-1, keepdims=True)
    log_halves -= log_halves.mean(axis=(-2, -1), keepdims=True)
    log_power = np.log(power) + 2 * np.log(rms_g[..., None, None] + 1e-100)
    bins = bins / np.sqrt(power)
    coherency = [np.einsum("...k,...k->...", bins, np.roll(bins.conj(), -step, axis=-3)) for step in (1, 2)]
    ratio = log_power - np.roll(log_power, -1, axis=-3)
    return np.concatenate([log_halves, ratio, np.stack(coherency, axis=-1).view(np.float32)], axis=-1)
