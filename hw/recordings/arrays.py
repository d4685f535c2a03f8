"""Samples that a program already holds, checked and turned into a block."""

import datetime
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kingpost.hw import units
from kingpost.hw.errors import InputError
from kingpost.hw.samples import Samples

Date = datetime.datetime | np.datetime64 | str | float


def as_rows(name: str, samples: ArrayLike) -> NDArray[Any]:
    """Samples x channels. A masked value becomes NaN."""
    try:
        values = np.asanyarray(samples)
    except ValueError as error:
        raise InputError(f"{name}: is not an array of samples x channels ({error})") from error
    if values.dtype.kind not in "fiu" or values.ndim not in (1, 2) or not values.size:
        raise InputError(
            f"{name}: holds {values.dtype} of shape {values.shape}, not samples x channels of numbers"
        )
    if np.ma.is_masked(values):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    return np.asarray(values).reshape(len(values), -1)


def g_per_unit(name: str, unit: str) -> float:
    if (factor := units.G_PER_UNIT.get(units.recognise(str(unit)) or "")) is None:
        raise InputError(f"{name}: {unit!r} is no unit of acceleration; use {', '.join(units.G_PER_UNIT)}")
    return factor


def unix_time_s(name: str, date: Date) -> float:
    """A date with no zone is in UTC, as in a file."""
    try:
        moment = datetime.datetime.fromisoformat(str(date)) if isinstance(date, str | np.datetime64) else date
        if isinstance(moment, datetime.datetime):
            return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
        if math.isfinite(moment) and datetime.datetime.fromtimestamp(float(moment), datetime.UTC):
            return float(moment)
    except (ValueError, TypeError, OverflowError, OSError):
        pass
    raise InputError(f"{name}: {date!r} is not a date such as '2027-03-01 14:00', or a Unix time in seconds")


def temperatures(name: str, temperature_c: ArrayLike, count: int) -> Samples:
    readings = np.asarray(temperature_c, np.float32)
    if readings.shape not in ((), (count,)):
        raise InputError(f"{name}: give one temperature, or one for each of its {count} samples")
    return np.broadcast_to(readings.copy(), count)
