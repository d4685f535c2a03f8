"""Finding the natural frequencies, and following them."""

import numpy as np
import pytest
from scipy.signal import lfilter

from kingpost import fit, load, read
from kingpost.train.simulator import truss as bridge
from kingpost.train.simulator.changes import scale_band

SAMPLED = {"rate_hz": 125, "unit": "g"}
MODES_HZ = np.array([3.1, 7.4, 18.0])
SHAPES = np.array([[1, 0.7, 0.3], [0.5, -1, 0.6], [-0.4, 0.2, 1]])


def plant(minutes, seed, modes_hz=MODES_HZ, machine_hz=11.0, machine_g=0.5):
    """A structure beside a machine, with mains hum, sampled at 125 Hz."""
    rng = np.random.default_rng(seed)
    t = np.arange(minutes * 7500) / 125
    poles = np.exp(2 * np.pi * modes_hz / 125 * (1j - 0.015))
    modal = np.array([lfilter([1], np.poly([p, p.conj()]).real, rng.standard_normal(len(t))) for p in poles])
    tones = machine_g * np.sin(2 * np.pi * machine_hz * t) + 0.5 * np.sin(2 * np.pi * 50 * t)
    return (modal.T / modal.std(axis=1)) @ SHAPES + tones[:, None] + 0.3 * rng.standard_normal((len(t), 3))


@pytest.fixture(scope="module")
def beside_a_machine(made_once):
    def machinery(folder):
        fit(plant(30, 0), **SAMPLED).save(folder / "model.kpm")

    return load(made_once(machinery) / "model.kpm")


def test_the_simulators_exact_modes_are_found(truss):
    exact, found = bridge.modes(), load(truss / "model.kpm").manifest.modes
    assert [mode.frequency_hz for mode in found] == pytest.approx(exact.frequencies_hz[:3], rel=0.005)
    assert [mode.damping for mode in found] == pytest.approx([0.01] * 3, abs=0.003)
    shapes = exact.shapes[bridge.sensor_nodes(bridge.SENSOR_BAYS)[0]].T[:3]
    assert [np.abs(mode.shape).argmax() for mode in found] == np.abs(shapes).argmax(axis=1).tolist()
    for j in (0, 2):  # the vertical shaker barely moves the lateral mode, so mode 1's tail blurs its shape
        assert abs(found[j].shape @ shapes[j]) > 0.99 * np.linalg.norm(found[j].shape) * np.linalg.norm(
            shapes[j]
        )


def test_palisadens_published_modes_are_found_and_its_machinery_is_not(palisaden):
    found = [mode.frequency_hz for mode in palisaden.manifest.modes]
    assert found[:3] == pytest.approx([1.89, 2.42, 2.69], rel=0.01)
    assert max(found) < 19


def test_machinery_and_mains_are_told_from_modes(beside_a_machine):
    manifest = beside_a_machine.manifest
    assert [mode.frequency_hz for mode in manifest.modes] == pytest.approx(MODES_HZ, rel=0.005)
    assert manifest.lines_hz == pytest.approx([11, 50], abs=0.2)


@pytest.mark.parametrize("machine_g", [0.3, 1, 8])
@pytest.mark.parametrize("machine_hz", [0, 3.3, 7.0, 10.5, 17.3, 30])
def test_a_machine_that_stops_or_changes_speed_is_not_damage_and_hides_none(
    beside_a_machine, machine_hz, machine_g
):
    scorer = beside_a_machine.scorer()
    assert set(scorer.score(plant(30, 1, MODES_HZ, machine_hz, machine_g), **SAMPLED).state) <= {
        "normal",
        "watch",
    }
    assert (
        scorer.score(plant(10, 2, 0.95 * MODES_HZ, machine_hz, machine_g), **SAMPLED).state.iloc[-1]
        == "damage"
    )


def test_a_mode_beside_a_machine_is_named_and_the_others_are_still_watched(beside_a_machine):
    last = beside_a_machine.score(plant(10, 1, MODES_HZ * [1, 0.95, 1], machine_hz=3.3), **SAMPLED).iloc[-1]
    assert (last.state, np.isnan(last.mode1_hz)) == ("damage", True)
    assert last.reason.startswith("mode 2 down")
    assert "mode 1 not followed: a steady tone" in last.reason


def test_the_flag_names_the_mode_its_move_and_its_sensor(beside_a_machine):
    last = beside_a_machine.score(plant(10, 1, MODES_HZ * [1, 0.95, 1]), **SAMPLED).iloc[-1]
    assert last.state == "damage"
    assert last.reason.startswith(("mode 2 down 4.", "mode 2 down 5."))
    assert "strongest at ch1" in last.reason


@pytest.mark.parametrize("factor", [0.85, 0.99, 1.08])
def test_a_known_shift_is_measured(truss, factor):
    model = load(truss / "model.kpm")
    samples = scale_band(read(truss / "healthy.avro").to_array(), 200, 0, 100, factor)
    found = np.median(model.score(samples, rate_hz=200, unit="g")[["mode1_hz", "mode2_hz"]], axis=0)
    assert found == pytest.approx([factor * m.frequency_hz for m in model.manifest.modes[:2]], rel=0.003)


@pytest.mark.parametrize("noise_g", [0.6, 1, 1.5])
def test_resonances_that_sink_into_noise_are_not_damage_but_a_drop_then_is(beside_a_machine, rng, noise_g):
    noise = noise_g * rng.standard_normal((30 * 7500, 3))
    assert beside_a_machine.score(plant(30, 1) + noise, **SAMPLED).state.eq("normal").mean() > 0.9
    assert beside_a_machine.score(plant(30, 1, 0.95 * MODES_HZ) + noise, **SAMPLED).iloc[-1].state == "damage"


@pytest.mark.parametrize("rattle", [1.5, 4])
def test_a_mount_that_rattles_beside_a_mode_is_not_damage_and_hides_none(beside_a_machine, rattle):
    samples = np.vstack([plant(60, 1), plant(15, 3, 0.95 * MODES_HZ)])
    samples[:, 0] += rattle * plant(75, 2, np.array([7.0, 7.0, 7.0]), machine_g=0)[:, 0]
    found = beside_a_machine.score(samples, **SAMPLED)
    assert found.state[:60].eq("damage").mean() == 0
    assert found.state.iloc[-1] == "damage"


def test_a_mode_that_has_gone_is_named(beside_a_machine):
    last = beside_a_machine.score(plant(10, 1, MODES_HZ * [0.6, 1, 1]), **SAMPLED).iloc[-1]
    assert (last.state, last.cause) == ("damage", "mode_vanished")
    assert "mode 1 not followed: it cannot be made out" in last.reason


def test_a_short_laboratory_baseline_resolves_low_modes():
    """Played eight times as fast: 22 s at 1 kHz, with 12 to 34 cycles of each mode in a window."""
    modes_hz, fast = np.array([1.5, 2.7, 4.2]), {"rate_hz": 1000, "unit": "g"}
    model = fit(plant(3, 0, modes_hz, machine_g=0), **fast)
    assert [mode.frequency_hz for mode in model.manifest.modes] == pytest.approx(8 * modes_hz, rel=0.04)
    assert model.score(plant(6, 1, modes_hz, machine_g=0), **fast).state.eq("normal").mean() > 0.9
    assert model.score(plant(6, 1, 0.95 * modes_hz, machine_g=0), **fast).iloc[-1].state == "damage"
