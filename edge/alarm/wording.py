"""Reasons, in an engineer's terms."""

import math

import numpy as np

from kingpost.edge.alarm.drift import DAY_S, HOUR_S, YEAR_S
from kingpost.edge.alarm.spec import OUTSIDE_C, AlarmSpec
from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.sensors.faults import stuck_thermometer

ASK_FOR_BASELINE = (
    "weather that the baseline has not seen could explain it: lengthen the baseline (train --extend)"
)
MODES_LOST = "none of the baseline's modes can be made out: check the sensors and their mounts"
UNLIKE = "unlike any state I know"
WAITING = "not yet enough to flag"

_MODES_NAMED = 3


def join(*parts: str | None) -> str:
    return "; ".join(filter(None, parts))


def duration(seconds: float) -> str:
    for unit, size in (("years", YEAR_S), ("days", DAY_S), ("h", HOUR_S), ("min", 60.0)):
        if seconds >= 2 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def modes(spec: AlarmSpec, moved: Floats, shifts: Floats) -> str:
    """The modes that moved most, counted in their own scatter."""
    moved = np.nan_to_num(moved)
    weight = np.abs(moved) / np.sqrt(np.diag(spec.weather.plain.covariance(9)))
    named = [j for j in np.argsort(-weight)[:_MODES_NAMED] if weight[j] >= weight.max() / 3]
    return ", ".join(
        f"mode {j + 1} {'up' if moved[j] > 0 else 'down'} {abs(100 * math.expm1(moved[j] / 100)):.1f} % "
        f"to {spec.labels.frequencies_hz[j] * math.exp(shifts[j] / 100):.4g} Hz "
        + (
            f"({spec.labels.columns[j]})"
            if spec.labels.columns
            else f"(strongest at {spec.labels.sensors[j]})"
        )
        for j in sorted(named)
    )


def pattern(spec: AlarmSpec, excess: Floats, size: float, broad: bool) -> str:
    names = [spec.labels.channels[c] for c in np.argsort(-excess) if np.isfinite(excess[c])]
    times = f"{math.exp(size):.1f} times its usual error"
    if broad or len(names) == 1:
        return f"the vibration pattern has changed ({times}), most at {', '.join(names[:3])}"
    return f"the vibration pattern has changed at {names[0]} ({times}): check that sensor and its place"


def shapes(size: float) -> str:
    return (
        f"the sensors move differently relative to one another ({math.exp(size):.3g} times the usual error), "
        "as after local damage, a moved load or a change of temperature"
    )


def like(label: str) -> str:
    return f"like the state '{label}'"


def nearest(label: str) -> str:
    return f"nearest to the state '{label}', but not surely"


def not_followed(drowned: Mask, missing: Mask) -> str:
    causes = {
        "a steady tone, such as a machine's, lies beside it": drowned,
        "it cannot be made out near its place": missing & ~drowned,
    }
    return join(
        *(
            f"mode {' and '.join(str(j + 1) for j in np.flatnonzero(which))} not followed: {cause}"
            for cause, which in causes.items()
            if which.any()
        )
    )


def empty_columns(spec: AlarmSpec, missing: Mask) -> str | None:
    names = [spec.labels.columns[j] for j in np.flatnonzero(missing)]
    return f"{' and '.join(names)} not followed: the latest rows leave it empty" if names else None


def conditions(spec: AlarmSpec, believed_c: float | None, reported_c: float | None) -> str | None:
    thermal = spec.weather.thermal
    if believed_c is None:
        if reported_c is not None:
            return str(stuck_thermometer(reported_c))
        return None if thermal is None else "no temperature reading"
    if thermal is None or thermal.seen_c[0] - OUTSIDE_C <= believed_c <= thermal.seen_c[1] + OUTSIDE_C:
        return f"at {believed_c:.1f} C"
    return (
        f"at {believed_c:.1f} C, outside the baseline's {thermal.seen_c[0]:.0f} to {thermal.seen_c[1]:.0f} C"
    )


def provisional(spec: AlarmSpec) -> str | None:
    return f"provisional model ({duration(spec.span_s)} of baseline)" if spec.provisional else None


def skipping(percent: float) -> str:
    return (
        f"a mode is low, but the source sends {percent:.2g} % too few samples and has no counter, "
        "so it may be skipping some; mend that, or inspect"
    )
