"""Real recordings, replayed over serial into the gateway process. See docs/results.md for their sources."""

import numpy as np
import pytest
from command import kingpost, objects, over_serial, states
from sklearn.metrics import roc_auc_score

from kingpost import fit
from kingpost.train.simulator.changes import scale_band

SAMPLED = {"rate_hz": 100, "unit": "g"}
AT_1024, AT_100 = ("--rate", 1024, "--unit", "g"), ("--rate", 100, "--unit", "g")


def saved(path, samples):
    np.save(path, samples)
    return path


def test_qugs(data, tmp_path):
    healthy, model = np.loadtxt(data / "qugs" / "healthy.csv"), tmp_path / "m.kpm"
    kingpost(
        "train", saved(tmp_path / "first.npy", healthy[: 20 * 1024]), "-o", model, "--window", 1, *AT_1024
    )
    held_out = over_serial(model, saved(tmp_path / "last.npy", healthy[20 * 1024 :]), tmp_path, *AT_1024)
    damaged = over_serial(model, data / "qugs" / "damaged.csv", tmp_path, *AT_1024)
    assert roc_auc_score([0] * 9 + [1] * 29, [verdict["score"] for verdict in held_out + damaged]) >= 0.99
    assert "damage" not in states(held_out)
    assert damaged[-1]["state"] == "damage"


def test_sixteen_windows_of_256_samples_are_enough(data, tmp_path):
    healthy, model = np.loadtxt(data / "qugs" / "healthy.csv"), tmp_path / "m.kpm"
    kingpost("train", saved(tmp_path / "first.npy", healthy[:4096]), "-o", model, *AT_1024)
    rest = saved(tmp_path / "rest.npy", healthy[4096:])
    found = states(objects("score", model, rest, data / "qugs" / "damaged.csv", *AT_1024))
    assert (found[:100].count("normal") >= 90, "damage" in found[:100], found[-1]) == (True, False, "damage")


def test_palisaden_healthy(palisaden_model, ambient, tmp_path):
    found = states(
        over_serial(palisaden_model, saved(tmp_path / "a.npy", ambient[360_000:]), tmp_path, *AT_100)
    )
    assert (len(found), "damage" in found) == (30, False)
    assert found.count("normal") >= 27


@pytest.mark.parametrize("factor", [0.97, 0.99])
def test_palisaden_with_an_injected_drop(palisaden_model, ambient, tmp_path, factor):
    lowered = saved(tmp_path / "a.npy", scale_band(ambient[360_000:], 100, 0, 8, factor))
    last = over_serial(palisaden_model, lowered, tmp_path, *AT_100)[-1]
    assert (last["state"], " down " in last["reason"]) == ("damage", True)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: 4 * x,
        lambda x: x / 4,
        lambda x: scale_band(x, 100, 19, 21, 0.95),
        lambda x: scale_band(x, 100, 40.5, 41.5, 1.03),
    ],
    ids=["louder", "quieter", "line at 20 Hz", "line at 41 Hz"],
)
def test_palisadens_traffic_and_machinery_are_not_damage(palisaden, ambient, change):
    found = palisaden.score(change(ambient[360_000:]), **SAMPLED)
    assert (found.state.eq("damage").mean(), found.state.eq("normal").mean() >= 0.9) == (0, True)


@pytest.mark.parametrize("minutes", [6, 8])
def test_unibws_changing_load_is_not_damage(data, minutes):
    samples = np.loadtxt(data / "unibw" / "load_test.csv", delimiter=",", skiprows=1, usecols=1)
    model = fit(samples[: minutes * 6000], **SAMPLED)
    found = model.score(samples[minutes * 6000 :], **SAMPLED)
    assert (found.state.eq("damage").mean(), found.state.eq("normal").mean() >= 0.9) == (0, True)


def test_short_windows_follow_only_modes_that_long_ones_show(palisaden, ambient):
    short = fit(ambient[:360_000], window_s=20, **SAMPLED)
    long_hz = np.array([mode.frequency_hz for mode in palisaden.manifest.modes])
    apart = [
        np.abs(long_hz - mode.frequency_hz) / short.manifest.features.bin_hz for mode in short.manifest.modes
    ]
    assert apart
    assert all((bins < 1.5).sum() == 1 for bins in apart)  # those at 2.43 and 2.69 Hz have merged
    assert short.score(ambient[360_000:], **SAMPLED).state.eq("normal").mean() > 0.9
