"""How the sensors move relative to one another at each frequency, and where that has changed.

Under a steady source of shaking the shape at each frequency is known almost as well as the sensors' noise
allows, so it shows a loss of stiffness that is far too small to move a natural frequency.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.features.spectrum import Transforms, tapered_transform

# A change of gain is removed to first order only, which leaves up to this share of its error.
_LEFT_BY_GAIN = 0.1


@dataclass(frozen=True)
class Grid:
    segment: int  # samples
    first_bin: int
    bands: int
    band_bins: int

    def transforms(self, accel_g: Floats) -> Transforms:
        """Of channels x samples: segments x channels x bands x bins, the largest being 1."""
        channels, count = len(accel_g), accel_g.shape[1] // self.segment
        pieces = accel_g[:, : count * self.segment].reshape(channels, count, -1).swapaxes(0, 1)
        bins = tapered_transform(pieces)[..., self.first_bin : self.first_bin + self.bands * self.band_bins]
        return bins.reshape(count, channels, self.bands, -1) / np.float32(np.abs(bins).max() or 1)


@dataclass(frozen=True, eq=False)
class Shapes:
    grid: Grid
    vectors: Floats  # (real, imaginary) x channels x bands x bins: the strongest shape at each frequency
    weights: Floats  # of the bands: the more exactly a band's shape is known, the more it counts
    motion: Floats  # channels x channels: the covariance of the healthy vibration
    noise: Floats  # and of the healthy windows' `Change.by_band`, summed over the bands
    usual: tuple[float, float]  # mean and deviation of the healthy windows' `Change.log_error`

    def deviate(self, found: "Change") -> float:
        return (found.log_error - self.usual[0]) / self.usual[1]


@dataclass(frozen=True, eq=False)
class Change:
    by_band: Floats  # usable channels x bands
    log_error: float
    log_error_beyond_gains: float  # what no drift of the sensors' gains could have made


@dataclass(frozen=True, eq=False)
class Residuals:
    """What is left of a window once each frequency's usual shape is taken out."""

    along: Floats  # channels x bands: the part that keeps in step with the vibration, in units of the rest
    clearness: Floats  # for each band: the vibration's energy over the residual's
    by_gain: Floats  # channels x bands x channels: `along` for a unit change of each gain


def residuals(transforms: Transforms, vectors: NDArray[Any]) -> Residuals:
    """`vectors` has unit length across the channels."""
    motion = (transforms * vectors.conj()).sum(axis=1, keepdims=True)
    left = transforms - vectors * motion
    power = (motion.real**2 + motion.imag**2).sum(axis=(0, 1))
    energy = power.sum(axis=-1, dtype=np.float64) + 1e-30
    rest = (left.real**2 + left.imag**2).sum(axis=(0, 1, 3), dtype=np.float64) + 1e-12 * energy
    scale = 1 / np.sqrt(energy * rest)
    real = vectors.real.swapaxes(0, 1)  # bands x channels x bins
    weighted = real * power[:, None]
    by_gain = weighted.sum(axis=-1)[..., None] * np.eye(len(vectors))
    by_gain -= weighted @ (np.abs(vectors) ** 2).transpose(1, 2, 0)
    along = (left * motion.conj()).real.sum(axis=(0, 3)) * scale
    return Residuals(along, energy / rest, by_gain.swapaxes(0, 1) * scale[:, None])


def change(found: Residuals, weights: Floats) -> Change:
    by_band = found.along * weights
    by_gain = (found.by_gain * weights[:, None]).reshape(by_band.size, -1)
    normal = by_gain.T @ by_gain
    gains = np.linalg.solve(
        normal + (1e-9 * normal.trace() + 1e-30) * np.eye(len(normal)), by_band.ravel() @ by_gain
    )
    whole, beyond = float((by_band**2).sum()), float(((by_band.ravel() - by_gain @ gains) ** 2).sum())
    beyond = max(beyond - _LEFT_BY_GAIN * (whole - beyond), _LEFT_BY_GAIN * min(beyond, 1))
    return Change(by_band, math.log(whole + 1e-12), math.log(beyond + 1e-12))


class ShapeMeter:
    def __init__(self, shapes: Shapes) -> None:
        self.shapes = shapes
        self._all = (shapes.vectors[0] + 1j * shapes.vectors[1]).astype(np.complex64)
        self._usable, self._vectors = np.zeros(0, bool), self._all
        self.focus: Floats = np.empty((0, 0))  # for the channels last measured

    def measure(self, accel_g: Floats, usable: Mask) -> Change | None:
        """None if fewer than two channels are usable."""
        if usable.sum() < 2:
            return None
        if not np.array_equal(usable, self._usable):
            self._usable, part = usable.copy(), self._all[usable]
            self._vectors = part / (np.linalg.norm(part, axis=0) + np.float32(1e-12))
            self.focus = self._focus(usable)
        found = residuals(self.shapes.grid.transforms(accel_g[usable]), self._vectors)
        return change(found, self.shapes.weights)

    def _focus(self, usable: Mask) -> Floats:
        """Damage changes the shapes all along a structure, but mostly by mixing its healthy shapes anew.

        This matrix takes those out. What stays is the kink at the damage, in units of its healthy scatter.
        """
        live = np.ix_(usable, usable)
        powers, directions = np.linalg.eigh(self.shapes.motion[live])
        whitener = directions / np.sqrt(np.maximum(powers, 1e-7 * powers[-1])) @ directions.T
        scatter = np.einsum("cd,de,ce->c", whitener, self.shapes.noise[live], whitener)
        return whitener / np.sqrt(np.maximum(scatter, 1e-12))[:, None]
