"""Bundles of versions 1 and 2, converted as they are opened.

They hold no observations, only what their baseline's scatter and temperature curves were. The same facts
set the present alarm, which is then shown those curves in place of the baseline.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from kingpost.edge.alarm import constants as k
from kingpost.edge.alarm.spec import AlarmSpec, Labels, Observation, Other
from kingpost.edge.alarm.state_space import LOADS, NOISE, WEATHER
from kingpost.edge.alarm.training import conditioned, floored
from kingpost.edge.durations import DAY_S
from kingpost.edge.model.distance import ModalDistance, ThermalCurves, Usual
from kingpost.edge.model.fusion import HEALTHY_SCORE, LEAST_EXCESS_SCATTER

_LOUDEST = 1.0  # e-folds above the usual RMS, which they do not state
_ROWS = 200  # that stand in for the baseline


def converted(manifest: dict[str, Any]) -> dict[str, Any]:
    """The fields that replace, or are missing from, an earlier version's manifest."""
    old, weather = manifest["alarm"], manifest["alarm"]["weather"]
    curves = None
    if thermal := weather["thermal"]:
        curves = ThermalCurves(
            *map(np.array, (thermal["knots_c"], thermal["shifts"], thermal["scatter"]["below"]))
        )
    usual = {
        name: Usual(found["centre"], math.hypot(found["noise"], found["slow"]) or 1.0)
        for name, found in (
            ("usual_shapes", old.get("shapes")),
            ("usual_odds", (old.get("states") or {}).get("healthy")),
        )
        if found
    }
    distance = ModalDistance(np.array(weather["plain"]["below"]), curves)
    worst = old["worst"]
    scatter = max(math.hypot(worst["noise"], worst["slow"]), LEAST_EXCESS_SCATTER)
    fusion = manifest["fusion"] | {"explained": worst["centre"] + HEALTHY_SCORE * scatter}
    return {"fusion": fusion, "alarm": _alarm(old, curves), "distance": distance, **usual}


def _alarm(old: dict[str, Any], curves: ThermalCurves | None) -> AlarmSpec:
    weather, labels, others = old["weather"], old["labels"], tuple(Other)
    modes, thermal = len(labels["frequencies_hz"]), weather["thermal"]
    scatter = thermal["scatter"] if thermal else weather["plain"]
    directions, reach = np.array(scatter["directions"]).reshape(-1, modes or 1), np.array(scatter["reach"])
    size = modes + len(others)
    learnt, centres = np.zeros((len(k.WANDER_S) + 1, size, size)), np.zeros(size)
    slow = LOADS if old["span_s"] < k.WANDER_S[1] else WEATHER
    learnt[NOISE, :modes, :modes], learnt[slow, :modes, :modes] = scatter["noise"] or 0, scatter["slow"] or 0
    if directions.size:  # the baseline drifted over this range, some four standard deviations wide
        learnt[slow, :modes, :modes] += directions.T * (np.ptp(reach, axis=1) / 4) ** 2 @ directions
    for name, found in ((Other.PATTERN, old["broad"]), (Other.WORST, old["worst"])):
        j = modes + others.index(name)
        centres[j], learnt[NOISE, j, j], learnt[slow, j, j] = (
            found["centre"],
            found["noise"] ** 2,
            found["slow"] ** 2,
        )
    reference_c = float(curves.knots_c.mean()) if curves else k.TEMPERATE_C
    spec = AlarmSpec(
        old["false_alarms_per_year"],
        old["window_s"],
        old["window_s"],
        old["span_s"],
        old["dates_s"] and tuple(old["dates_s"]),
        Labels(np.array(labels["frequencies_hz"]), tuple(labels["sensors"]), tuple(labels["channels"])),
        others,
        centres,
        learnt,
        reference_c,
        thermal and tuple(thermal["seen_c"]),
        _LOUDEST,
        np.array(weather["lowest"]),
        np.array(weather["highest"]),
    )
    time_s, rows = np.linspace(0, old["span_s"], _ROWS), []
    for age_s in time_s.tolist():
        celsius, shifts = None, np.zeros(modes)
        if curves:  # from the coldest to the warmest and back, each day
            celsius = reference_c + float(np.ptp(curves.knots_c)) / 2 * math.sin(2 * math.pi * age_s / DAY_S)
            shifts = np.array([np.interp(celsius, curves.knots_c, column) for column in curves.shifts.T])
        usual = dict(zip(others, centres[modes:].tolist(), strict=True))
        rows.append(Observation(age_s, shifts, celsius, others=usual))
    spec = dataclasses.replace(spec, wander=floored(learnt, spec, time_s))
    return conditioned(spec, rows, weather["frozen"])[0]
