"""MATLAB files: version 7.3 through h5py, which streams, and earlier ones through SciPy."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import loadmat

from kingpost.hw.errors import CHANNELS, InputError
from kingpost.hw.recordings.columns import is_time, titled
from kingpost.hw.recordings.formats.traces import Trace, held, of_array, read_traces
from kingpost.hw.recordings.given import Given
from kingpost.hw.recordings.recording import Recording
from kingpost.hw.recordings.timebase import DAY_S, MATLAB_1970
from kingpost.hw.samples import numbered_channels

Variables = dict[str, Any]  # by dotted name: a list of texts, or an array of numbers

_RATE = r"fs|f_s|rate(_hz)?|sampl(e|ing)_?(rate|freq(uency)?)(_?hz)?"
_NAMES = r"labels|names|channels|channel_?names"
_SHORTEST = 16  # samples; a shorter array is a setting
_RAMP = 200
_CHUNKS_BYTES = 1 << 26  # kept inflated, since our blocks cut across the file's chunks


def read(path: Path, given: Given) -> Recording:
    def traces(found: Variables) -> list[Trace]:
        if "predat_a.tdata" in found:
            return _kw51(found)
        return _z24(found) if "labelshulp" in found else _any(path, found, given)

    @contextlib.contextmanager
    def streamed() -> Iterator[list[Trace]]:
        with h5py.File(path, rdcc_nbytes=_CHUNKS_BYTES) as file:
            yield traces(dict(_in_hdf5(file, "")))

    whole = held(lambda: traces(dict(_in_struct(loadmat(path, simplify_cells=True), ""))))
    return read_traces(path, given, "a MATLAB file", streamed if h5py.is_hdf5(path) else whole)


def _kw51(found: Variables) -> list[Trace]:
    days = float(np.ravel(found["predat_a.sdn"][:1])[0]) - MATLAB_1970
    rate_hz = _number(found["predat_a.fs"])
    traces = _columns(found["predat_a.tdata"], found["predat_a.labels"], ["m/s2"], rate_hz, DAY_S * days)
    if "tBD31A" in (labels := found.get("predat_env.labels", [])):
        readings = next(found[key] for key in ("predat_env.data", "predat_env.tdata") if key in found)
        deck = np.reshape(readings[:], (-1, len(labels)))[:, labels.index("tBD31A")]
        traces.append(Trace("tBD31A", "degC", len(deck), of_array(deck)))
    return traces


def _z24(found: Variables) -> list[Trace]:
    return _columns(found["data"], found["labelshulp"], ["g"], 100.0)


def _any(path: Path, found: Variables, given: Given) -> list[Trace]:
    """Each long array's columns are channels. Rate, unit and names come from variables named so."""

    def setting(pattern: str, text: bool) -> Any:
        named = [
            v for key, v in found.items() if re.fullmatch(pattern, key.rpartition(".")[2], re.IGNORECASE)
        ]
        named = [
            v for v in named if (isinstance(v, list) if text else not isinstance(v, list) and v.size == 1)
        ]
        values = {tuple(v) if text else _number(v) for v in named}
        return values.pop() if len(values) == 1 else None

    arrays = {key: v for key, v in found.items() if not isinstance(v, list) and max(v.shape) >= _SHORTEST}
    times = [
        key for key in arrays if is_time(titled(0, key.rpartition(".")[2])) and min(arrays[key].shape) == 1
    ]
    signals = [key for key in arrays if key not in times]
    if len(signals) > 1 and any(min(arrays[key].shape) > 1 for key in signals) and not given.channels:
        raise InputError(
            f"{path}: holds several arrays ({', '.join(signals)}); choose, as in ",
            CHANNELS,
            f" '{signals[0]}*'",
        )
    step_s, units = setting("dt", False), setting("units?", True) or [""]
    rate_hz = setting(_RATE, False) or (1 / step_s if step_s else None)
    traces = [trace for key in times[:1] for trace in _columns(arrays[key], ["time"], [""], None)]
    for key in signals:
        width, names = min(arrays[key].shape), setting(_NAMES, True)
        if len(signals) > 1 or len(names or ()) != width:
            own = (
                [f"{key}_{column}" for column in range(width)]
                if len(signals) > 1
                else numbered_channels(width)
            )
            names = [key] if width == 1 else own
        found_here = _columns(arrays[key], names, units if len(units) in (1, width) else [""], rate_hz)
        if (
            width > 1
            and (np.diff(found_here[0].table(0, min(found_here[0].length, _RAMP))[:, 0]) > 0).all()
            and found_here[0].length >= _RAMP
        ):
            # Vibration never only rises.
            found_here[0] = dataclasses.replace(found_here[0], name="time", unit="")
        traces += found_here
    return traces


def _columns(
    array: Any, names: Any, units: Any, rate_hz: float | None, started_s: float | None = None
) -> list[Trace]:
    array = array if array.shape[0] >= array.shape[1] else array.T
    if len(names) != array.shape[1]:
        raise ValueError(f"it has {len(names)} names for {array.shape[1]} channels")
    table = of_array(array)
    return [
        Trace(name, units[column % len(units)], array.shape[0], table, column, rate_hz, started_s)
        for column, name in enumerate(names)
    ]


def _number(array: Any) -> float:
    return float(np.ravel(array[:1])[0])


def _in_struct(struct: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in struct.items():
        if isinstance(value, dict):
            yield from _in_struct(value, f"{prefix}{key}.")
        elif not key.startswith("__") and not isinstance(value, list):
            array = np.asarray(value)
            if array.dtype.kind in "fiu" and array.ndim <= 2 and array.size:
                yield prefix + key, np.atleast_2d(array)
            elif array.dtype.kind in "UO" and all(isinstance(item, str) for item in array.flat):
                yield prefix + key, [item.strip() for item in array.flat]


class _Stored:
    """An array in an HDF5 file, which holds it transposed."""

    def __init__(self, stored: Any, turned: bool = True) -> None:
        self._stored, self._turned = stored, turned
        self.shape, self.size = stored.shape[:: -1 if turned else 1], stored.size

    @property
    def T(self) -> "_Stored":
        return _Stored(self._stored, not self._turned)

    def __getitem__(self, rows: slice) -> Any:
        return self._stored[:, rows].T if self._turned else self._stored[rows]


def _in_hdf5(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, item in group.items():
        kind = item.attrs.get("MATLAB_class")
        if key.startswith("#") or item.attrs.get("MATLAB_empty") or item.attrs.get("MATLAB_object_decode"):
            continue
        if isinstance(item, h5py.Group):
            yield from _in_hdf5(item, f"{prefix}{key}.") if kind == b"struct" else ()
        elif kind == b"char":
            yield prefix + key, _texts(item)
        elif kind == b"cell":
            cells = [group.file[reference] for reference in item[:].flat]
            if all(cell.attrs.get("MATLAB_class") == b"char" for cell in cells):
                yield prefix + key, ["".join(_texts(cell)) for cell in cells]
        elif item.dtype.kind in "fiu" and item.ndim == 2:
            yield prefix + key, _Stored(item)


def _texts(characters: Any) -> list[str]:
    if characters.attrs.get("MATLAB_empty"):
        return [""]
    return ["".join(map(chr, row)).strip("\0 ") for row in np.atleast_2d(characters[:].T)]
