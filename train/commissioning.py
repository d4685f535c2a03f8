"""What a freshly trained model can honestly promise."""

import dataclasses
import itertools

import numpy as np

from kingpost.edge.alarm.drift import DAY_S, YEAR_S
from kingpost.edge.alarm.machine import HORIZONS, Alarm
from kingpost.edge.alarm.spec import AlarmSpec, Evidence
from kingpost.edge.model.bundle import Bundle
from kingpost.edge.model.commissioning import Commissioning, Detection, FollowedMode, HeldOut, Vibration
from kingpost.edge.model.modes import Mode
from kingpost.train.fit.calibrate import Series, calibrate
from kingpost.train.pipeline import Trained

_AGES_S = (0.0, DAY_S, 30 * DAY_S)
_DROPS = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 5, 7, 10, 15.0)  # per cent
_LEAD_IN, _FOLLOWED = HORIZONS[2], HORIZONS[3] + HORIZONS[0]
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
        spec.shapes is not None if manifest.shapes else None,
    )
    facts = dataclasses.replace(_of_alarm(spec, trained.held_out, modes), vibration=vibration)
    return dataclasses.replace(trained.bundle, manifest=dataclasses.replace(manifest, commissioning=facts))


def of_table(spec: AlarmSpec, series: Series) -> Commissioning:
    named = zip(spec.labels.frequencies_hz.tolist(), spec.labels.columns, strict=True)
    return _of_alarm(spec, series, [FollowedMode(hz, column=name) for hz, name in named])


def _of_alarm(spec: AlarmSpec, series: Series, modes: list[FollowedMode]) -> Commissioning:
    return Commissioning(
        spec.span_s,
        len(series),
        spec.window_s,
        spec.weather.thermal.seen_c if spec.weather.thermal else None,
        tuple(modes),
        _held_out_trial(spec, series),
        tuple(_smallest_drop(spec, series, age_s) for age_s in _AGES_S) if modes else (),
        spec.false_alarms_per_year,
        _CONFIDENCE_COUNT * YEAR_S / spec.false_alarms_per_year,
        spec.provisional,
    )


def _held_out_trial(spec: AlarmSpec, series: Series) -> HeldOut:
    """An alarm set from the first three quarters of the baseline, run on the last."""
    early, late = series[: len(series) * 3 // 4], series[len(series) * 3 // 4 :]
    alarm = Alarm(calibrate(early, spec.window_s, spec.false_alarms_per_year, spec.labels, dated=False))
    judgements = []
    for evidence in late.evidence(since_s=early.time_s[-1]):
        judgements.append(alarm.judge(evidence))
        alarm.latched = None
    normal_share = float(np.mean([judgement.state == "normal" for judgement in judgements]))
    return HeldOut(float(late.time_s[-1] - early.time_s[-1]), sum(j.onset for j in judgements), normal_share)


def _smallest_drop(spec: AlarmSpec, series: Series, age_s: float) -> Detection:
    lead_in = _LEAD_IN if age_s else 0
    healthy = list(
        itertools.islice(itertools.cycle(series[-lead_in - _FOLLOWED :].evidence(0)), lead_in + _FOLLOWED)
    )
    for drop in _DROPS:
        alarm = Alarm(spec)
        for count, evidence in enumerate(healthy):
            shifts = evidence.shifts + 100 * np.log1p(-drop / 100) * (count >= lead_in)
            changed: Evidence = dataclasses.replace(
                evidence, age_s=age_s + count * spec.window_s, shifts=shifts
            )
            if alarm.judge(changed).alarming and count >= lead_in:
                return Detection(age_s, float(drop), (count + 1 - lead_in) * spec.window_s, _DROPS[-1])
    return Detection(age_s, None, None, _DROPS[-1])


def _damping(mode: Mode, window_s: float) -> float | None:
    resolved = 2 * mode.damping * mode.frequency_hz * window_s > _RESOLVED_BINS
    return float(mode.damping) if resolved else None
