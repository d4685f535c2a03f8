"""Universal File Format, data set 58 and 58b, through pyuff. It reads a file whole."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from kingpost.hw.errors import InputError
from kingpost.hw.recordings.formats.traces import Trace, held, of_array, read_traces
from kingpost.hw.recordings.given import Given
from kingpost.hw.recordings.recording import Recording

_FUNCTION, _TIME_RESPONSE, _GENERAL = 58, 1, 0
_UNKNOWN, _ANY, _ACCELERATION, _TIME = 0, 1, 12, 17  # of an axis
_DIRECTIONS = {1: "+X", 2: "+Y", 3: "+Z", -1: "-X", -2: "-Y", -3: "-Z"}


def read(path: Path, given: Given) -> Recording:
    def load() -> list[Trace]:
        file = pyuff.UFF(str(path))
        sets = [file.read_sets(int(n)) for n in np.flatnonzero(np.equal(file.get_set_types(), _FUNCTION))]
        if not sets:
            raise InputError(f"{path}: holds no data set 58")
        if not (histories := list(filter(_is_history, sets))):
            raise InputError(f"{path}: holds a spectrum or the like ({sets[0]['id1']}), and no time history")
        return _traces(path, histories)

    return read_traces(path, given, "a universal file", held(load))


def _is_history(found: dict[str, Any]) -> bool:
    general = found["func_type"] == _GENERAL and found["abscissa_spec_data_type"] == _TIME
    return (found["func_type"] == _TIME_RESPONSE or general) and not np.iscomplexobj(found["data"])


def _traces(path: Path, sets: list[dict[str, Any]]) -> list[Trace]:
    names = [
        next((s[key] for key in ("rsp_ent_name", "id1") if s[key] not in ("", "NONE")), "") for s in sets
    ]
    places = [
        f"{name} {s['rsp_node']}{_DIRECTIONS.get(s['rsp_dir'], '')}"
        for name, s in zip(names, sets, strict=True)
    ]
    if max(Counter(names).values()) > 1 or not all(names):
        names = [place.strip() for place in places] if len(set(places)) == len(sets) else [""] * len(sets)
    traces = []
    for name, found in zip(names, sets, strict=True):
        if len(found["data"]) < found["num_pts"]:
            raise InputError(f"{path}: is cut short in {name or 'a channel'}")
        unit = found["ordinate_axis_units_lab"]
        if unit in ("", "NONE") and found["ordinate_spec_data_type"] not in (_UNKNOWN, _ANY, _ACCELERATION):
            unit = f"quantity {found['ordinate_spec_data_type']}"
        even = found["abscissa_spacing"] and found["abscissa_inc"] > 0
        rate_hz = _rate_hz(found["abscissa_inc"]) if even else None
        traces.append(Trace(name, unit, found["num_pts"], of_array(found["data"]), rate_hz=rate_hz))
    if uneven := [found for found in sets if not found["abscissa_spacing"]]:
        traces.append(Trace("time", "s", uneven[0]["num_pts"], of_array(uneven[0]["x"])))
    return traces


def _rate_hz(step_s: float) -> float:
    """The step has six digits, so 1.52588e-05 s stands for 65,536 Hz."""
    return round(1 / step_s) if abs(round(1 / step_s) * step_s - 1) < 5e-6 else 1 / step_s
