"""The gateway's state as a small file that other programs read, and that goes stale visibly."""

import dataclasses
import errno
import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from kingpost.edge.causes import Cause
from kingpost.edge.files import write_atomically
from kingpost.edge.state import clock
from kingpost.hw.errors import InputError

VERSION = 1  # fields are only ever added
NAME = "status.json"
HEARTBEAT_S = 5.0
STALE_S = 3 * HEARTBEAT_S
STATES = ("learning", "normal", "watch", "damage", "unknown")

_BLOCK = 4096


@dataclass(frozen=True)
class Status:
    state: str
    reason: str
    baseline_id: str
    provisional: bool
    score: float | None = None
    updated_s: float = 0.0  # Unix time
    version: int = VERSION
    name: str = ""
    release: str = ""
    seeing: bool = False  # the latest samples were usable; a latched `damage` does not tell
    running: bool = True
    acknowledged: bool = False
    silenced: bool = False
    testing: bool = False
    faults: dict[str, str] = field(default_factory=dict)  # of the disk and the outputs, by name
    frequencies_hz: list[float | None] = field(default_factory=list)
    temperature_c: float | None = None
    window_s: float | None = None
    event_id: int = 0  # the latest event that the gateway has acted on
    boot_id: str = ""
    booted_s: float = 0.0  # Unix time, by the same clock as `updated_s`
    cause: str | None = None  # a `Cause`; another release may state none, or one that this one does not know
    set_aside: list[str] = field(default_factory=list)  # sensors

    @property
    def sounding(self) -> bool:
        return self.testing or (self.state == "damage" and not self.silenced)

    @property
    def gist(self) -> tuple[object, ...]:
        """What must be told as soon as it changes."""
        return self.state, self.seeing, self.running, self.event_id, *self.remarks()

    @property
    def age_s(self) -> float:
        """On the gateway itself, a date that jumps can neither make it stale nor keep it fresh."""
        now = clock.now()
        if self.boot_id == now.boot_id:
            return now.uptime_s - (self.updated_s - self.booted_s)
        return abs(now.time_s - self.updated_s)

    def stamped(self) -> "Status":
        now = clock.now()
        return dataclasses.replace(self, updated_s=now.time_s, boot_id=now.boot_id, booted_s=now.booted_s)

    def silent(self, reason: str) -> "Status":
        """A gateway that has stopped reporting is blind, whatever it last said; only `damage` outlives it."""
        flagged = self.state == "damage"
        return dataclasses.replace(
            self,
            state="damage" if flagged else "unknown",
            reason=f"{self.reason}; {reason}" if flagged else reason,
            cause=Cause.STOPPED,
            score=None,
            frequencies_hz=[],
            seeing=False,
            running=False,
            silenced=False,
            testing=False,
        )

    def fresh(self) -> "Status":
        age_s = self.age_s
        return self if age_s <= STALE_S else self.silent(f"the gateway has not reported for {age_s:.0f} s")

    def remarks(self) -> list[str]:
        marks = {"TEST ALARM": self.testing, "silenced": self.silenced, "acknowledged": self.acknowledged}
        return [
            *(mark for mark, holds in marks.items() if holds),
            *(f"{part}: {fault}" for part, fault in self.faults.items()),
        ]

    @property
    def detail(self) -> str:
        return "; ".join([*self.remarks(), self.reason])

    def as_json(self) -> str:
        return json.dumps(vars(self))


def keep_in(memory: Path, folder: Path) -> None:
    """A heartbeat every few seconds would wear an SD card, so the file can be a link into memory."""
    staged = folder / f".{NAME}.link"
    if (folder / NAME).resolve() != (memory / NAME).resolve():
        staged.unlink(missing_ok=True)
        staged.symlink_to(memory / NAME)
        staged.replace(folder / NAME)


def write(folder: Path, status: Status) -> None:
    path, data = (folder / NAME).resolve(), status.as_json().encode()
    try:
        write_atomically(path, data, mode=0o644)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or len(data) > _BLOCK:
            raise
        with path.open("r+b", buffering=0) as file:  # one write into the block that it already has
            file.write(data.ljust(os.fstat(file.fileno()).st_size))


def read(folder: Path) -> Status | None:
    """As it was last written, so perhaps stale. None if there is none."""
    try:
        fields = json.loads((folder / NAME).read_bytes())
        return Status(
            **{known.name: fields[known.name] for known in dataclasses.fields(Status) if known.name in fields}
        )
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError) as error:
        raise InputError(f"{folder / NAME}: is damaged") from error
