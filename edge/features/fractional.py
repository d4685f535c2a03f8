"""The Grünwald-Letnikov fractional derivative with finite memory."""

import functools
import math

import numpy as np
from numba import uint64
from numpy.typing import ArrayLike

from kingpost.edge.arrays import Floats
from kingpost.edge.features.kernel import as_signal, check_rate, kernel

ORDER = 1.3
MEMORY = 64

_TILE = 1024  # outputs worked on at once, so that every pass stays in the first-level cache
# A pass applies four weights that lie a vector apart, so that one load serves several outputs.
_APART = 4
_GROUP = 4 * _APART


def gl_derivative(x: ArrayLike, rate_hz: float, order: float = ORDER, memory: int = MEMORY) -> Floats:
    """y[i] = rate_hz**order * sum(w[k] * x[i - k] for k in 0..memory), with zeros before x."""
    signal = as_signal(x, 0, "gl_derivative")
    out = np.empty(signal.shape, signal.dtype)
    _filter(signal, _weights(rate_hz, order, memory, signal.dtype), out)
    return out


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
def _filter(signal: Floats, weights: Floats, out: Floats) -> None:
    # Unsigned indices spare Numba's test for negative ones, which would stop the loops vectorising.
    memory, samples = weights.size - 1, signal.shape[-1]
    inputs, outputs = signal.ravel(), out.ravel()
    padded = np.empty(memory + _TILE, signal.dtype)
    grouped, newest = memory - memory % _GROUP, weights[memory]
    for row in range(0, inputs.size, max(samples, 1)):
        padded[:memory] = 0
        for start in range(row, row + samples, _TILE):
            count = min(_TILE, row + samples - start)
            x, y = inputs[start : start + count], outputs[start : start + count]
            for i in range(count):
                padded[uint64(memory + i)] = x[i]
                y[i] = newest * x[i]
            for group in range(0, grouped, _GROUP):
                for tap in range(group, group + _APART):
                    w, p = weights[tap:], padded[tap:]
                    w0, w1, w2, w3 = w[0], w[_APART], w[2 * _APART], w[3 * _APART]
                    for i in range(count):
                        a, b, c, d = p[i], p[i + _APART], p[i + 2 * _APART], p[i + 3 * _APART]
                        y[i] = y[i] + w0 * a + w1 * b + w2 * c + w3 * d
            for tap in range(grouped, memory):
                weight = weights[tap]
                for i in range(count):
                    y[i] += weight * padded[uint64(tap + i)]
            for i in range(memory):
                padded[i] = padded[uint64(count + i)]
