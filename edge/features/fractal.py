"""Six fractal dimensions of a waveform. docs/methods.md gives each formula."""

import functools
import math

import numba
import numpy as np
from numba import uint64
from numpy.typing import ArrayLike

from kingpost.edge.arrays import Floats
from kingpost.edge.features.kernel import as_rows, check_rate, helper, kernel

NAMES = ("Katz", "Higuchi", "Petrosian", "Sevcik", "Castiglioni", "Box")
KMAX = 10
SHORTEST = 2 * KMAX  # every Higuchi sub-series needs one step

_PERIOD = math.lcm(*range(1, KMAX + 1))
_LOG_K = np.log(np.arange(1, KMAX + 1))
# The least-squares slope of ln L(k) on ln(1/k) is this fixed weighting of the ln L(k).
_SLOPE = (_LOG_K.mean() - _LOG_K) / ((_LOG_K - _LOG_K.mean()) ** 2).sum()


def fractal_dimensions(x: ArrayLike, rate_hz: float) -> Floats:
    """Katz, Higuchi, Petrosian, Sevcik, Castiglioni and Box, as shape (..., 6).

    Only Box depends on the unit (g) and the rate. A constant or non-finite signal gives NaN.
    """
    check_rate(rate_hz)
    rows, leading = as_rows(x, SHORTEST, f"fractal_dimensions (Higuchi with kmax {KMAX})")
    out = np.empty((len(rows), len(NAMES)))
    _dimensions(rows, _higuchi_weights(rows.shape[1]), math.log(rate_hz), out)
    return out.reshape(*leading, len(NAMES))


@functools.lru_cache(maxsize=8)
def _higuchi_weights(samples: int) -> Floats:
    """The share of |x[i + k] - x[i]| in L(k), which turns k strided sums into one contiguous sum.

    It depends on i only through i mod k, so one period of the table serves any length.
    """
    k = np.arange(1, KMAX + 1)[:, None]
    steps = (samples - 1 - np.arange(min(samples, _PERIOD)) % k) // k
    return (samples - 1) / (steps * k**3.0)


@numba.njit(fastmath=True)
def _extremes(x: Floats) -> tuple[float, float]:
    """Full fast-math lets this vectorise; the caller has already turned non-finite signals away."""
    low = high = x[0]
    for i in range(x.size):
        low = x[i] if x[i] < low else low
        high = x[i] if x[i] > high else high
    return np.float64(low), np.float64(high)


@helper
def _higuchi(x: Floats, weights: Floats) -> float:
    dimension = 0.0
    for k in range(1, KMAX + 1):
        length = 0.0
        for start in range(0, x.size - k, _PERIOD):
            for i in range(min(_PERIOD, x.size - k - start)):
                length += weights[k - 1, i] * abs(x[uint64(start + i + k)] - x[uint64(start + i)])
        dimension += _SLOPE[k - 1] * math.log(length)
    return dimension


@kernel
def _dimensions(rows: Floats, weights: Floats, log_rate: float, out: Floats) -> None:
    n = rows.shape[1]
    log_n, log_steps, log_twice_steps = math.log(n), math.log(n - 1), math.log(2 * (n - 1))
    time_step_squared = 1.0 / (n - 1) ** 2
    for row in range(rows.shape[0]):
        x = rows[row]
        total = 0.0
        for i in range(n):
            total += x[i]
        low, high = _extremes(x) if abs(total) < np.inf else (0.0, 0.0)  # reassociation folds isfinite
        if low == high:
            out[row] = np.nan
            continue
        mean = total / np.float64(n)
        to_unit_height = 1 / (high - low)
        variation = unit_length = 0.0
        crossings = 0
        for i in range(n - 1):
            step = np.float64(x[i + 1]) - x[i]
            variation += abs(step)
            unit_length += math.sqrt((step * to_unit_height) ** 2 + time_step_squared)
            crossings += (x[i + 1] > mean) != (x[i] > mean)
        mean_step = variation / (n - 1)
        out[row, 0] = log_steps / math.log(max(high - x[0], x[0] - low) / mean_step)
        out[row, 1] = _higuchi(x, weights)
        out[row, 2] = log_n / (log_n + math.log(n / (n + 0.4 * crossings)))
        out[row, 3] = 1 + math.log(unit_length) / log_twice_steps
        out[row, 4] = log_steps / math.log((high - low) / mean_step)
        out[row, 5] = 1 + math.log(variation) / log_rate
