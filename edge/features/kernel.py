"""How a kernel is compiled and cached, and the shape in which it takes signals."""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike

from kingpost.edge.arrays import Floats

# Enough to vectorise sums and fuse multiplies. Without `nnan` and `ninf`, NaN and infinity propagate.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "nogil": True,
}

# Numba's cache does not notice changes in other files, so a helper stays in its kernel's file.
helper = numba.njit(**_OPTIONS, forceinline=True)

_FLOATS = {np.dtype("d"), np.dtype("f")}
_dispatchers: list[Any] = []


def any_compiled() -> bool:
    """Whether this process had to compile a kernel that the next one will find in the cache."""
    return any(each.stats.cache_path and each.stats.cache_misses for each in _dispatchers)


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Compile on first use, with a disk cache whose loss or damage never stops the gateway."""
    try:
        compiled = numba.njit(**_OPTIONS, cache=True)(function)
    except RuntimeError:  # nowhere to write a cache, as on a read-only file system
        compiled = numba.njit(**_OPTIONS)(function)

    _dispatchers.append(compiled)

    @functools.wraps(function)
    def call(*args: Any) -> None:
        nonlocal compiled
        try:
            compiled(*args)
        except Exception:  # a torn cache file or a full disk fails in many ways; other errors come again
            with contextlib.suppress(Exception):
                compiled.recompile()  # empties the cache's index
                return compiled(*args)
            compiled = numba.njit(**_OPTIONS)(function)
            compiled(*args)

    return call


def as_signal(x: ArrayLike, shortest: int, needed_by: str) -> Floats:
    """Contiguous, and float32 or float64."""
    signal = np.asarray(x, order="C")
    if signal.dtype not in _FLOATS:
        if signal.dtype.kind not in "fiub":
            raise ValueError(f"{needed_by} needs real numbers, not {signal.dtype}")
        signal = signal.astype("f" if signal.dtype.char == "f" else "d")
    if not signal.ndim or signal.shape[-1] < shortest:
        samples = signal.shape[-1] if signal.ndim else 0
        raise ValueError(f"{needed_by} needs at least {shortest} samples on the last axis, got {samples}")
    return signal


def as_rows(x: ArrayLike, shortest: int, needed_by: str) -> tuple[Floats, tuple[int, ...]]:
    """The signals as contiguous rows, and the leading shape to give the result."""
    signal = as_signal(x, shortest, needed_by)
    return signal.reshape(-1, signal.shape[-1]), signal.shape[:-1]


def check_rate(rate_hz: float) -> None:
    if not 0 < rate_hz < math.inf:
        raise ValueError(f"rate_hz must be a positive number, got {rate_hz}")
