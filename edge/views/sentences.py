"""What a state means, in words for the structure's owner."""

from dataclasses import dataclass

import numpy as np

from kingpost.edge.durations import duration
from kingpost.edge.state.clock import in_utc
from kingpost.edge.state.status import Status
from kingpost.edge.state.store import Row
from kingpost.edge.views.period import LATEST, Period

_PRESENT = {
    "normal": "The structure vibrates as it did when it was healthy.",
    "watch": "The structure vibrates differently than before, but not so as to call for an inspection.",
    "damage": "Have the structure inspected: its vibration has changed more than weather can explain.",
    "unknown": "The structure is not being watched: the monitor has no usable measurements.",
    "learning": "The structure is not being watched yet: the monitor is learning its healthy state.",
}
_WORTH_A_WORD = 0.1  # of a period


@dataclass(frozen=True)
class Headline:
    """What the owner is told first."""

    state: str
    seeing: bool = True
    set_aside: bool = False  # some sensor is

    @classmethod
    def of_status(cls, now: Status) -> "Headline":
        return cls(now.state, now.seeing, bool(now.set_aside))

    @classmethod
    def of_row(cls, row: Row) -> "Headline":
        return cls(row.state, row.score is not None, row.set_aside)


def present(now: Headline) -> str:
    sentence = _PRESENT.get(now.state, _PRESENT["unknown"])
    if now.state == "damage" and not now.seeing:
        return f"{sentence} The monitor has no usable measurements now."
    return sentence + " Some sensors are faulty, so it sees less." * (
        now.state != "unknown" and now.set_aside
    )


def of_period(period: Period, end: Headline) -> str:
    state, parts = end.state, [present(end)]
    if state in ("normal", "watch") and np.isfinite(period.score).sum() < LATEST:
        parts.insert(0, f"This is too short to judge by: the alarm looks at {LATEST} windows or more.")
    if period.flagged:
        at_s = period.flagged.stamp.time_s
        when = f"on {in_utc(at_s)[:16]} UTC" if period.dated else f"{duration(at_s)} into the recordings"
        if state != "damage":
            parts.append(f"A flag was up {when}, and has been cleared.")
        elif at_s > period.time_s[0]:
            parts.append(f"The flag was raised {when}.")
    if state == "damage" and period.suspect:
        parts.append(f"The change is strongest near {period.suspect}.")
    if state != "damage" and (blind := 1 - period.share("normal", "watch", "damage")) > _WORTH_A_WORD:
        parts.append(f"It was not watched for {blind:.0%} of this period.")
    return " ".join(parts)
