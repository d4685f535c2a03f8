"""The Grünwald-Letnikov fractional derivative with finite memory."""

import functools
import math

import numpy as np
from numba import uint64
from numpy.typing import ArrayLike

from kingpost.edge.arrays import Floats
from kingpost.edge.features.kernel import as_rows, check_rate, kernel

ORDER = 1.3
MEMORY = 64

_TILE = 1024  # outputs worked on at once, so that every pass stays in the first-level cache
_TAPS = 16  # weights held in registers during one pass


def gl_derivative(x: ArrayLike, rate_hz: float, order: float = ORDER, memory: int = MEMORY) -> Floats:
    """y[i] = rate_hz**order * sum(w[k] * x[i - k] for k in 0..memory), with zeros before x."""
    rows, leading = as_rows(x, 0, "gl_derivative")
    weights = _weights(rate_hz, order, memory, rows.dtype)
    out = np.empty_like(rows)
    _filter(rows, weights, out)
    return out if len(leading) == 1 else out.reshape(*leading, rows.shape[1])


class GLStream:
    """`gl_derivative` of a signal that arrives in pieces: the joined outputs equal one call on the whole."""

    def __init__(self, rate_hz: float, order: float = ORDER, memory: int = MEMORY) -> None:
        self._settings = (rate_hz, order, memory)
        self._memory = memory
        self._history: Floats | None = None

    def __call__(self, x: ArrayLike) -> Floats:
        piece = np.asarray(x)
        joined = piece if self._history is None else np.concatenate([self._history, piece], axis=-1)
        derivative = gl_derivative(joined, *self._settings)
        samples = joined.shape[-1]
        self._history = joined[..., max(0, samples - self._memory) :].copy()
        return derivative[..., samples - piece.shape[-1] :]

    def reset(self) -> None:
        """Forget the history, as after a gap."""
        self._history = None


@functools.lru_cache(maxsize=32)
def _weights(rate_hz: float, order: float, memory: int, dtype: np.dtype[np.floating]) -> Floats:
    """Oldest first. The recurrence has none of the gamma form's poles at whole orders."""
    check_rate(rate_hz)
    if not math.isfinite(order):
        raise ValueError(f"order must be finite, got {order}")
    if memory < 0 or memory != int(memory):
        raise ValueError(f"memory must be a whole number of samples, got {memory}")
    weights = np.cumprod(np.r_[float(rate_hz) ** order, 1 - (order + 1) / np.arange(1, memory + 1)])
    return weights[::-1].astype(dtype)


@kernel
def _filter(rows: Floats, weights: Floats, out: Floats) -> None:
    # Unsigned indices spare Numba's test for negative ones, which would stop the loops vectorising.
    memory = weights.size - 1
    samples = rows.shape[1]
    padded = np.empty(memory + _TILE, rows.dtype)
    for row in range(rows.shape[0]):
        padded[:memory] = 0
        for start in range(0, samples, _TILE):
            count = min(_TILE, samples - start)
            x = rows[row, start : start + count]
            y = out[row, start : start + count]
            newest = weights[memory]
            for i in range(count):
                padded[uint64(memory + i)] = x[i]
                y[i] = newest * x[i]
            grouped = memory - memory % _TAPS
            for first in range(0, grouped, _TAPS):
                w = weights[first:]
                w0, w1, w2, w3, w4, w5, w6, w7 = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]
                w8, w9, wa, wb, wc, wd, we, wf = w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15]
                p = padded[first:]
                for i in range(count):
                    y[i] += (
                        (w0 * p[i] + w1 * p[i + 1] + w2 * p[i + 2] + w3 * p[i + 3])
                        + (w4 * p[i + 4] + w5 * p[i + 5] + w6 * p[i + 6] + w7 * p[i + 7])
                        + (w8 * p[i + 8] + w9 * p[i + 9] + wa * p[i + 10] + wb * p[i + 11])
                        + (wc * p[i + 12] + wd * p[i + 13] + we * p[i + 14] + wf * p[i + 15])
                    )
            for tap in range(grouped, memory):
                weight = weights[tap]
                for i in range(count):
                    y[i] += weight * padded[uint64(tap + i)]
            for i in range(memory):
                padded[i] = padded[uint64(count + i)]
