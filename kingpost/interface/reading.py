"""Recordings and tables of frequencies, from whatever the caller holds."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from kingpost.hw import units
from kingpost.hw.errors import CHANNELS, FREQUENCIES, RATE, UNIT, InputError
from kingpost.hw.recordings import Given, Recording, joined, open_recordings
from kingpost.hw.recordings.frequencies import Frequencies
from kingpost.interface.errors import naming_keywords

if TYPE_CHECKING:
    import pandas

AnyPath: TypeAlias = str | os.PathLike[str]
Input: TypeAlias = "AnyPath | Recording | Frequencies | NDArray[Any] | pandas.DataFrame"
Inputs: TypeAlias = "Input | Iterable[Input]"


class ReadOptions(TypedDict, total=False):
    """What a file or an array does not state itself. Nothing is guessed."""

    rate_hz: float | None
    unit: str | None  # "g", "mg" or "m/s2"; or "V" or "mV", with a sensitivity
    channels: str | Sequence[str] | None  # use only these; * stands for any text
    sensitivity_mv_per_g: float | Sequence[float] | None  # of channels in volts: for all, or for each
    counts_per_g: float | Sequence[float] | None  # likewise, of raw counts
    temperature_log: AnyPath | None  # a CSV file of dates and temperatures


@naming_keywords()
def read(path: AnyPath, **options: Unpack[ReadOptions]) -> Recording:
    """Open a file, a folder or a pattern such as "2027-*/*.csv". Its samples are read only when needed.

    The options are `rate_hz`, `unit`, `channels`, `sensitivity_mv_per_g`, `counts_per_g` and
    `temperature_log`. A file that needs one raises an InputError that names it. The files of a folder or
    a pattern are the result's `parts`, and are trained on and scored one by one.

        monday = kingpost.read("monday.npy", rate_hz=100, unit="g")
    """
    found = recordings(path, options)
    return found[0] if len(found) == 1 else joined(found)


@naming_keywords()
def read_frequencies(
    table: "AnyPath | pandas.DataFrame", *, channels: str | Sequence[str] | None = None
) -> Frequencies:
    """Read natural frequencies that another tool has tracked, from a CSV file or a pandas DataFrame.

    It needs dates, in a column named `time` or as the index, and a column for each mode such as `f1 [Hz]`.
    It may have one such as `temperature [degC]`. An empty cell is a mode that was not seen.
    `channels` picks among the columns.
    """
    chosen = _given({"channels": channels}).channels
    if isinstance(table, str | os.PathLike):
        from kingpost.hw.recordings.text import frequencies

        return frequencies.read(as_path(table), chosen)
    from kingpost.interface.frames import frequencies_of

    return frequencies_of(table, chosen)


def as_path(path: AnyPath) -> Path:
    return Path(path).expanduser() if os.fspath(path).startswith("~/") else Path(path)


def each(data: Inputs) -> list[Any]:
    single = isinstance(data, str | os.PathLike) or hasattr(data, "shape")
    return list(data) if isinstance(data, Iterable) and not single else [data]


def recordings(data: Inputs, options: ReadOptions) -> list[Recording]:
    """One for each file or array, in the order given."""
    given, log = _given(options), options.get("temperature_log")
    items = each(data)
    if items and all(isinstance(item, str | os.PathLike) for item in items):  # the log is then read once
        return open_recordings(list(map(as_path, items)), given, as_path(log) if log else None)
    found: list[Recording] = []
    for item in items:
        if isinstance(item, Recording):
            found += item.parts or [item]
        elif isinstance(item, str | os.PathLike):
            found += recordings(item, options)
        elif isinstance(item, Frequencies):
            raise InputError(f"{item.path}: is a table, which needs a model trained with ", FREQUENCIES)
        elif not hasattr(item, "shape"):
            raise InputError(f"give paths, recordings or NumPy arrays, not {type(item).__name__}")
        elif given.rate_hz is None or given.unit is None:
            raise InputError("an array states no rate or unit; give ", RATE, " and ", UNIT)
        elif log or given != Given(given.rate_hz, given.unit):
            raise InputError("an array takes only ", RATE, " and ", UNIT, "; see Recording.from_array")
        else:
            found.append(Recording.from_array(item, given.rate_hz, given.unit))
    if (log or given != Given()) and items and all(isinstance(item, Recording) for item in items):
        raise InputError("these recordings are open already; give their options to kingpost.read")
    return found


def tables(data: Inputs, options: ReadOptions) -> list[Frequencies]:
    """`channels` picks among the columns. No other option applies to a table."""
    given = _given(options)
    if options.get("temperature_log") or dataclasses.replace(given, channels=None) != Given():
        raise InputError("a table of frequencies takes no rate, unit or log; its temperatures are a column")
    found = []
    for item in each(data):
        if isinstance(item, Recording | np.ndarray):
            raise InputError("this model is for tables of frequencies, and cannot take samples")
        if isinstance(item, Frequencies) and given.channels:
            raise InputError(
                f"{item.path}: is read already; give ", CHANNELS, " to kingpost.read_frequencies"
            )
        found.append(
            item if isinstance(item, Frequencies) else read_frequencies(item, channels=given.channels)
        )
    return found


def _given(options: ReadOptions) -> Given:
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")

    def numbers(values: float | Sequence[float] | None) -> tuple[float, ...] | None:
        return None if values is None else tuple(np.ravel(values).astype(float).tolist())

    rate_hz, unit, names = options.get("rate_hz"), options.get("unit"), options.get("channels")
    plain = unit and units.recognise(unit)
    if unit is not None and plain not in units.G_PER_UNIT | units.MV_PER_UNIT:
        raise InputError(UNIT, f" takes {', '.join(units.G_PER_UNIT)}, V or mV, and not {unit!r}")
    return Given(
        None if rate_hz is None else float(rate_hz),
        plain,
        None if names is None else (names,) if isinstance(names, str) else tuple(names),
        numbers(options.get("sensitivity_mv_per_g")),
        numbers(options.get("counts_per_g")),
    )
