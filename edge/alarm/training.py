"""The steps of training that need only NumPy, so that a gateway can also convert an earlier model."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from kingpost.edge.alarm import constants as k
from kingpost.edge.alarm.spec import AlarmSpec, Observation
from kingpost.edge.alarm.state_space import NOISE, StateSpace
from kingpost.edge.alarm.step import Alarm
from kingpost.edge.arrays import Floats


def floored(learnt: Floats, spec: AlarmSpec, time_s: Floats) -> Floats:
    """The covariances of noise and wander, with room for what a baseline so short cannot have shown."""
    is_mode = np.arange(learnt.shape[1]) < spec.modes
    wander = np.nan_to_num(learnt)
    least = np.where(
        np.isnan(np.diag(learnt[NOISE])) | ~is_mode, k.OTHER_FLOOR, k.WANDER_FLOOR[0] / k.PERSISTENCE
    )
    wander[NOISE] += np.diag(np.maximum(least**2 - np.diag(wander[NOISE]), 0))
    for covariance, scale_s, floor in zip(wander[1:], k.WANDER_S, k.WANDER_FLOOR, strict=True):
        cycles = np.minimum(np.diff(time_s) / scale_s, 1).sum()
        unshown = max(k.UNEVEN**2, 1 / (1 + cycles / k.CYCLES_TO_TRUST))
        covariance *= 1 + k.UNDERSTATED / (1 + cycles)
        covariance += unshown * np.diag(np.where(is_mode, floor, k.OTHER_FLOOR) ** 2)
    return wander


def conditioned(spec: AlarmSpec, baseline: Sequence[Observation], unthawed: bool) -> tuple[AlarmSpec, Floats]:
    """The spec with what the filter learns from the baseline, and the strongest evidence of damage in it."""
    alarm = Alarm(
        dataclasses.replace(spec, start=StateSpace(spec).prior(unthawed), false_alarms_per_year=1e-200)
    )
    state, strongest_z = alarm.start(), np.zeros(1)
    for seen in baseline:
        state, decision = alarm.step(state, dataclasses.replace(seen, age_s=seen.age_s - baseline[0].age_s))
        strongest_z = np.maximum(strongest_z, decision.strongest_z)
    start = dataclasses.replace(state.estimate, frost_s=state.estimate.frost_s - state.age_s)
    return dataclasses.replace(spec, start=start), strongest_z
