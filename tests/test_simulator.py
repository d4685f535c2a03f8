import numpy as np
import pytest
from command import kingpost, objects, refusal
from Pynite import FEModel3D
from scipy.signal import welch

from kingpost.edge.durations import HOUR_S
from kingpost.train.simulator import laboratory, response, seasons, truss
from kingpost.train.simulator.changes import scale_band


def pynite_frequencies(corrosion):
    """Each bar is an axial spring, or three in series where its ends are thinned; masses sit at the nodes."""
    model = FEModel3D()
    for number, place in enumerate(truss.NODES_M):
        model.add_node(f"N{number}", *place)
        model.def_support(f"N{number}", *[number in truss.SUPPORTS] * 3, True, True, True)
    for number, ends in enumerate(truss.BARS):
        lost_m, share = truss.LEVELS[corrosion.level] if corrosion and corrosion.bar == number else (0, 0)
        lengths = np.linalg.norm(np.subtract(*truss.NODES_M[ends])) * np.array(
            [share / 2, 1 - share, share / 2]
        )
        areas = np.pi / 4 * (0.019 - np.array([lost_m, 0, lost_m])) ** 2
        model.add_spring(f"B{number}", f"N{ends[0]}", f"N{ends[1]}", 68.9e9 / (lengths / areas).sum())
        for end in ends:
            model.add_node_load(f"N{end}", "FY", 2700 * lengths @ areas / 2)
    model.analyze_modal(8, check_stability=False)
    return sorted(model.frequencies)


def peak_hz(samples, low, high, rate_hz=200):
    hz, power = welch(samples, rate_hz, nperseg=1000, axis=0)
    band = (hz > low) & (hz < high)
    return hz[band][power[band].sum(axis=1).argmax()]


@pytest.mark.parametrize("corrosion", [None, truss.Corrosion(50, "severe")])
def test_modes_equal_pynites(corrosion):
    assert truss.modes(corrosion).frequencies_hz[:8] == pytest.approx(pynite_frequencies(corrosion), rel=1e-4)


def test_it_has_the_papers_size():
    assert (len(truss.BARS), len(truss.NODES_M)) == (162, 40)
    assert np.ptp(truss.NODES_M, axis=0) == pytest.approx([6.3, 0.7, 0.7])


def test_the_sensor_reads_the_modes_at_the_stated_level_and_step():
    samples = np.concatenate([block.accel_g for block in laboratory.shaker_tests(600, 0)])
    assert samples.std() == pytest.approx(0.05, rel=0.1)
    assert np.diff(np.unique(samples)).min() == pytest.approx(0.00076, rel=0.01)
    assert peak_hz(samples, 30, 45) == pytest.approx(truss.modes().frequencies_hz[0], rel=0.01)


def test_frost_stiffens_and_summer_softens():
    climate = seasons.Climate.of(0)

    def first_mode_hz(when):
        day = climate.time_s[when] / 86400
        return peak_hz(next(seasons.outdoors(day, 0.01, HOUR_S, 300, 0)).accel_g, 35, 47)

    mild_hz = truss.modes().frequencies_hz[0]
    assert first_mode_hz(climate.frozen.argmax()) > 1.03 * mild_hz
    assert first_mode_hz(climate.deck_c.argmax()) < 0.99 * mild_hz


def test_an_injected_drop_moves_only_its_band():
    t = np.arange(40_000)[:, None] / response.RATE_HZ
    changed = scale_band(np.sin(2 * np.pi * 4 * t) + np.sin(2 * np.pi * 20 * t), response.RATE_HZ, 0, 8, 0.95)
    assert (peak_hz(changed, 0, 8), peak_hz(changed, 8, 50)) == pytest.approx((3.8, 20))


def test_the_command_writes_weather_and_faults(tmp_path):
    kingpost("simulate", "-o", tmp_path / "a.avro", "--days", 0.5, "--first-day", 200, "--fault", "dead:1")
    (found,) = objects("inspect", tmp_path / "a.avro")
    assert (found["samples"], found["gaps"], found["rms_g"][1]) == (12 * 6000, 11, 0)
    assert found["temperature_c"][0] > 5
    assert "no bar 162" in refusal("simulate", "-o", tmp_path / "b.avro", "--seconds", 1, "--corrode", 162)
    assert "the kinds are" in refusal(
        "simulate", "-o", tmp_path / "b.avro", "--seconds", 1, "--fault", "odd:0"
    )
