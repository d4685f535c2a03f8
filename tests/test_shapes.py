"""Small changes of shape, and the ranking of sensors, on the simulated truss."""

import numpy as np
import pytest
from command import kingpost, objects, refusal

from kingpost import load
from kingpost.edge.channels import Channels
from kingpost.edge.model.location import Hint, Locator
from kingpost.train.evaluate import auc
from kingpost.train.simulator import laboratory, truss

SAMPLED = {"rate_hz": 200, "unit": "g"}
BAYS = (1, 3, 5, 7, 9)


def shaken(seconds, seed, corrosion=None, bays=truss.SENSOR_BAYS):
    return np.concatenate([b.accel_g for b in laboratory.shaker_tests(seconds, seed, corrosion, bays=bays)])


@pytest.fixture(scope="module")
def one_sensor(request):
    return load(request.getfixturevalue("truss") / "model.kpm")


@pytest.fixture(scope="module")
def five_sensors(made_once):
    def five_sensors(folder):
        kingpost("simulate", "-o", folder / "a.avro", "--seconds", 600, "--sensors", *BAYS)
        positions = ",".join(str(0.7 * bay) for bay in BAYS for _ in range(3))
        kingpost("train", folder / "a.avro", "-o", folder / "m.kpm", "--window", 20, "--positions", positions)

    return made_once(five_sensors)


def test_corrosion_that_moves_no_frequency_raises_the_score_and_watch(one_sensor):
    corrosion = truss.Corrosion(42, "moderate")
    assert np.allclose(truss.modes(corrosion).frequencies_hz[:3], truss.modes().frequencies_hz[:3], rtol=2e-3)
    healthy, corroded = (one_sensor.score(shaken(450, 5, state), **SAMPLED) for state in (None, corrosion))
    assert auc(*(run.score.to_numpy() for run in (healthy, corroded))) > 0.99
    assert (healthy.state.eq("normal").mean(), healthy.location.iloc[-1]) == (1, None)
    assert corroded.iloc[-1].state == "watch"
    assert "move differently" in corroded.iloc[-1].reason


@pytest.mark.parametrize(
    "gains", [(1, 1.003, 1), (0.97, 1, 1.02), (1, 1, 1.2), (4, 4, 4), (1, -1, 1), (1, 0, 1)]
)
def test_the_sensors_gains_are_not_a_change_of_shape(one_sensor, gains):
    assert one_sensor.score(shaken(450, 6) * gains, **SAMPLED).state.eq("normal").mean() == 1


def test_shapes_that_ambient_loads_keep_changing_are_not_judged(palisaden):
    assert palisaden.manifest.shapes is not None
    assert palisaden.manifest.usual_shapes is None


@pytest.mark.parametrize("bar", [14, 43, 62, 91])
def test_a_flag_names_the_sensor_beside_the_bar(five_sensors, tmp_path, bar):
    np.save(tmp_path / "a.npy", shaken(240, bar, truss.Corrosion(bar, "severe"), BAYS))
    last = objects("score", five_sensors / "m.kpm", tmp_path / "a.npy", "--rate", 200, "--unit", "g")[-1]
    first = int(last["location"][0][2:]) // 3
    assert abs(BAYS[first] - truss.BAR_BAYS[bar]) <= 1
    assert len(set(last["location"])) == 15
    assert f"look first near {'/'.join(f'ch{3 * first + axis}' for axis in range(3))}" in last["reason"]


def test_a_channel_set_aside_is_not_ranked(five_sensors):
    samples = shaken(240, 1, truss.Corrosion(62, "severe"), BAYS) * (np.arange(15) != 1)
    ranking = load(five_sensors / "m.kpm").score(samples, **SAMPLED).iloc[-1].location
    assert "ch1" not in ranking
    assert BAYS[int(ranking[0][2:]) // 3] in (5, 7)


def test_healthy_scatter_points_to_no_sensor(rng):
    locator = Locator(Channels(tuple("abcd"), tuple("abcd"), 100))
    for _ in range(40):
        locator.add(Hint(np.ones(4, bool), rng.standard_normal((4, 16)) / 4))
    assert locator.place().words() == "no sensor stands out"


def test_positions_must_match_the_channels(five_sensors):
    said = refusal("train", five_sensors / "a.avro", "-o", five_sensors / "n.kpm", "--positions", "0,1")
    assert "gives 2 for 15 channels" in said
