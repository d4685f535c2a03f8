"""A week's baseline of the simulated truss, then its first frosts. benchmarks/seasons.py runs whole years."""

import dataclasses

import pytest
from memory import share

from kingpost.edge.alarm.drift import DAY_S, HOUR_S
from kingpost.edge.model.detector import Detector
from kingpost.edge.monitor import Monitor
from kingpost.hw.recordings import in_memory
from kingpost.train.pipeline import Settings, train
from kingpost.train.simulator.seasons import FIRST_NEW_YEAR_S, Change, outdoors


@pytest.fixture(scope="module")
def autumn():
    spans = [(295, 7), (302, 24)]
    return [(day, list(outdoors(day, days, HOUR_S, 30, 0, Change(325, drop=0.05)))) for day, days in spans]


@pytest.mark.parametrize("thermometer", [True, False])
def test_unseen_frost_is_not_damage_and_a_sudden_drop_is(autumn, thermometer):
    baseline, later = (
        in_memory(
            blocks if thermometer else [dataclasses.replace(block, temperature_c=None) for block in blocks],
            FIRST_NEW_YEAR_S + day * DAY_S,
        )
        for day, blocks in autumn
    )
    found = list(Monitor(Detector(train([baseline], Settings()).bundle)).score(later))
    assert max(verdict.frequencies_hz[1] or 0 for verdict in found) > 57  # frost has lifted it from 51 Hz
    assert share(found[: 3 * 24], "normal") >= 0.9
    assert share(found[: 23 * 24], "damage") == 0
    assert found[-1].state == "damage"
