"""`kingpost check`."""

import contextlib

import numpy as np
import pytest
from command import gateway, kingpost, objects, refusal, replaying
from devices import Bridge

from kingpost.edge.check.report import lines, report
from kingpost.hw.samples import Block
from kingpost.hw.sources.address import Address

TIMES_S = np.arange(7500) / 250


@pytest.fixture
def level(rng):
    """A sensor that lies flat, and gives only its noise: 25 ug/rtHz."""
    return rng.normal([0, 0, 1], 25e-6 * 125**0.5, (len(TIMES_S), 3))


def checked(samples, rate_hz=250, name="text:none"):
    return report(Address(name), [Block(samples.astype(np.float32), rate_hz, 0)], None, True, False)


def test_a_sound_sensor_has_nothing_to_fix(level):
    angle = np.radians(10)
    found = checked(
        level @ [[1, 0, 0], [0, np.cos(angle), np.sin(angle)], [0, np.sin(angle), -np.cos(angle)]]
    )
    (gravity,) = found.gravity
    assert (gravity.along, gravity.tilt_deg, gravity.magnitude_g) == ("-ch2", 10, 1)
    assert found.channels[0].noise_g_per_root_hz == pytest.approx(25e-6, rel=0.15)
    assert [channel.peaks_hz for channel in found.channels] == [[], [], []]
    assert lines(found)[-1] == "Fix      nothing"


def test_real_recordings_have_nothing_to_fix_and_show_their_modes(ambient):
    for start in range(0, 540_000, 60_000):
        assert checked(ambient[start : start + 3000], 100).problems == []
    peaks_hz = [hz for channel in checked(ambient[:12_000], 100).channels for hz in channel.peaks_hz]
    assert all(np.abs(np.array(peaks_hz) - hz).min() < 0.06 for hz in (1.89, 2.42))


@pytest.mark.parametrize(
    ("mains_hz", "step", "seen_hz"), [(50, 1, 50), (60, 1, 60), (60, 3, 23.33), (50, 2.5, 50)]
)
def test_mains_hum_is_found_even_where_it_aliases(level, mains_hz, step, seen_hz):
    level[:, 1] += 1e-3 * 2**0.5 * np.sin(2 * np.pi * (mains_hz + 0.03) * TIMES_S * step)
    found = checked(level, 250 / step)
    assert [channel.hum and (channel.hum.mains_hz, channel.hum.seen_at_hz) for channel in found.channels] == [
        None,
        (mains_hz, seen_hz),
        None,
    ]
    assert found.channels[1].hum.rms_g == pytest.approx(1e-3, rel=0.3)
    assert found.problems[0].startswith("Mains hum in ch1.")


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda x: x * 9.81, "seem to be in m/s2"),
        (lambda x: x * 1000, "seem to be in mg"),
        (lambda x: x / 2, "Gravity reads 0.5 g"),
        (lambda x: x * [1, 0, 1], "ch1: dead"),
        (lambda x: x * [np.nan, 1, 1], "ch0: not finite"),
        (lambda x: x.clip(max=1.0003), "ch2: clipped"),
        (lambda x: x[:, [0, 0, 2]], "ch0 and ch1 carry the same signal"),
        (lambda x: x.repeat(2, axis=0), "Raise the sensor's own output rate"),
        (lambda x: np.tile(x[:500], (15, 1)), "repeats the same samples"),
        (lambda x: (x * 1000).round() / 1000, "less than one step"),
        (lambda x: np.column_stack([1000 * TIMES_S, x]), "ch0 only counts up"),
    ],
)
def test_each_fault_comes_with_its_remedy(level, spoil, advice):
    problems = checked(spoil(level)).problems
    assert advice in problems[0]


def test_three_upright_sensors_are_not_one_that_reads_too_much(level):
    found = checked(level + [1, -1, 0])  # noqa: RUF005
    assert ([gravity.along for gravity in found.gravity], found.problems) == (["+ch0", "-ch1", "+ch2"], [])


def test_a_bridge_that_pauses_now_and_then_is_unsteady(level):
    blocks = [
        Block(level[i : i + 25].astype(np.float32), 250, i, arrival_s=i / 250 + 0.2 * (i // 2000))
        for i in range(0, len(level), 25)
    ]
    assert "unsteady" in report(Address("text:none"), blocks, None, True, False).problems[0]


def test_loss_is_counted_and_the_modes_are_shown(truss, tmp_path):
    with replaying(truss / "healthy.avro", tmp_path / "port", "--faults", "drop", "--every", 20):
        said = kingpost("check", "--source", f"serial:{tmp_path}/port", "--seconds", 60)
    assert all(
        part in said for part in ("/dev/pts/", "(a replay)", " gaps;", "40.", "Samples are being lost")
    )
    assert "Mains hum" not in said


@pytest.mark.slow
def test_a_live_sensor_is_timed_with_no_rate_given_or_with_a_wrong_one(tmp_path):
    with contextlib.closing(Bridge("witmotion", tmp_path, rate_hz=100, clock=1)) as bridge:
        bridge.plug()
        check = ("check", "--source", bridge.address.name, "--seconds", 3)
        (found,) = objects(*check)
        assert (found["delivery"]["stated_hz"], found["delivery"]["measured_hz"]) == (
            None,
            pytest.approx(100, rel=0.01),
        )
        assert "not 200. The gateway would read `unknown`. Give --rate" in kingpost(*check, "--rate", 200)
        wrong_kind = ("check", "--source", f"serial:{tmp_path}/port", "--seconds", 1)
        assert "looks like a witmotion: source" in kingpost(*wrong_kind)


def test_it_works_beside_the_gateway_which_loses_nothing(truss, tmp_path):
    with (
        replaying(truss / "baseline.avro", tmp_path / "port", "--speed", 40),
        gateway(truss / "model.kpm", tmp_path / "port", tmp_path / "state") as running,
    ):
        found = running.take(1)
        (seen,) = objects("check", "--source", f"serial:{(tmp_path / 'port').resolve()}")
        found += running.take(4)
    assert (seen["through_gateway"], seen["delivery"]["lost"], seen["problems"]) == (True, 0, [])
    assert [verdict["end_s"] for verdict in found] == [30, 60, 90, 120, 150]


def test_what_it_cannot_open_is_named(tmp_path):
    assert "does not exist" in refusal("check", "--source", f"serial:{tmp_path}/none")
    assert "give --unit" in refusal("check", "--source", f"text:{tmp_path}/none")
