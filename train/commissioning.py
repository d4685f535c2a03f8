"""What a freshly trained model can honestly promise."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from kingpost.edge.alarm import wording
from kingpost.edge.alarm.latch import Latch
from kingpost.edge.alarm.spec import AlarmSpec, Observation
from kingpost.edge.alarm.state import AlarmState
from kingpost.edge.alarm.step import Alarm
from kingpost.edge.durations import DAY_S, YEAR_S
from kingpost.edge.model.bundle import Bundle
from kingpost.edge.model.commissioning import Commissioning, Detection, FollowedMode, HeldOut, Vibration
from kingpost.edge.model.modes import Mode
from kingpost.train.fit.alarm import fit_alarm
from kingpost.train.pipeline import Trained

_AGES_S = (0.0, DAY_S, 30 * DAY_S)
_DROPS = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 5, 7, 10, 15.0)  # per cent
_TRIALS, _WINDOWS = 4, 24  # each trial has so many windows before its drop, and at most so many after
_SHARE_INJECTED = 0.7  # of the drop promised, since later windows scatter more than the baseline's own
_RESOLVED_BINS = 0.5  # of a peak's half-power width
_CONFIDENCE_COUNT = 3  # no event in a time T bounds the rate at 3 / T, with 95 % confidence


def commissioned(trained: Trained) -> Bundle:
    """The bundle, with its commissioning facts."""
    manifest = trained.bundle.manifest
    spec, features = manifest.alarm, manifest.features
    modes = [
        FollowedMode(float(mode.frequency_hz), _damping(mode, features.window_s), sensors)
        for mode, sensors in zip(manifest.modes, spec.labels.sensors, strict=True)
    ]
    vibration = Vibration(
        manifest.channels.used,
        float(features.rate_hz),
        (features.first_bin * features.bin_hz, features.last_bin * features.bin_hz),
        tuple(map(float, manifest.lines_hz)),
        dict(zip((*features.families, "modes"), manifest.fusion.shares.tolist(), strict=True)),
        len(trained.bundle.tflite),
        float(trained.disagreement),
        manifest.usual_shapes is not None if manifest.shapes else None,
    )
    facts = _of_alarm(spec, trained.held_out, modes)
    facts = dataclasses.replace(facts, windows=manifest.provenance.windows, vibration=vibration)
    return dataclasses.replace(trained.bundle, manifest=dataclasses.replace(manifest, commissioning=facts))


def of_table(spec: AlarmSpec, baseline: Sequence[Observation]) -> Commissioning:
    named = zip(spec.labels.frequencies_hz.tolist(), spec.labels.columns, strict=True)
    return _of_alarm(spec, baseline, [FollowedMode(hz, column=name) for hz, name in named])


def _of_alarm(spec: AlarmSpec, baseline: Sequence[Observation], modes: list[FollowedMode]) -> Commissioning:
    return Commissioning(
        spec.span_s,
        len(baseline),
        spec.window_s,
        spec.seen_c,
        tuple(modes),
        _held_out_trial(spec, baseline),
        tuple(_smallest_drop(spec, baseline, age_s) for age_s in _AGES_S) if modes else (),
        spec.false_alarms_per_year,
        _CONFIDENCE_COUNT * YEAR_S / spec.false_alarms_per_year,
        spec.provisional,
    )


def _held_out_trial(spec: AlarmSpec, baseline: Sequence[Observation]) -> HeldOut:
    """An alarm set from the first three quarters of the baseline, run on the last."""
    early, late = baseline[: len(baseline) * 3 // 4], baseline[len(baseline) * 3 // 4 :]
    alarm = Alarm(fit_alarm(early, spec.labels, spec.window_s, spec.false_alarms_per_year, spec.others))
    state, onsets, normal = alarm.start(), 0, 0
    for seen in late:
        state, decision = alarm.step(state, dataclasses.replace(seen, age_s=seen.age_s - early[-1].age_s))
        onsets += decision.onset
        normal += Latch(alarm.spec).judge(state, seen, decision, wording.Notes()).state == "normal"
    return HeldOut(late[-1].age_s - early[-1].age_s, onsets, normal / len(late))


def _smallest_drop(spec: AlarmSpec, baseline: Sequence[Observation], age_s: float) -> Detection:
    """The least that is flagged in every trial, and the longest that it takes.

    Straight after the baseline, the first trial's drop is there from the start. The others come while the
    alarm is watching.
    """
    alarm, later = Alarm(spec), list(_replayed(baseline, age_s, (_TRIALS + 1) * _WINDOWS))
    states = [alarm.start()]
    for seen in later[:-_WINDOWS]:
        states.append(alarm.step(states[-1], seen)[0])
    starts = [
        start for start in range(_WINDOWS * bool(age_s), len(states), _WINDOWS) if not states[start].episode
    ]
    for drop in _DROPS if starts else ():
        delays_s = []
        for start in starts:
            if (flagged_s := _flagged_s(alarm, states[start], later[start : start + _WINDOWS], drop)) is None:
                break
            delays_s.append(flagged_s - max(states[start].age_s, later[start].age_s - spec.step_s))
        else:
            return Detection(age_s, float(drop), max(delays_s), _DROPS[-1])
    return Detection(age_s, None, None, _DROPS[-1])


def _replayed(baseline: Sequence[Observation], age_s: float, count: int) -> Iterator[Observation]:
    """From the baseline's end to its start and back, at its own cadence, so that nothing ever jumps."""
    last = len(baseline) - 1
    before = baseline[last]
    for number in range(1, count + 1):
        seen = baseline[abs(last - number % (2 * last))]
        age_s, before = age_s + abs(seen.age_s - before.age_s), seen
        yield dataclasses.replace(seen, age_s=age_s)


def _flagged_s(alarm: Alarm, state: AlarmState, later: Sequence[Observation], drop: float) -> float | None:
    """The age at which a drop in every mode is flagged, if it is."""
    for seen in later:
        shifts = seen.shifts + 100 * np.log1p(-_SHARE_INJECTED * drop / 100)
        state, decision = alarm.step(state, dataclasses.replace(seen, shifts=shifts))
        if decision.alarming:
            return seen.age_s
    return None


def _damping(mode: Mode, window_s: float) -> float | None:
    resolved = 2 * mode.damping * mode.frequency_hz * window_s > _RESOLVED_BINS
    return float(mode.damping) if resolved else None
