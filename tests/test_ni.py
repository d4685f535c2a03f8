"""The real `nidaqmx` package, against a stand-in for NI's server."""

import contextlib
import time

import numpy as np
import pytest
from command import background, eventually, kingpost, refusal
from daq import Daq
from devices import RATE_HZ, circle_v, gather, ni_address, ni_options, steps_s
from nidaqmx.constants import AcquisitionType, TerminalConfiguration

from kingpost.hw.errors import InputError
from kingpost.hw.links import key
from kingpost.hw.ni.decimator import RAIL_V, REACH, Decimator
from kingpost.hw.recordings import open_recording
from kingpost.hw.sources.address import make_source

pytestmark = pytest.mark.slow


@pytest.fixture
def daq():
    with contextlib.closing(Daq(circle_v)) as stand_in:
        yield stand_in


@contextlib.contextmanager
def opened(daq, **changes):
    with contextlib.closing(make_source(ni_address(daq, **changes))) as source:
        source.open()
        yield source


def joined(blocks):
    return np.concatenate([block.accel_g for block in blocks])


def test_the_task_is_set_up_as_asked(daq):
    scale = {"sensitivity_mv_per_g": (250, -500), "offset_mv": (2500, 2000)}
    with opened(daq, name="ni:Dev1/ai2,ai0", differential=True, **scale) as source:
        (task,) = daq.tasks.values()
        accel_g = joined(gather(source, 0.2))
    assert (task["inputs"], task["terminals"]) == ([2, 0], TerminalConfiguration.DIFF.value)
    assert (task["mode"], task["buffer"] / task["rate_hz"]) == (AcquisitionType.CONTINUOUS.value, 30)
    assert accel_g[:, 0] == pytest.approx(2, abs=0.002)
    assert -1.502 < accel_g[:, 1].min() <= accel_g[:, 1].max() < -0.498
    assert not daq.tasks


@pytest.mark.parametrize(("forced_hz", "rate_hz"), [(1000, 100), (1030, 103)])
def test_the_rate_that_the_device_chose_is_the_one_used(daq, forced_hz, rate_hz):
    daq.forced_hz = forced_hz
    with opened(daq, rate_hz=100) as source:
        blocks = gather(source, 0.5)
    assert blocks[0].rate_hz == rate_hz
    assert steps_s(joined(blocks)).mean() == pytest.approx(1 / rate_hz, rel=0.002)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (-200279, "overran"),
        (-200361, "overran"),
        (-50103, "in use by another program"),
        (-201003, "has gone"),
        (-88705, "has gone"),
        (-88709, "has gone"),
        (-1234, "failed: The driver's own words"),
    ],
)
def test_an_error_in_mid_stream_is_a_gap(daq, code, cause):
    with opened(daq) as source:
        before = gather(source, 0.1)
        daq.errors = {"read": code}
        assert (source.read(), cause in source.trouble, str(code) in source.trouble) == ([], True, True)
        daq.errors = {}
        after = gather(source, 0.1)
    assert after[0].lost > 0
    assert after[0].index == before[-1].end + after[0].lost


def test_a_read_that_times_out_keeps_the_samples_it_got(daq):
    with opened(daq) as source:
        blocks = gather(source, 0.1)
        daq.stalled_s = time.monotonic() + 0.033
        blocks += source.read() + source.read()
        daq.stalled_s = None
        blocks += gather(source, 1.5)
    assert not any(block.lost for block in blocks)
    assert steps_s(joined(blocks)) * RATE_HZ == pytest.approx(1, abs=0.1)


def test_a_slow_link_keeps_up(daq):
    with opened(daq) as source:
        daq.delay_s = 0.12
        blocks = gather(source, 3)
    assert np.mean([len(block.accel_g) for block in blocks[1:]]) >= 2 * 0.11 * RATE_HZ
    assert not any(block.lost for block in blocks)


def test_a_device_that_stays_quiet_is_started_again(daq):
    with opened(daq) as source:
        gather(source, 0.1)
        daq.stalled_s = time.monotonic()
        eventually(lambda: not source.read() and "stopped delivering" in source.trouble)
        daq.stalled_s = None
        assert gather(source, 0.1)[0].lost > 2 * RATE_HZ


