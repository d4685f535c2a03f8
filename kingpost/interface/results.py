"""Verdicts as the rows of a table, and as a summary for people."""

from collections import Counter
from typing import Any

from kingpost.edge.durations import duration
from kingpost.edge.state.clock import in_utc
from kingpost.edge.state.events import printable
from kingpost.edge.state.status import STATES
from kingpost.edge.verdict import Verdict


def row_of(verdict: Verdict) -> dict[str, Any]:
    """Its JSON fields, with a column for each mode in place of `frequencies_hz`."""
    row: dict[str, Any] = {}
    for name, value in verdict.fields().items():
        if name == "frequencies_hz":
            row |= {f"mode{number}_hz": hz for number, hz in enumerate(value, 1)}
        else:
            row[name] = value
    return row


def cells_of(verdict: Verdict) -> dict[str, Any]:
    """Its row, with each list joined into one cell."""
    row = row_of(verdict) | {"faults": [" ".join([*fault.channels, fault.kind]) for fault in verdict.faults]}
    return {name: "; ".join(value) if isinstance(value, list) else value for name, value in row.items()}


class Summary:
    """Of any number of verdicts, in constant memory."""

    def __init__(self, unit: str) -> None:
        """`unit` is what one verdict is given on: a window or a row."""
        self._unit = unit
        self._states: Counter[str] = Counter()
        self._set_aside: Counter[str] = Counter()
        self._episodes = 0
        self._flag: Verdict | None = None
        self._last: Verdict | None = None

    def add(self, verdict: Verdict) -> None:
        self._states[verdict.state] += 1
        self._set_aside.update(set(verdict.set_aside))
        self._episodes += verdict.onset
        self._flag = self._flag or (verdict if verdict.state == "damage" else None)
        self._last = verdict

    def lines(self) -> list[str]:
        if (last := self._last) is None:
            return []
        total = self._states.total()
        counts = ", ".join(f"{self._states[state]:,} {state}" for state in STATES if self._states[state])
        lines = [f"{total:,} {self._unit}{'s' * (total != 1)}: {counts}."]
        if self._set_aside:
            often = ", ".join(f"{name} in {count:,}" for name, count in sorted(self._set_aside.items()))
            lines.append(f"Set aside: {often} of them.")
        if flag := self._flag:
            when = (
                f"{duration(flag.end_s)} into {flag.file}"
                if flag.time_s is None
                else f"at {in_utc(flag.time_s)}"
            )
            more = f", the first of {self._episodes} episodes" * (self._episodes > 1)
            lines += [f"Damage was flagged {when}{more}: {flag.reason}.", "Have the structure inspected."]
        else:
            lines.append(f"No flag was raised. The last state is {last.state}: {last.reason}.")
        return list(map(printable, lines))
