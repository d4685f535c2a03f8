"""The scorecard's charts, trials and table."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.covariance import LedoitWolf
from test_frequencies import hourly

from kingpost import fit

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def part(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return lambda name: importlib.import_module(f"scorecard.{name}")


@pytest.mark.parametrize("rows", [20, 200])
def test_the_charts_distance_is_scikit_learns(part, rng, rows):
    x, test = np.split(rng.normal(size=(rows + 5, 40)) @ rng.normal(size=(40, 40)), [rows])
    mean, distance = part("charts").mahalanobis(x)
    expected = LedoitWolf().fit(x / x.std(axis=0)).mahalanobis(test / x.std(axis=0))
    assert distance(test - mean) ** 2 == pytest.approx(expected, rel=1e-6)


def test_both_detectors_meet_the_same_trials(part):
    split = part("structures").Split(
        hourly(0, 14, 0), hourly(14, 7, 1), {"cut": hourly(21, 1, 2, (0.9, 1, 1))}
    )
    model, chart = fit(frequencies=split.baseline), part("charts").RegressionChart(split.baseline)
    for fresh in (lambda: model.scorer(latch=False), chart.copy):
        found = part("trials").run(fresh, split)
        assert (found["windows"], found["episodes"], len(found["steps"]["one mode"])) == (168, 0, 2)
        assert 0 < found["changes"]["cut"]["delay_s"] <= 9 * 3600
        assert all(trial[-1] is not None for trial in found["steps"]["one mode"])


@pytest.mark.parametrize(
    ("trials", "said"),
    [
        ([[None, None, 600, 60, 60, 60, 60]], "2 % in 10 min"),
        ([[None, 60, 60, 60, 60, 60, None]], "1 % in 60 s, but not 20 %"),
        ([[60] * 7, None], "none"),
        ([None], "hidden by false flags"),
    ],
)
def test_a_step_counts_only_if_it_is_flagged_reliably(part, trials, said):
    assert part("table").smallest("x", [{"steps": {"x": trials}}]) == f"x: {said}"


@pytest.mark.slow
def test_it_skips_what_is_not_fetched_and_resumes(data, tmp_path):
    command = [sys.executable, BENCHMARKS / "field.py", "QUGS", "Yonghe", "--keep", tmp_path]
    first = subprocess.check_output(command, text=True)
    assert ("skipped: Yonghe_Modal_FDD.csv is in neither" in first, len(first.splitlines())) == (
        True,
        2 + 4 + 2,
    )
    assert "| 1 of 1 in " in first.splitlines()[2]
    (kept,) = tmp_path.rglob("*.json")
    written = kept.stat().st_mtime_ns
    assert (subprocess.check_output(command, text=True), kept.stat().st_mtime_ns) == (first, written)
