"""Gross changes, cut cables and new sensors, from samples to verdicts."""

import numpy as np
import pytest

from kingpost import InputError, Recording, fit, load, read
from kingpost.edge.durations import DAY_S, HOUR_S
from kingpost.train.simulator.changes import scale_band
from kingpost.train.simulator.seasons import FIRST_NEW_YEAR_S, Change, outdoors


def outside(day, days, change=None):
    return Recording.from_blocks(outdoors(day, days, HOUR_S, 30, 0, change), FIRST_NEW_YEAR_S + day * DAY_S)


@pytest.fixture(scope="module")
def summer(made_once):
    def summer(folder):
        fit(outside(200, 4)).save(folder / "model.kpm")

    return load(made_once(summer) / "model.kpm")


@pytest.mark.parametrize(("mode", "drop"), [(0, 0.25), (0, 0.3), (0, 0.4), (1, 0.2)])
def test_a_mode_that_falls_out_of_reach_is_damage(summer, mode, drop):
    found = summer.score(outside(204, 2, Change(205, mode=mode, drop=drop)))
    assert found.state[:24].eq("normal").mean() > 0.9
    assert found.state[36:].eq("damage").all()


@pytest.mark.parametrize("hum_hz", [0, 50.02, 59.97])
@pytest.mark.parametrize("structure", ["outdoors", "shaken", "palisaden"])
def test_cut_cables_are_unknown(summer, truss, palisaden, ambient, rng, structure, hum_hz):
    model, rate_hz, real = {
        "outdoors": lambda: (summer, 200, outside(204, 0.5).to_array()),
        "shaken": lambda: (load(truss / "model.kpm"), 200, read(truss / "healthy.avro").to_array()),
        "palisaden": lambda: (palisaden, 100, ambient[360_000:432_000]),
    }[structure]()
    angle = 2 * np.pi * hum_hz * np.arange(len(real)) / rate_hz
    hum = sum(np.sin(harmonic * (angle + 1)) / harmonic for harmonic in (1, 2, 3, 5))
    cut = rng.normal(real.mean(axis=0), real.std(axis=0), real.shape) + 3 * np.outer(hum, real.std(axis=0))
    found = model.score(cut, rate_hz=rate_hz, unit="g")
    assert found.state.tolist() == ["unknown"] * 12


def test_score_state_and_reason_agree_after_a_sensor_is_replaced(truss):
    x = read(truss / "healthy.avro").to_array()
    x[:, 1] = np.convolve(x[:, 1], [0.8, 0.2])[:-1]  # the new one has another response
    found = load(truss / "model.kpm").score(x, rate_hz=200, unit="g")
    assert found.score.median() > 6
    assert set(found.state) == {"watch"}
    assert not found.reason.str.contains("like the baseline").any()


@pytest.mark.slow
def test_the_promise_for_a_minute_every_two_hours_is_kept(data):
    held = np.load(data / "telegraph" / "traffic.npz")

    def records(which, factor=1.0):
        return [
            Recording.from_array(
                scale_band((x - 32768.0) / 65536, 200, 0, np.inf, factor), 200, "g", start=date
            )
            for x, date in zip(held["counts"][which], held["started"][which], strict=True)
        ]

    model = fit(records(slice(21)))
    promise, scorer = model.commissioning.detects[1], model.scorer()
    assert "damage" not in set(scorer.copy().score(records(slice(21, None))).state)
    last = scorer.score(records(slice(21, 27))).index[-1]
    assert promise.within_s > 6 * HOUR_S
    for percent, within_s in (promise.drop_percent, 2 * promise.within_s), (2, 2 * DAY_S):
        found = scorer.copy().score(records(slice(27, None), 1 - percent / 100))
        assert (found.index[found.state == "damage"][0] - last).total_seconds() <= within_s


def test_extending_with_changed_recordings_is_refused(truss):
    with pytest.raises(InputError, match="known_change"):
        fit(truss / "corroded.avro", extend=truss / "model.kpm")
