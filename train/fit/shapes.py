"""Learning the healthy structure's shape at each frequency, and whether it is steady enough to judge by."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kingpost.edge.arrays import Floats, Indices
from kingpost.edge.features.spec import FeatureSpec
from kingpost.edge.model.shapes import Change, Grid, Shapes, change, residuals
from kingpost.train.data.baseline import Baseline
from kingpost.train.data.folds import time_folds

_BANDS, _LEAST_BAND_BINS, _LONGEST_SEGMENT = 16, 4, 8192
_BELOW_NYQUIST = 0.995  # closer to it, a tapered window mixes each frequency with its alias
_WINDOWS, _MOST_VALUES = 128, 1 << 24
_ITERATIONS = 12
# The shapes count in the score and the alarm only if held-out windows show this change this clearly.
_SMALL_CHANGE, _CLEAR = 0.01, 2.0


@dataclass(frozen=True, eq=False)
class Fitted:
    shapes: Shapes
    steady: bool
    rows: Indices  # of the baseline
    held_out: list[Change]  # one a row


def fit_shapes(spec: FeatureSpec, baseline: Baseline, seed: int) -> Fitted | None:
    """None for one channel, which has no shape."""
    channels = baseline.vitals.rms_g.shape[1]
    sampled = baseline.sampled(min(_WINDOWS, max(4, _MOST_VALUES // (channels * spec.window))))
    if channels < 2 or len(sampled) < 4:
        return None
    grid, rows = _grid(spec), np.array([index for index, _ in sampled])
    transforms = np.array([grid.transforms(samples) for _, samples in sampled])
    folds = time_folds(baseline.time_s[rows])
    vectors = {fold: _strongest(transforms[folds != fold]) for fold in set(folds.tolist())}
    found = [residuals(window, vectors[fold]) for window, fold in zip(transforms, folds, strict=True)]
    variance = np.mean([item.along**2 for item in found], axis=(0, 1)) + 1e-12
    exactness = np.median([item.clearness for item in found], axis=0) / variance
    shares = np.sqrt(exactness) / np.sqrt(exactness).sum()
    weights = np.sqrt(shares / variance / channels)
    held_out = [change(item, weights) for item in found]
    errors = np.array([item.log_error for item in held_out])

    rng = np.random.default_rng(seed)
    gains = 1 + _SMALL_CHANGE * rng.standard_normal((len(rows), channels, grid.bands, 1), np.float32)
    changed = [
        change(residuals(window * gain, vectors[fold]), weights).log_error
        for window, gain, fold in zip(transforms, gains, folds, strict=True)
    ]
    whole = _strongest(transforms)
    shapes = Shapes(
        grid,
        np.array([whole.real, whole.imag], np.float64).round(5),
        weights,
        _motion(transforms, exactness / exactness.sum()),
        np.mean([item.by_band @ item.by_band.T for item in held_out], axis=0),
        (float(errors.mean()), float(errors.std()) + 1e-3),
    )
    return Fitted(shapes, bool(np.median(changed - errors) > _CLEAR * errors.std()), rows, held_out)


def _grid(spec: FeatureSpec) -> Grid:
    segment = spec.window // -(-spec.window // _LONGEST_SEGMENT)
    first = round(spec.first_bin * segment / spec.segment) or 1
    last = int(min(spec.last_bin * segment / spec.segment, _BELOW_NYQUIST * segment / 2))
    bands = max(1, min(_BANDS, (last - first) // _LEAST_BAND_BINS))
    band_bins = max(1, (last - first) // bands)
    return Grid(segment, max(1, last - bands * band_bins), bands, band_bins)


def _strongest(transforms: NDArray[Any]) -> NDArray[Any]:
    """Each bin's leading singular vector, turned to be as real as it can be and to follow its neighbour."""
    _, _, channels, bands, band_bins = transforms.shape
    z = np.ascontiguousarray(transforms.reshape(-1, channels, bands * band_bins).T)  # bins x channels x rows
    conjugate = z.conj().swapaxes(1, 2)
    v = np.take_along_axis(z, np.linalg.norm(z, axis=1, keepdims=True).argmax(axis=2, keepdims=True), 2)
    for _ in range(_ITERATIONS):
        v = z @ (conjugate @ (v / (np.abs(v).max(axis=1, keepdims=True) + 1e-30)))
    v = v[..., 0].astype(np.complex128)
    v *= np.exp(-0.5j * np.angle((v * v).sum(axis=1, keepdims=True)))
    v[1:] *= np.cumprod(np.where((v[1:].real * v[:-1].real).sum(axis=1) < 0, -1, 1))[:, None]
    v /= np.linalg.norm(v, axis=1, keepdims=True) + 1e-300
    return v.T.reshape(channels, bands, band_bins).astype(np.complex64)


def _motion(transforms: NDArray[Any], shares: Floats) -> Floats:
    """The clearest bands count most, so that a loud drift or rumble does not take the covariance over."""
    z = (
        transforms.transpose(3, 2, 0, 1, 4)
        .reshape(len(shares), transforms.shape[2], -1)
        .astype(np.complex128)
    )
    covariances = (z @ z.conj().swapaxes(1, 2)).real
    return np.einsum("b,bcd->cd", shares / (np.einsum("bcc->b", covariances) + 1e-300), covariances)
