"""A stretch of samples at another rate, with the whole band kept.

A resampler's own filter takes away the top tenth of the band, and a model that has a mode up there reads
the edge as damage. So libsoxr works at twice the rate wanted, and the last halving is one sharp cut.
"""

import functools

import numpy as np
import soxr

from kingpost.edge.arrays import Floats
from kingpost.edge.features.kernel import kernel
from kingpost.hw.samples import Samples

_MARGIN = 2048  # samples of the result, predicted beyond each end so that no filter meets an edge
_ORDER = 32
_CUT = 0.004  # of the band, at its top: as far as the margins' taper spreads a tone


def resample(accel_g: Samples, step: float, size: int) -> Samples:
    """`size` samples, `step` of the given ones apart. Time is the last axis; NaN spoils only its channel."""
    finite = np.isfinite(accel_g).all(axis=1, keepdims=True)
    x = np.where(finite, accel_g, 0).astype(np.float64)
    mean = x.mean(axis=1, keepdims=True)
    margin = round(_MARGIN * step)
    # Zeros between the samples mirror the spectrum, which fills what a slightly slow source has not got.
    spacing = 2 if step < 2 else 1
    extended = np.zeros((len(x), spacing * (x.shape[1] + 2 * margin)))
    spaced, x = extended[:, ::spacing], spacing * (x - mean)
    spaced[:, :margin] = _continued(x[:, ::-1], margin)[:, ::-1]
    spaced[:, margin:-margin] = x
    spaced[:, -margin:] = _continued(x, margin)
    doubled = soxr.resample(extended.T, spacing * step, 2).T
    length = _transform_length(size + 2 * _MARGIN + 2)
    spectrum = np.fft.rfft(doubled, 2 * length)[:, : int((1 - _CUT) * length / 2)]
    past_margin = margin / step / length
    spectrum *= np.exp(2j * np.pi * past_margin * np.arange(spectrum.shape[1]))
    result = np.fft.irfft(spectrum, length)[:, :size] / 2 + mean
    with np.errstate(over="ignore"):
        return np.where(finite, result, np.nan).astype(np.float32)


def _continued(x: Floats, margin: int) -> Floats:
    """What would follow, fading away."""
    out = np.zeros((len(x), margin))
    _continue(np.ascontiguousarray(x[:, -(margin // 2) :]), out)
    return out * _taper(margin)


def _transform_length(least: int) -> int:
    """Rounded up to a few times a power of two, for speed."""
    unit = 1 << least.bit_length() - 4
    return -(-least // unit) * unit


@functools.lru_cache(maxsize=4)
def _taper(margin: int) -> Floats:
    return np.cos(np.pi / 2 * np.sin(np.pi / 2 * np.arange(margin) / margin) ** 2) ** 2


@kernel
def _continue(rows: Floats, out: Floats) -> None:
    """Burg's predictor: it carries tones and resonances on, and never grows."""
    size, order = rows.shape[1], min(_ORDER, rows.shape[1] // 2)
    n = size - order
    ahead, behind, weight = np.empty(size), np.empty(size), np.empty(n)
    weights, series = np.empty(order), np.empty(order + out.shape[1])
    for i in range(n):
        weight[i] = ((i + 1.0) * (n - i)) ** 2  # or the ends would bias a tone's frequency
    for r in range(rows.shape[0]):
        for i in range(size):
            ahead[i] = behind[i] = rows[r, i]
        floor = 1e-300  # what float32's rounding leaves; fitting that would make the predictor unstable
        faint = 0.0
        for m in range(order):
            later, latest = ahead[m + 1 :], weights[order - m :]  # the oldest sample's weight comes first
            cross = power = 0.0
            for i in range(n):
                cross += weight[i] * later[i] * behind[i]
                power += weight[i] * (later[i] ** 2 + behind[i] ** 2)
            floor = max(floor, 1e-12 * power)
            reflection = weights[order - 1 - m] = 2 * cross / (power + floor)
            for i in range((m + 1) // 2):
                a, b = latest[i], latest[m - 1 - i]
                latest[i], latest[m - 1 - i] = a - reflection * b, b - reflection * a
            for i in range(later.size):
                later[i], behind[i] = later[i] - reflection * behind[i], behind[i] - reflection * later[i]
            series[m] = rows[r, n + m]
            faint += 1e-14 * series[m] ** 2
        for i in range(out.shape[1]):
            past, total, energy = series[i : i + order], 0.0, 0.0
            for k in range(order):
                total += weights[k] * past[k]
                energy += past[k] ** 2
            if energy <= faint:
                break
            series[i + order] = out[r, i] = total
