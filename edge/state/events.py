"""What happened at a gateway, and what people did about it."""

from dataclasses import dataclass, field
from typing import Literal

from kingpost.edge.state import clock

Kind = Literal[
    "baseline", "damage", "ack", "reset", "relearn", "resume", "silence", "test",
    "start", "state", "clock", "storage",
]  # fmt: skip

ROUTINE: tuple[Kind, ...] = ("start", "state", "clock", "storage")  # the only ones that are ever pruned


@dataclass(frozen=True)
class Event:
    kind: Kind
    baseline_id: str
    reason: str
    name: str | None = None  # of the person
    lasts_s: float | None = None  # a silence or a test
    evidence: str | None = None  # an alarm's folder, within the state folder
    stamp: clock.Stamp = field(default_factory=clock.now)
    id: int | None = None  # rises with each event; None until it is stored
    state: str | None = None  # that a `state` event tells of

    @property
    def running(self) -> bool:
        return bool(self.lasts_s) and clock.still_running(self.stamp, self.lasts_s or 0)

    def fields(self) -> dict[str, object]:
        rest = {name: value for name, value in vars(self).items() if name not in ("stamp", "id")}
        return {"id": self.id, "time_s": self.stamp.time_s, **rest}

    def as_line(self) -> str:
        notes = "".join(f" ({note})" for note in (self.name, self.evidence) if note)
        return printable(f"{self.kind:8}  {self.reason}{notes}")


def printable(text: str) -> str:
    """So that nobody's text can add a line to a log, or drive a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
