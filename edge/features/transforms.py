"""Fourier transforms of tapered segments, and the cross-spectra between channels."""

import functools
from itertools import pairwise
from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from kingpost.edge.arrays import Floats, Indices
from kingpost.edge.features.kernel import as_rows, kernel

Transforms = NDArray[np.complexfloating[Any, Any]]  # channels x segments x bins

_TAPERED = 0.15


def short_transforms(x: Floats, segment: int) -> Transforms:
    """Hann segments, overlapping by three quarters so that every sample counts about equally."""
    return _transforms(x, segment, segment // 4, 1.0)


def whole_transform(x: Floats) -> Transforms:
    """One Hann segment as long as the window: (..., channels, bins)."""
    return _transforms(x, x.shape[-1], 1, 1.0)[..., 0, :]


def tapered_transforms(x: Floats, segment: int) -> Transforms:
    """Segments end to end, with only their ends tapered, so that nearly every sample counts in full."""
    return _transforms(x, segment, segment, _TAPERED)


def cross_spectra(transforms: Transforms, edges: Indices) -> Floats:
    """Co-spectral matrices (bands x channels x channels), with every segment weighted equally."""
    channels, segments, _ = transforms.shape
    bounds = 2 * segments * (edges - edges[0])
    bands = np.empty((channels, bounds[-1]), np.float32)
    _gather_bands(transforms.view(np.float32), 2 * edges, bands)  # real and imaginary in turn
    parts = (bands[:, low:high] for low, high in pairwise(bounds.tolist()))
    return np.array([part @ part.T for part in parts], np.float64)


def _transforms(x: Floats, segment: int, hop: int, tapered: float) -> Transforms:
    rows, leading = as_rows(x, segment, "a transform")
    pieces = np.empty((len(rows), 1 + (rows.shape[1] - segment) // hop, segment), np.float32)
    _cut(rows, hop, _tukey(segment, tapered), pieces)
    # The scale does not matter, but with its default one NumPy is several times slower on float32.
    return np.fft.rfft(pieces.reshape(*leading, *pieces.shape[1:]), norm="ortho")


@functools.lru_cache(maxsize=8)
def _tukey(segment: int, tapered: float) -> Floats:
    """Periodic. With all of it tapered, it is Hann's window."""
    from_end = 1 - np.abs(2 * np.arange(segment) / segment - 1)
    return (np.sin(np.pi / 2 * np.minimum(from_end / tapered, 1)) ** 2).astype(np.float32)


@kernel
def _cut(rows: Floats, hop: int, taper: Floats, out: Floats) -> None:
    """Each segment less its mean, and tapered."""
    for row in range(rows.shape[0]):
        for segment in range(out.shape[1]):
            x, y = rows[row, segment * hop :], out[row, segment]
            total = 0.0
            for i in range(y.size):
                total += x[i]
            mean = total / y.size
            for i in range(y.size):
                y[i] = np.float32(x[i] - mean) * taper[i]


@kernel
def _gather_bands(values: Floats, edges: Indices, out: Floats) -> None:
    """Band after band, each segment's values at one power across the channels."""
    channels, segments, _ = values.shape
    start = 0
    for band in range(edges.size - 1):
        low, size = edges[band], edges[band + 1] - edges[band]
        for segment in range(segments):
            power = np.float32(1e-30)
            for c in range(channels):
                for i in range(size):
                    power += values[c, segment, uint64(low + i)] ** 2
            gain = np.float32(1 / np.sqrt(np.float64(power) * segments))
            for c in range(channels):
                for i in range(size):
                    out[c, uint64(start + i)] = gain * values[c, segment, uint64(low + i)]
            start += size
