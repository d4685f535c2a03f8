"""The whitened log spectrum, cleared of machinery lines, and the cross-spectra between channels."""

import functools
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from kingpost.edge.arrays import Floats, Indices, Mask
from kingpost.edge.features.kernel import kernel

Transforms = NDArray[np.complexfloating[Any, Any]]  # channels x segments x bins

WHITENING_BINS = 41
BAND_WIDTH = 0.02  # of the frequency: a mode's width grows with its frequency too

_TAPERED = 0.15
_LINE_BINS = 15  # a line stands out from the median of this many bins...
_LINE_HEIGHT = 0.8  # ...by this much in log power
# ln(mean power) - mean(ln power) across segments: 0.58 for noise or a mode, and 0 for a steady tone.
_STEADY = 0.06
_CYCLES_TO_JUDGE_STEADINESS = 240  # in fewer, a lightly damped mode rings as steadily as a tone
_USUAL_SEGMENTS = 21  # in fewer, noise is often steady by chance, so a tone must be steadier


def short_transforms(x: Floats, segment: int, bins: int) -> Transforms:
    """Hann segments, overlapping by three quarters so that every sample counts about equally."""
    pieces = sliding_window_view(x.astype(np.float32), segment, axis=-1)[..., :: segment // 4, :]
    return _transform(pieces - pieces.mean(axis=-1, keepdims=True))[..., :bins]


def whole_transform(x: Floats) -> Transforms:
    """One Hann segment as long as the window: (..., channels, bins)."""
    return _transform(_centred(x))


def tapered_transform(x: Floats) -> Transforms:
    """The same, but only the window's ends are tapered, so that nearly every sample counts in full."""
    return _transform(_centred(x), _TAPERED)


def log_spectrum(transforms: Transforms, cycles_per_bin: float) -> tuple[Floats, Mask]:
    """The mean of log periodograms with steady tones cut out, and the bins where they were.

    Taking the logarithm first keeps one passing lorry from deciding the whole window.
    """
    power = transforms.real**2 + transforms.imag**2 + np.float32(1e-30)
    spectrum = np.log(power).mean(axis=-2, dtype=np.float64)
    floor = _running_median(spectrum)
    raised = spectrum - floor > _LINE_HEIGHT
    channel, centre = np.nonzero(raised[:, 1:-1])
    most_unsteady = _STEADY * min(1, power.shape[1] / _USUAL_SEGMENTS) ** 2
    # The strongest of three bins follows a tone that wanders a little.
    peak = np.maximum.reduce([power[channel, :, centre + offset] for offset in range(3)])
    steady = np.log(peak.mean(axis=-1)) - np.log(peak).mean(axis=-1) < most_unsteady
    steady &= spectrum[channel, centre + 1] - floor[channel, centre + 1] > 2 * _LINE_HEIGHT
    tones = np.zeros(spectrum.shape[1], bool)
    tones[centre[steady & ((centre + 1) * cycles_per_bin >= _CYCLES_TO_JUDGE_STEADINESS)] + 1] = True
    return np.where(widen(tones, 3) & (spectrum > floor), floor, spectrum), tones


def without_lines(spectrum: Floats, keep: Mask) -> Floats:
    """Narrow peaks levelled, except in the bins to keep. This catches lines too weak to look steady."""
    floor = _running_median(spectrum)
    return np.where(widen(spectrum - floor > _LINE_HEIGHT, 1) & ~keep, floor, spectrum)


def whiten(spectrum: Floats) -> Floats:
    """Less its moving average, which takes away the traffic's own level and colour."""
    half = min(WHITENING_BINS // 2, spectrum.shape[-1] - 1)
    mirrored = [spectrum[..., half::-1], spectrum, spectrum[..., : -half - 1 : -1]]
    sums = np.concatenate(mirrored, axis=-1).cumsum(axis=-1, dtype=np.float64)
    return spectrum - (sums[..., 2 * half + 1 :] - sums[..., : -2 * half - 1]) / (2 * half + 1)


def band_means(spectrum: Floats, first: int, last: int) -> Floats:
    """Means over overlapping triangular bands, 2 % of their frequency apart and at least one bin."""
    starts, rising = _triangles(first, last)
    part = spectrum[..., first:last]
    up, whole = (np.add.reduceat(values, starts, axis=-1) for values in (part * rising, part))
    up_weight, whole_weight = np.add.reduceat(rising, starts), np.diff(starts, append=last - first)
    return (up[..., :-1] + (whole - up)[..., 1:]) / (up_weight[:-1] + (whole_weight - up_weight)[1:])


def band_centres(first: int, last: int) -> Floats:
    return band_means(np.arange(float(last)), first, last)


def cross_spectra(transforms: Transforms, edges: Indices) -> Floats:
    """Co-spectral matrices (bands x channels x channels), with every segment weighted equally."""
    pairs = np.ascontiguousarray(transforms.swapaxes(0, 1)).view(np.float32)  # real and imaginary in turn
    parts = (pairs[..., 2 * low : 2 * high] for low, high in pairwise(edges))
    matrices = np.array([part @ part.swapaxes(-1, -2) for part in parts], np.float64)
    return (matrices / (np.einsum("bscc->bs", matrices)[..., None, None] + 1e-30)).mean(axis=1)


def widen(mask: Mask, bins: int) -> Mask:
    wide = mask.copy()
    for offset in range(1, bins + 1):
        wide[..., offset:] |= mask[..., :-offset]
        wide[..., :-offset] |= mask[..., offset:]
    return wide


def _centred(x: Floats) -> Floats:
    return (x - x.mean(axis=-1, keepdims=True, dtype=np.float64)).astype(np.float32)


def _transform(centred: Floats, tapered: float = 1.0) -> Transforms:
    # The scale does not matter, but with its default one NumPy is several times slower on float32.
    return np.fft.rfft(centred * _tukey(centred.shape[-1], tapered), norm="ortho")


@functools.lru_cache(maxsize=8)
def _tukey(segment: int, tapered: float) -> Floats:
    """Periodic. With all of it tapered, it is Hann's window."""
    from_end = 1 - np.abs(2 * np.arange(segment) / segment - 1)
    return (np.sin(np.pi / 2 * np.minimum(from_end / tapered, 1)) ** 2).astype(np.float32)


@functools.lru_cache(maxsize=4)
def _triangles(first: int, last: int) -> tuple[Indices, Floats]:
    """Where each stretch between band centres starts, and how far along its stretch each bin lies."""
    centres = [float(first)]
    while centres[-1] < last:
        centres.append(centres[-1] + max(1, BAND_WIDTH * centres[-1]))
    position = np.interp(np.arange(first, last), centres, np.arange(len(centres)))
    return np.flatnonzero(np.diff(np.floor(position), prepend=-1)), position % 1


def _running_median(spectrum: Floats) -> Floats:
    rows = np.ascontiguousarray(spectrum, np.float64).reshape(-1, spectrum.shape[-1])
    out = np.empty_like(rows)
    _medians(rows, out)
    return out.reshape(spectrum.shape)


@kernel
def _medians(rows: Floats, out: Floats) -> None:
    """Sorts all of a row's neighbourhoods at once, by compare-and-swap passes that vectorise."""
    bins = rows.shape[1]
    lanes = np.empty((_LINE_BINS, bins))
    for row in range(rows.shape[0]):
        for lane in range(_LINE_BINS):
            for i in range(bins):
                lanes[lane, i] = rows[row, min(max(i + lane - _LINE_BINS // 2, 0), bins - 1)]
        for top in range(_LINE_BINS - 1, _LINE_BINS // 2 - 1, -1):
            for lane in range(top):
                a, b = lanes[lane], lanes[lane + 1]
                for i in range(bins):
                    low, high = (a[i], b[i]) if a[i] < b[i] else (b[i], a[i])
                    a[i], b[i] = low, high
        out[row] = lanes[_LINE_BINS // 2]
