"""A week's baseline of the simulated truss, then its first frosts. benchmarks/seasons.py runs whole years."""

import dataclasses

import pytest

from kingpost import Recording, fit
from kingpost.edge.durations import DAY_S, HOUR_S
from kingpost.train.simulator.seasons import FIRST_NEW_YEAR_S, Change, outdoors


@pytest.fixture(scope="module")
def autumn():
    spans = [(295, 7), (302, 24)]
    return [(day, list(outdoors(day, days, HOUR_S, 30, 0, Change(325, drop=0.05)))) for day, days in spans]


@pytest.mark.parametrize("thermometer", [True, False])
def test_unseen_frost_is_not_damage_and_a_sudden_drop_is(autumn, thermometer):
    baseline, later = (
        Recording.from_blocks(
            blocks if thermometer else [dataclasses.replace(block, temperature_c=None) for block in blocks],
            FIRST_NEW_YEAR_S + day * DAY_S,
        )
        for day, blocks in autumn
    )
    found = fit(baseline).score(later)
    assert found.mode2_hz.max() > 57  # frost has lifted it from 51 Hz
    assert found.state[: 3 * 24].eq("normal").mean() >= 0.9
    assert found.state[: 23 * 24].eq("damage").mean() == 0
    assert found.state.iloc[-1] == "damage"
