"""What a gateway remembers across a restart: the alarm's whole state now and then, and each window since.

The state is too large to write to a card every minute. The alarm's step is pure, so the windows that came
after the saved state bring it up to date exactly.
"""

import base64
import json
import math
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import numpy as np

from kingpost.edge.alarm.spec import Observation
from kingpost.edge.alarm.state import AlarmState
from kingpost.edge.monitor import Remembered
from kingpost.edge.observer import network_errors

VERSION = 1

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Entry:
    serial: int
    window: Remembered
    date_s: float | None  # by the machine's clock, trusted or not
    boot_id: str | None
    version: int = VERSION


@dataclass(frozen=True, eq=False)
class Checkpoint:
    model_id: str
    serial: int  # of the last window in it
    state: AlarmState
    version: int = VERSION


def encode(value: Entry | Checkpoint) -> str:
    return msgspec.json.encode(value, enc_hook=_packed).decode()


def checkpoint_of(text: str) -> Checkpoint:
    return _decode(text, Checkpoint)


def entry_of(text: str, number: int) -> Entry:
    """`number` counts the stored rows from 1. Those of a version 2 store have no serial of their own."""
    if "version" in (old := json.loads(text)):
        return _decode(text, Entry)
    shifts, excess, doubts = (np.array(old[name], float) for name in ("shifts", "excess", "doubts"))
    seen = Observation(old["age_s"], shifts, old["temperature_c"], None, 0, doubts, network_errors(excess))
    unmarked = np.zeros(len(shifts), bool), np.zeros(len(excess), bool)
    return Entry(number, Remembered(seen, shifts, *unmarked, None, None), old["date_s"], old.get("boot_id"))


def _decode(text: str, kind: type[T]) -> T:
    return msgspec.json.decode(text, type=kind, dec_hook=_unpacked)


def _packed(array: Any) -> Any:
    return [array.dtype.str, array.shape, array.tobytes()] if isinstance(array, np.ndarray) else array.item()


def _unpacked(_: type, packed: Any) -> Any:
    kind, shape, data = packed
    return np.frombuffer(base64.b64decode(data), kind, math.prod(shape)).reshape(shape).copy()
