"""The latch, and the state that people are told. It never alters the alarm's evidence."""

from dataclasses import dataclass
from typing import Literal

from kingpost.edge.alarm import constants as k
from kingpost.edge.alarm import wording
from kingpost.edge.alarm.spec import AlarmSpec, Observation
from kingpost.edge.alarm.state import AlarmState, Decision
from kingpost.edge.causes import Cause
from kingpost.edge.sensors.faults import Fault, stuck_thermometer

State = Literal["normal", "watch", "damage", "unknown"]


@dataclass(frozen=True)
class Judgement:
    state: State
    cause: Cause
    reason: str
    alarming: bool = False  # the evidence is there now, whatever is latched
    onset: bool = False  # this window began an episode
    faults: tuple[Fault, ...] = ()  # of the thermometer; the reason has them already


class Latch:
    def __init__(self, spec: AlarmSpec) -> None:
        self._spec = spec
        self.flag: str | None = None  # the reason that raised it; a reset makes it None

    def blind(self, state: AlarmState, cause: Cause, reason: str) -> Judgement:
        """There is no usable window. The evidence is kept."""
        if self.flag:
            return Judgement("damage", cause, f"{self.flag}; now blind: {reason}", state.episode is not None)
        return Judgement("unknown", cause, reason)

    def judge(
        self, state: AlarmState, seen: Observation, decision: Decision, notes: wording.Notes
    ) -> Judgement:
        """`state` and `decision` are what the alarm made of `seen`."""
        spec, alarming = self._spec, decision.alarming
        cause, words = wording.finding(spec, state, decision, notes)
        missed = state.missed[: spec.modes]
        lost = spec.modes and (
            missed.min() ** 2 >= k.PERSISTENCE or 2 * sum(missed >= k.PERSISTENCE) > spec.modes
        )
        if lost and not decision.change:
            cause, words = Cause.MODES_LOST, wording.MODES_LOST
        faults = (stuck_thermometer(seen.temperature_c or 0),) if decision.stuck else ()
        weather = str(faults[0]) if faults else wording.conditions(spec, seen.temperature_c)
        usual = cause == Cause.LIKE_BASELINE
        reason = wording.join(
            words, weather, wording.provisional(spec, state) if usual else None, *notes.remarks
        )
        # After a reset, the flag returns with the first window that shows the change again.
        if decision.onset or (alarming and not self.flag and not state.recovery):
            self.flag = reason
            return Judgement("damage", cause, reason, True, decision.onset, faults)
        if self.flag:
            both = f"{'latched: ' * (not alarming)}{self.flag}; now {reason}"
            return Judgement("damage", cause if alarming else Cause.LATCHED, both, alarming, False, faults)
        told: State = "normal" if usual else "unknown" if cause == Cause.MODES_LOST else "watch"
        return Judgement(told, cause, reason, alarming, False, faults)
