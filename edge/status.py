"""The gateway's state as a small file that other programs read, and that goes stale visibly."""

import dataclasses
import json
import time
from dataclasses import dataclass
from pathlib import Path

from kingpost.edge.files import write_atomically
from kingpost.hw.errors import InputError

VERSION = 1
HEARTBEAT_S = 5.0

_NAME = "status.json"
_STALE_S = 3 * HEARTBEAT_S


@dataclass(frozen=True)
class Status:
    state: str
    reason: str
    baseline_id: str
    provisional: bool
    score: float | None = None
    updated_s: float = 0.0  # Unix time
    version: int = VERSION


def write(folder: Path, status: Status) -> None:
    fields = dataclasses.asdict(dataclasses.replace(status, updated_s=time.time()))
    write_atomically(folder / _NAME, json.dumps(fields).encode())


def read(folder: Path) -> Status:
    """A gateway that has stopped writing is blind, whatever it last wrote; only `damage` outlives it."""
    path = folder / _NAME
    if not path.is_file():
        raise InputError(f"{folder}: no gateway has kept its state here")
    try:
        status = Status(**json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: is damaged, or was written by a later release") from error
    if (age_s := abs(time.time() - status.updated_s)) <= _STALE_S:
        return status
    silent = f"the gateway has not reported for {age_s:.0f} s"
    if status.state == "damage":
        return dataclasses.replace(status, reason=f"{status.reason}; {silent}", score=None)
    return dataclasses.replace(status, state="unknown", reason=silent, score=None)
