"""What is measured on each window. Training and the gateway both come through here."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kingpost.edge.arrays import Floats, Indices, Mask
from kingpost.edge.features.fractal import fractal_dimensions
from kingpost.edge.features.fractional import MEMORY, gl_derivative
from kingpost.edge.features.kernel import kernel
from kingpost.edge.features.levels import unit_rms
from kingpost.edge.features.multifractal import multifractal_features
from kingpost.edge.features.spectrum import band_means, log_spectrum, whiten, without_lines
from kingpost.edge.features.transforms import Transforms, cross_spectra, short_transforms

Family = Literal["fractal", "multifractal", "spectrum"]

_CROSS_BANDS = 12


@dataclass(frozen=True)
class FeatureSpec:
    rate_hz: float
    window: int  # samples, as are slot and segment
    slot: int  # for the fractal dimensions
    segment: int  # for the spectrum and MF-DFA
    first_bin: int
    last_bin: int  # exclusive
    families: tuple[Family, ...]  # the network's inputs, in order
    pooled: bool  # False: every slot is an input of its own, in g, as in the truss paper

    @property
    def window_s(self) -> float:
        return self.window / self.rate_hz

    @property
    def bin_hz(self) -> float:
        return self.rate_hz / self.segment


@dataclass(frozen=True, eq=False)
class Features:
    """Of one window, channels first; or of many, stacked on a leading axis."""

    fractal: Floats
    multifractal: Floats
    spectrum: Floats  # log power, steady tones removed
    tones: Mask  # the bins that held them
    cross: Floats


def extract(spec: FeatureSpec, accel_g: Floats) -> Features:
    """From channels x samples. A channel that is flat or not finite counts as silence."""
    x, rms_g, transforms = _prepared(spec, accel_g)
    spectrum, tones = log_spectrum(transforms, spec.last_bin, spec.window / spec.segment)
    if not spec.pooled:  # otherwise Box would read louder traffic as a change
        x *= rms_g[:, None]
    dimensions = fractal_dimensions(_pieces(x, spec.slot), spec.rate_hz)
    multifractal: Floats = np.empty((len(x), 0))
    if "multifractal" in spec.families:
        # The window's first samples are the derivative's history, so its edge makes no spike.
        derivative = gl_derivative(x, spec.rate_hz)[:, MEMORY:]
        pieces = max(1, round(derivative.shape[1] / max(spec.segment, 512)))
        multifractal = _pool(multifractal_features(_pieces(derivative, derivative.shape[1] // pieces)))
    fractal = _pool(dimensions) if spec.pooled else dimensions.reshape(len(x), -1)
    cross = cross_spectra(transforms, _cross_edges(spec.first_bin, spec.last_bin))
    return Features(fractal, multifractal, spectrum, tones, cross)


def window_spectrum(spec: FeatureSpec, accel_g: Floats) -> Floats:
    """As `extract` gives it, without the other features."""
    return log_spectrum(_prepared(spec, accel_g)[2], spec.last_bin, spec.window / spec.segment)[0]


def _prepared(spec: FeatureSpec, accel_g: Floats) -> tuple[Floats, Floats, Transforms]:
    """Each channel at unit RMS; its RMS; and its transforms, with the loudest channel at unit RMS."""
    x, rms_g = unit_rms(accel_g)
    transforms = short_transforms(x, spec.segment)
    transforms.view(np.float32)[:] *= (rms_g / (rms_g.max() or 1)).astype(np.float32)[:, None, None]
    return x, rms_g, transforms


@functools.lru_cache(maxsize=4)
def _cross_edges(first: int, last: int) -> Indices:
    return np.unique(np.geomspace(first + 1, last, _CROSS_BANDS + 1).round()).astype(np.int64)


def network_inputs(spec: FeatureSpec, features: Features, near_modes: Mask) -> list[Floats]:
    """One array for each family: (..., channels, features)."""

    def inputs(family: Family) -> Floats:
        if family == "spectrum":
            cleared = whiten(without_lines(features.spectrum, near_modes))
            return band_means(cleared, spec.first_bin, spec.last_bin)
        return features.fractal if family == "fractal" else features.multifractal

    return [inputs(family) for family in spec.families]


def _pieces(x: Floats, size: int) -> Floats:
    return x[:, : x.shape[1] // size * size].reshape(len(x), -1, size)


def _pool(values: Floats) -> Floats:
    """The mean over slots, leaving out any slot in which a coarse converter never moved."""
    out = np.empty((len(values), values.shape[2]))
    _finite_means(values, out)
    return out


@kernel
def _finite_means(values: Floats, out: Floats) -> None:
    for c in range(values.shape[0]):
        for feature in range(values.shape[2]):
            total = count = 0.0
            for value in values[c, :, feature]:
                if abs(value) < np.inf:
                    total, count = total + value, count + 1
            out[c, feature] = total / count
