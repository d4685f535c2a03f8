"""Reasons, in an engineer's terms."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kingpost.edge.alarm import constants as k
from kingpost.edge.alarm.spec import AlarmSpec, Other
from kingpost.edge.alarm.state import AlarmState, Decision
from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.causes import Cause
from kingpost.edge.durations import duration

MODES_LOST = "most of the baseline's modes cannot be made out: check the sensors and their mounts"

_NAMED = 3  # modes or channels, at most
_CAUSES = {
    Other.PATTERN: Cause.VIBRATION_PATTERN,
    Other.VANISHED: Cause.MODE_VANISHED,
    Other.WORST: Cause.VIBRATION_PATTERN,
    Other.SHAPES: Cause.MODE_SHAPES,
    Other.ODDS: Cause.CLASSIFIER,
}


@dataclass(frozen=True, eq=False)
class Notes:
    """What a reason tells of a window, though the alarm has no use for it."""

    remarks: Sequence[str | None] = ()
    excess: Floats | None = None  # the network's error at each channel
    label: str | None = None  # a classifier's usual answer of late, unless that is `healthy`
    place: Callable[[], str | None] = lambda: None


def join(*parts: str | None) -> str:
    return "; ".join(filter(None, parts))


def finding(spec: AlarmSpec, state: AlarmState, decision: Decision, notes: Notes) -> tuple[Cause, str]:
    """What has changed, and where."""
    change, doubt = decision.change, None
    piece = int(change.sizes.argmax()) if change else None
    if piece is not None and piece < spec.modes:
        cause, words, doubt = Cause.FREQUENCY_SHIFT, _modes(spec, decision, 1), "not yet enough to flag"
    elif piece is not None:
        other = spec.others[piece - spec.modes]
        cause, words = _CAUSES[other], _other(spec, state, other, float(decision.fall[piece]), notes)
    elif decision.fallen:
        cause, words = Cause.FREQUENCY_SHIFT, _modes(spec, decision, 1)
        doubt = "weather that the baseline has not seen could explain it"
    elif decision.risen:
        cause, words = Cause.FREQUENCY_RISE, _modes(spec, decision, -1)
        doubt = "damage seldom stiffens, so look for frost, a seized bearing or a wrong thermometer"
    elif decision.high_score:
        cause, words = Cause.HIGH_SCORE, "the score stays high"
        doubt = "weather that the baseline has not seen, a new sensor or a new machine can do that"
    elif notes.label:
        cause, words = Cause.CLASSIFIER, ""
    else:
        return Cause.LIKE_BASELINE, "like the baseline" + ", but for this window" * (
            state.scores[-1] > k.WATCH_Z
        )
    return cause, join(notes.label, words, None if decision.alarming else doubt, notes.place())


def _modes(spec: AlarmSpec, decision: Decision, way: int) -> str:
    """Those that moved most that way, counted in their own scatter. A `way` of 1 is down."""
    labels, fall = spec.labels, decision.fall[: spec.modes]
    weight = way * fall / np.sqrt(np.einsum("tii->i", spec.wander)[: spec.modes])
    named = [j for j in np.argsort(-weight)[:_NAMED] if weight[j] >= min(weight.max(), weight.max() / _NAMED)]
    return ", ".join(
        f"mode {j + 1} {'down' if fall[j] > 0 else 'up'} {abs(100 * math.expm1(-fall[j] / 100)):.1f} % "
        f"to {labels.frequencies_hz[j] * math.exp(decision.shifts[j] / 100):.4g} Hz "
        + (f"({labels.columns[j]})" if labels.columns else f"(strongest at {labels.sensors[j]})")
        for j in sorted(named)
    )


def _other(spec: AlarmSpec, state: AlarmState, other: Other, size: float, notes: Notes) -> str:
    if other == Other.VANISHED:
        missed = state.missed[: spec.modes]
        gone = np.flatnonzero(missed >= min(missed.max(), k.PERSISTENCE // 2))
        named = " and ".join(f"mode {j + 1} ({spec.labels.frequencies_hz[j]:.4g} Hz)" for j in gone[:_NAMED])
        return f"{named} can no longer be found, though the sensors work"
    if other == Other.SHAPES:
        return (
            "the sensors move differently relative to one another, "
            "as after local damage, a moved load or a change of temperature"
        )
    if other == Other.ODDS:
        return "" if notes.label else "the classifier's odds of damage have risen"
    excess = np.empty(0) if notes.excess is None else notes.excess
    names = [spec.labels.channels[c] for c in np.argsort(-excess) if np.isfinite(excess[c])]
    most = f", most at {', '.join(names[:_NAMED])}" * bool(names)
    times = f"{math.exp(size):.1f} times its usual error"
    if other == Other.WORST and len(names) > 1:
        return f"the vibration pattern has changed at {names[0]} ({times}): check that sensor and its place"
    return f"the vibration pattern has changed ({times}){most}"


def not_followed(spec: AlarmSpec, state: AlarmState, drowned: Mask) -> str:
    missing = (state.missed[: spec.modes] >= k.PERSISTENCE) & ~drowned
    names = spec.labels.columns or [str(number) for number in range(1, spec.modes + 1)]
    absent = (
        "the latest rows leave it empty" if spec.labels.columns else "it cannot be made out near its place"
    )
    causes = {"a steady tone, such as a machine's, lies beside it": drowned, absent: missing}
    return join(
        *(
            f"mode {' and '.join(names[j] for j in np.flatnonzero(which))} not followed: {cause}"
            for cause, which in causes.items()
            if which.any()
        )
    )


def conditions(spec: AlarmSpec, celsius: float | None) -> str | None:
    if celsius is None:
        return "no temperature reading" if spec.seen_c else None
    if spec.seen_c is None or spec.seen_c[0] - k.THERMOMETER_C <= celsius <= spec.seen_c[1] + k.THERMOMETER_C:
        return f"at {celsius:.1f} C"
    return f"at {celsius:.1f} C, outside the baseline's {spec.seen_c[0]:.0f} to {spec.seen_c[1]:.0f} C"


def provisional(spec: AlarmSpec, state: AlarmState) -> str | None:
    if state.estimate.unthawed:
        return "provisional model (its baseline was frozen, so only a large drop shows until after the thaw)"
    return f"provisional model ({duration(spec.span_s)} of baseline)" if spec.provisional else None


def skipping(percent: float) -> str:
    return (
        f"a mode is low, but the source sends {percent:.2g} % too few samples and has no counter, "
        "so it may be skipping some; mend that, or inspect"
    )
