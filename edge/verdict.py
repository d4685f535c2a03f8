"""What `score` and `run` say of each window."""

import dataclasses
import datetime
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from kingpost.edge.causes import Cause
from kingpost.edge.sensors.faults import Fault
from kingpost.edge.state.clock import in_utc
from kingpost.edge.state.events import printable

if TYPE_CHECKING:
    from kingpost.edge.alarm.latch import State
    from kingpost.edge.arrays import Floats
    from kingpost.edge.monitor import Remembered
    from kingpost.hw.samples import Block

FEATURES = (
    *("rms_g", "excess", "katz", "higuchi", "petrosian", "sevcik", "castiglioni", "box"),
    *("width", "alpha_0", "asymmetry", "left_width", "right_width"),
)
_PRINTED = (
    *("score", "state", "cause", "reason", "frequencies_hz", "rms_g", "peak_g", "temperature_c"),
    *("alarming", "onset", "location"),
)


@dataclass(frozen=True)
class Classified:
    label: str | None = None
    damage_index: float | None = None
    saliency: list[str] | None = None


@dataclass(frozen=True, eq=False)
class Verdict:
    """On one window, or on one row of a table of frequencies. docs/guide.md explains each field."""

    start_s: float
    end_s: float
    score: float | None
    state: "State | Literal['learning']"
    cause: Cause
    reason: str
    frequencies_hz: list[float | None] = dataclasses.field(default_factory=list)
    temperature_c: float | None = None
    alarming: bool = False
    onset: bool = False
    location: list[str] | None = None
    suspect: str | None = None  # the first of `location`, if it stands out from healthy scatter
    faults: tuple[Fault, ...] = ()
    rms_g: float | None = None
    peak_g: float | None = None
    time_s: float | None = None  # Unix time of the window's end, if it is known
    file: str | None = None
    classified: "Classified | None" = None  # None: the model has no classifier
    remembered: "Remembered | None" = None
    features: "Floats | None" = None  # channels x `FEATURES`
    samples: "Block | None" = None  # that it was given on, if their rate could be believed
    columns: Sequence[int] = ()  # the model's channels among those of `samples`

    @property
    def set_aside(self) -> list[str]:
        """The sensors that it was given without."""
        return [name for fault in self.faults if fault.set_aside for name in fault.channels]

    @property
    def time(self) -> str | None:
        """ISO 8601, in UTC. Every stamp has the same form, which some parsers need."""
        if self.time_s is None:
            return None
        date = datetime.datetime.fromtimestamp(round(self.time_s, 3), datetime.UTC)
        return date.isoformat(timespec="milliseconds")

    def fields(self) -> dict[str, Any]:
        """As `--json` prints them."""
        return {
            **({} if self.file is None else {"file": self.file}),
            "start_s": self.start_s,
            "end_s": self.end_s,
            "time": self.time,
            **{name: getattr(self, name) for name in _PRINTED},
            "cause": str(self.cause),
            "faults": [{"kind": str(fault.kind), "channels": list(fault.channels)} for fault in self.faults],
            **(vars(self.classified) if self.classified else {}),
        }

    def as_json(self) -> str:
        return json.dumps(self.fields(), allow_nan=False)

    def as_line(self) -> str:
        score = "-" if self.score is None else f"{self.score:.2f}"
        label = f"[{self.classified.label or '-'}]  " if self.classified else ""
        when = f"{self.start_s:9.1f} to {self.end_s:9.1f} s" if self.time_s is None else in_utc(self.time_s)
        return printable(f"{when}  score {score:>6}  {self.state:7}  {label}{self.reason}")


def rounded(value: float | None) -> float | None:
    """To six figures, which is all that a float32 sample holds. NaN becomes None."""
    return None if value is None or math.isnan(value) else float(f"{value:.6g}")
