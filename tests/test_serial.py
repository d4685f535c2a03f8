"""`replay` and `record`, through real pseudo-terminals."""

import contextlib
import os
import threading
import time
import tty
import types

import numpy as np
import pytest
from command import attempt, background, eventually, kingpost, refusal, replaying
from devices import Bridge, gather

from kingpost import Recording
from kingpost.hw.links.port import PortLink
from kingpost.hw.links.pseudo_terminal import PseudoTerminal
from kingpost.hw.recordings import open_recording
from kingpost.hw.rig.faults import Faults
from kingpost.hw.rig.replay import play, script
from kingpost.hw.sources.address import Address, make_source
from kingpost.hw.wire.frame import FrameDecoder

GIVEN = ("--rate", 100, "--unit", "g")


@pytest.fixture
def samples(tmp_path, rng):
    values = rng.normal(0, 0.01, (3000, 3)).astype(np.float32)
    np.save(tmp_path / "a.npy", values)
    return values


@pytest.mark.parametrize("name", ["b.avro", "b.csv"])
def test_record_gets_the_very_samples_replayed(tmp_path, samples, name):
    with replaying(tmp_path / "a.npy", tmp_path / "port", *GIVEN):
        said = kingpost(
            "record", "--source", f"serial:{tmp_path}/port", "--seconds", 25.1, "-o", tmp_path / name
        )
    assert "25.1 s recorded, 0 samples lost" in said
    assert np.array_equal(open_recording(tmp_path / name).to_array(), samples[:2510])


def test_a_killed_recorder_keeps_what_had_arrived(tmp_path, samples):
    path = tmp_path / "b.avro"
    with (
        replaying(tmp_path / "a.npy", tmp_path / "port", *GIVEN),
        background("record", "--source", f"serial:{tmp_path}/port", "--seconds", 60, "-o", path) as recorder,
    ):
        eventually(lambda: path.exists() and path.stat().st_size > samples.nbytes)
        recorder.kill()
    kept = open_recording(path).to_array()
    assert len(kept) >= 2800
    assert np.array_equal(kept, samples[: len(kept)])


def test_replay_on_an_existing_port(tmp_path, samples):
    master, slave = os.openpty()
    tty.setraw(slave)
    decoder, frames = FrameDecoder(), []
    with background("replay", tmp_path / "a.npy", "--port", os.ttyname(slave), "--speed", 100, *GIVEN):
        while sum(len(frame.values) for frame in frames) < len(samples):
            frames += decoder.feed(os.read(master, 4096))
    os.close(master)
    os.close(slave)
    assert np.array_equal(np.concatenate([frame.accel_g for frame in frames]), samples)
    assert all(frame.replayed for frame in frames)


def test_replay_sleeps_toward_absolute_deadlines(monkeypatch):
    now, sent = [0.0], []

    def slow_write(_):
        sent.append(now[0])
        now[0] += 0.1

    monkeypatch.setattr("time.monotonic", lambda: now[0])
    monkeypatch.setattr("time.sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))
    wire = types.SimpleNamespace(write=slow_write, flush=lambda: None)
    play(script(Recording.from_array(np.zeros(1000), 100, "g"), "frames", Faults()), wire, 2, print)
    assert sent[-1] == pytest.approx(5)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\xf8\x80\x00" * 100, "baud rate (9600)"),
        (b"0.01,0.02,0.98\r\n" * 20, "looks like a text: source"),
        (b"no ADXL355 answers\r\n", "says 'no ADXL355 answers'"),
    ],
)
def test_bytes_that_are_no_frames_point_to_their_cause(tmp_path, data, cause):
    with (
        contextlib.closing(PseudoTerminal(tmp_path / "port")) as wire,
        contextlib.closing(make_source(Address(f"serial:{tmp_path}/port", 9600))) as source,
    ):
        wire.plug()
        source.open()
        threading.Thread(target=wire.write, args=[data]).start()
        assert eventually(lambda: not source.read() and cause in source.trouble)


def test_a_port_that_stays_silent_is_opened_anew(tmp_path, monkeypatch):
    monkeypatch.setattr(PortLink, "patience_s", 0.3)
    with (
        contextlib.closing(PseudoTerminal(tmp_path / "port")) as hung,
        contextlib.closing(Bridge("serial", tmp_path)) as bridge,
        contextlib.closing(make_source(bridge.address)) as source,
    ):
        hung.plug()
        source.open()
        bridge.plug()
        assert gather(source, 0.1)


@pytest.mark.parametrize("lines", [9, 30])
@pytest.mark.slow
def test_a_sketchs_progress_lines_are_not_recorded(tmp_path, lines):
    def sketch():
        wire.wait_for_reader()
        for number in range(lines):
            wire.write(b"Calibration step %d\r\n" % number)
            time.sleep(0.1)
        wire.write(b"0.1,0.2,1.0\r\n" * 200)

    with contextlib.closing(PseudoTerminal(tmp_path / "port")) as wire:
        wire.plug()
        threading.Thread(target=sketch, daemon=True).start()
        said = kingpost(
            "record", "--source", f"text:{tmp_path}/port", *GIVEN, "--seconds", 2, "-o", tmp_path / "b.csv"
        )
    assert "0 samples lost" in said
    assert open_recording(tmp_path / "b.csv").to_array().shape == (200, 3)


@pytest.mark.slow
def test_record_stops_when_the_rate_given_is_far_from_the_truth(tmp_path):
    with contextlib.closing(Bridge("text", tmp_path, rate_hz=50)) as bridge:
        bridge.plug()
        done = attempt(
            "record", "--source", bridge.address.name, *GIVEN, "--seconds", 60, "-o", tmp_path / "b.csv"
        )
    assert (done.returncode, "wrong sample rate (5" in done.stderr.splitlines()[-1]) == (2, True)


def test_bad_ports_are_named(tmp_path, samples):
    record = ("record", "--seconds", 1, "-o", tmp_path / "b.avro", "--source")
    assert "does not exist" in refusal(*record, f"serial:{tmp_path}/none")
    assert "cannot be used as a serial port" in refusal(*record, f"serial:{tmp_path}/a.npy")
    assert "give --rate HZ and --unit" in refusal(*record, f"text:{tmp_path}/none")
    assert "HOST:PORT" in refusal(*record, "tcp:7411")
    assert "serial:PORT" in refusal(*record, "usb")
    assert "already exists" in refusal("replay", tmp_path / "a.npy", "--pty", tmp_path / "a.npy", *GIVEN)
    assert not (tmp_path / "b.avro").exists()
