"""Real structures that once raised false flags. KINGPOST_FETCHED names the folder of downloads."""

import importlib
import os
from pathlib import Path

import pytest

from kingpost import fit

FETCHED = os.environ.get("KINGPOST_FETCHED")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not FETCHED, reason="needs KINGPOST_FETCHED")]


@pytest.fixture
def structures(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module("scorecard.structures")


def test_one_set_up_of_z24_flags_its_lowered_pier_but_not_its_other_set_ups(structures):
    z24_setups = importlib.import_module("datasets").z24_setups
    first, *others = z24_setups(Path(FETCHED), "01").values()
    model = fit(first)
    assert "damage" not in set(model.score(others).state)
    assert model.score(list(z24_setups(Path(FETCHED), "06").values())).state.iloc[-1] == "damage"


def test_unisons_third_run_is_normal(structures):
    (split,) = structures.unison(structures.Folders(Path(FETCHED)))
    found = fit(split.baseline).score(split.healthy)
    assert "damage" not in set(found.state)
    assert found.state.eq("normal").mean() >= 0.9


@pytest.mark.parametrize("days", [4, 6])
def test_only_yonghes_damaged_day_is_flagged(structures, days):
    (split,) = structures.yonghe(structures.Folders(Path(FETCHED)), days)
    scorer = fit(frequencies=split.baseline).scorer()
    assert "damage" not in set(scorer.score(split.healthy).state)
    assert scorer.score(split.changes["damage"]).state.iloc[-1] == "damage"
