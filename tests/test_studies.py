"""The studies' loaders, on stand-ins for the official downloads, and their resuming."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module


def test_z24s_reference_channels_are_found_by_name(benchmark_module, tmp_path):
    datasets = benchmark_module("datasets")
    names = ["139V", "R3V ", "R2V ", "R2T ", "R2L ", "R1V "]
    for scenario in datasets.Z24_STATES:
        for kind, sign in (("avt", 1), ("FVT", -1)):
            (folder := tmp_path / scenario / kind).mkdir(parents=True)
            for setup in (6, 7):
                found = {"data": sign * setup * np.tile(np.arange(6.0), (50, 1)), "labelshulp": names}
                savemat(folder / f"{scenario}setup{setup:02}.mat", found)
    data = datasets.load(f"z24:{tmp_path}")
    assert data.training["healthy"][0].to_array()[0].tolist() == [30, 24, 18, 12, 6]
    assert [item.to_array()[0, -1] for found in data.test.values() for item in found] == [7] * 7


def test_kw51_is_labelled_by_date_and_resampled(benchmark_module, tmp_path):
    tone = 9.80665 * np.sin(2 * np.pi * 4 * np.arange(8258) / 825.8)
    weather = {"labels": np.array(["tVL", "tBD31A"], object), "data": [[3.0, 7.0]]}
    for date in ("20181101", "20190101", "20190301", "20190701", "20191001", "20191101", "20191201"):
        sensors = {
            "tdata": np.tile(tone[:, None], 12),
            "fs": 825.8,
            "sdn": 737000.0,
            "labels": list("abcdefghijkl"),
        }
        found = {"predat_a": sensors, "predat_env": weather}
        savemat(tmp_path / f"ambient_{date}_120000.mat", found)
    data = benchmark_module("datasets").load(f"kw51:{tmp_path}")
    assert {label: len(found) for label, found in data.training.items()} == {"healthy": 2, "retrofitted": 2}
    (latest,) = data.test["retrofitted"]
    assert (latest.path.name, next(latest.blocks()).mean_temperature_c) == ("ambient_20191201_120000.mat", 7)
    expected = np.sin(2 * np.pi * 4 * np.arange(1000) / 100)
    assert latest.to_array()[50:950, 11] == pytest.approx(expected[50:950], abs=0.01)


def test_a_finished_step_is_not_run_again_but_other_datas_is(benchmark_module, tmp_path):
    study = benchmark_module("study").Study
    assert study(tmp_path, "z24:a").step("first", lambda: [1]) == [1]
    assert study(tmp_path, "z24:a").step("first", lambda: [2]) == [1]
    assert study(tmp_path, "z24:b").step("first", lambda: [3]) == [3]
