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
from kingpost.edge.features.kernel import kernel
from kingpost.edge.features.transforms import Transforms, tapered_transforms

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
        last = self.first_bin + self.bands * self.band_bins
        bins = tapered_transforms(accel_g, self.segment)[..., self.first_bin : last].swapaxes(0, 1)
        scaled = np.multiply(bins, np.float32(1 / (np.abs(bins).max() or 1)), order="C")
        return scaled.reshape(*bins.shape[:2], self.bands, -1)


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
    channels, bands, band_bins = vectors.shape
    along, power, rest = (
        np.zeros((channels, bands)),
        np.zeros((bands, band_bins), np.float32),
        np.zeros(bands),
    )
    _take_out(np.ascontiguousarray(transforms), np.ascontiguousarray(vectors), along, power, rest)
    energy = power.sum(axis=-1, dtype=np.float64) + 1e-30
    rest += 1e-12 * energy
    scale = 1 / np.sqrt(energy * rest)
    weighted = vectors.real.swapaxes(0, 1) * power[:, None]  # bands x channels x bins
    by_gain = weighted.sum(axis=-1)[..., None] * np.eye(channels)
    by_gain -= weighted @ (np.abs(vectors) ** 2).transpose(1, 2, 0)
    return Residuals(along * scale, energy / rest, by_gain.swapaxes(0, 1) * scale[:, None])


@kernel
def _take_out(
    transforms: Transforms, vectors: Transforms, along: Floats, power: Floats, rest: Floats
) -> None:
    """Summed over segments: what is left in step with the motion, the motion's power, and all left."""
    channels, bands, band_bins = vectors.shape
    motion = np.empty(band_bins, np.complex64)
    for values in transforms:
        for band in range(bands):
            motion[:] = 0
            for c in range(channels):
                for i in range(band_bins):
                    motion[i] += values[c, band, i] * vectors[c, band, i].conjugate()
            for i in range(band_bins):
                power[band, i] += motion[i].real ** 2 + motion[i].imag ** 2
            for c in range(channels):
                in_step = squares = np.float32(0)
                for i in range(band_bins):
                    left = values[c, band, i] - vectors[c, band, i] * motion[i]
                    in_step += left.real * motion[i].real + left.imag * motion[i].imag
                    squares += left.real**2 + left.imag**2
                along[c, band] += in_step
                rest[band] += squares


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