def test_a_silent_link_is_given_up_and_its_task_is_ended_later(daq):
    with opened(daq) as source:
        gather(source, 0.1)
        daq.answering.clear()
        assert (source.read(), "does not answer" in source.trouble) == ([], True)
        assert "began_s" in next(iter(daq.tasks.values()))
        daq.answering.set()
        assert gather(source, 0.1)[0].restarted


def test_a_killed_reader_does_not_keep_the_device_and_a_living_one_does(daq, tmp_path):
    record = ("record", *ni_options(daq), "--rate", 200, "--seconds")
    with background(*record, 600, "-o", tmp_path / "a.avro") as first:
        eventually((tmp_path / "a.avro").exists)
        assert "in use by another kingpost" in refusal(*record, 1, "-o", tmp_path / "b.csv")
        first.kill()
    assert "0 samples lost" in kingpost(*record, 1, "-o", tmp_path / "b.csv")
    assert open_recording(tmp_path / "b.csv").to_array()[:, 2] == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize(
    ("changes", "errors", "cause"),
    [
        ({"name": "ni:Dev2/ai0"}, {}, "its name in NI MAX"),
        ({}, {"timing": -200077}, "refuses the rate"),
        ({}, {"start": -50103}, "in use by another program"),
        ({"ni_server": None}, {}, "driver is not installed"),
        ({"name": "ni:Dev1/ai0:8"}, {}, "single-ended inputs are ai0 to ai7"),
        ({"name": "ni:Dev1/ai4", "differential": True}, {}, "differential inputs are ai0 to ai3"),
        ({"name": "ni:Dev1/ai0,ai0"}, {}, "twice"),
        ({"name": "ni:Dev1/ao0"}, {}, "as in ni:Dev1/ai0:2"),
        ({"name": "ni:Dev1/ai0,Dev2/ai1"}, {}, "one device"),
        ({"rate_hz": 20_000}, {}, "16666 at most"),
        ({"rate_hz": 20}, {}, "50 at least"),
        ({"sensitivity_mv_per_g": None}, {}, "give --sensitivity"),
        ({"sensitivity_mv_per_g": (1, 2)}, {}, "2 values for 3 channels"),
        ({"sensitivity_mv_per_g": (0,)}, {}, "cannot be 0"),
    ],
)
def test_what_stops_it_at_the_start_is_named(daq, changes, errors, cause):
    daq.errors = errors
    with pytest.raises(InputError, match=cause), opened(daq, **changes):
        pass
    assert not daq.tasks


def test_a_server_with_a_key_talks_only_to_its_holders(tmp_path):
    for name in "ab":
        key.create(tmp_path / name)
    with contextlib.closing(Daq(circle_v, key=tmp_path / "a")) as daq:
        with opened(daq, ni_key=tmp_path / "a") as source:
            assert gather(source, 0.1)
        with pytest.raises(InputError, match="does not answer"), opened(daq, ni_key=tmp_path / "b"):
            pass


def decimated(volts, factor, size=640):
    decimator = Decimator(factor, 1)
    return np.concatenate([decimator.feed(volts[i : i + size, None]) for i in range(0, len(volts), size)])[
        :, 0
    ]


@pytest.mark.parametrize("factor", [2, 10, 64])
def test_decimation_keeps_the_band_and_takes_out_the_rest(factor):
    times_s = np.arange(2000 * factor) / (100 * factor)
    for hz in (4, 44):
        found = decimated(np.sin(2 * np.pi * hz * times_s), factor, 7 * factor + 1)
        assert found == pytest.approx(
            np.sin(2 * np.pi * hz * (REACH + np.arange(len(found))) / 100), abs=2e-3
        )
    for hz in (50, 50.1, 51, 60, 96, 99):
        assert np.abs(decimated(np.sin(2 * np.pi * hz * times_s + 1), factor, 10 * factor)).max() < 1e-4


def test_decimation_hides_neither_clipping_nor_a_dead_input():
    loud = (11 * np.sin(np.arange(64_000) / 300)).clip(-10, 10)
    assert np.mean(np.abs(decimated(loud, 64)) == RAIL_V) > 0.2
    assert set(decimated(np.full(64_000, 1.234), 64)) == {1.234}
