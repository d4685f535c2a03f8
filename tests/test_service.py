"""The gateway with a site file: commissioning, answers, evidence and local outputs."""

import csv
import io
import os
import signal
import socket
import subprocess
import time

import numpy as np
import pytest
from arrivals import arriving
from command import (
    KINGPOST,
    background,
    eventually,
    kingpost,
    objects,
    refusal,
    replaying,
    running_as,
    states,
)
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from kingpost import read
from kingpost.edge.outputs import Output, Outputs
from kingpost.edge.service import config, site
from kingpost.edge.service.gateway import Gateway
from kingpost.edge.service.model import load_model
from kingpost.edge.service.watcher import Watcher
from kingpost.edge.state import clock
from kingpost.edge.state.keeper import Keeper
from kingpost.edge.state.status import Status
from kingpost.hw.recordings import open_recording
from kingpost.hw.samples import Block
from kingpost.hw.wire.frame import Frame, encode
from kingpost.train.simulator.changes import scale_band


def recorded(folder):
    return np.concatenate([open_recording(path).to_array() for path in sorted(folder.glob("*.avro"))])


def test_a_missing_sensor_is_a_state(bridge):
    bridge.configure()
    with running_as("--config", bridge.file) as running:
        assert "does not exist" in running.take(1)[0]["reason"]
        with replaying(bridge.truss / "healthy.avro", bridge.port):
            assert running.until(lambda verdict: verdict["score"] is not None)["state"] == "normal"


def test_with_no_model_it_records_every_sample_across_a_restart(bridge):
    for _ in range(2):
        with bridge.up(model=False) as running:
            bridge.send(windows=2)
            assert states(running.take(6)) == ["learning"] * 6
            assert running.take(1)[0]["state"] == "unknown"
    healthy = read(bridge.truss / "healthy.avro").to_array()
    assert np.array_equal(recorded(bridge.state / "baselines" / "0"), healthy[:24_000])


def test_a_dead_sensor_is_not_learnt_from(bridge, rng):
    with bridge.up(model=False) as running:
        for second in range(20):
            samples = rng.normal(size=(200, 3)) * [second < 10, 0, second < 10]
            bridge.wire.write(encode(Frame(np.float32(samples), 200, 200 * second, 1, replayed=True)))
        first, second = running.take(2)
    assert (first["state"], first["reason"].endswith("ch1 flat")) == ("learning", True)
    assert (second["state"], second["reason"]) == ("unknown", "sensor fault: ch0, ch1, ch2 flat")


def test_a_new_baseline_is_deliberate_and_can_be_cancelled(bridge):
    with bridge.up():
        bridge.flag()
    with bridge.up(model=False):
        assert bridge.status()["state"] == "damage"  # taking the model away clears nothing
    with bridge.up() as running:
        bridge.do("relearn")
        bridge.send()
        running.until(lambda verdict: verdict["state"] == "learning")
    with bridge.up() as running:
        bridge.send()
        running.until(lambda verdict: verdict["state"] == "learning")
        bridge.do("relearn", "--cancel")
        assert bridge.judged()[0]["state"] == "damage"
    assert bridge.kinds() == ["baseline", "damage", "relearn", "resume"]
    assert bridge.events()[2]["name"] == "tester"
    assert len(recorded(bridge.state / "baselines" / str(bridge.events()[2]["id"]))) >= 8000


def test_evidence_replays_to_the_same_scores(bridge):
    with bridge.up():
        live = bridge.judged(windows=5) + bridge.judged("corroded", 12)
    folder = bridge.state / bridge.events()[1]["evidence"]
    again = objects("score", folder / "model.kpm", *sorted(folder.glob("*.avro")))
    assert [(v["score"], v["state"]) for v in again] == [(v["score"], v["state"]) for v in live]


def test_so_does_evidence_from_a_drifting_clock_with_gaps_and_a_thermometer(truss, tmp_path, rng):
    blocks = list(arriving(read(truss / "corroded.avro").to_array(), 200, 1.013, rng).blocks())
    keeper, model, live = Keeper(tmp_path, 10**9), load_model(truss / "model.kpm"), []
    watcher = Watcher(model, keeper, None)
    for number, block in enumerate(blocks):
        celsius = np.float32(rng.normal(9, 1, len(block.accel_g)))
        if number != 1000:
            wandering_hz = block.rate_hz * (1 + rng.normal(0, 3e-4))
            live += watcher.feed(
                Block(block.accel_g, wandering_hz, block.index, 20 * (number == 1001), False, celsius)
            )
    folder = tmp_path / keeper.archive.protect(model.data, again=False)
    again = objects("score", folder / "model.kpm", *sorted(folder.glob("*.avro")))
    assert [v["score"] for v in again] == [v.score for v in live if v.score is not None]
    assert len(again) == 11


@pytest.mark.slow
def test_a_silence_hides_no_flag_and_runs_out(bridge):
    with bridge.up():
        bridge.do("silence", "--hours", 1)
        bridge.flag()
    with bridge.up():
        assert (bridge.status()["state"], bridge.status()["silenced"]) == ("damage", True)
        bridge.do("silence", "--hours", 2 / 3600)
        bridge.until(lambda now: now.sounding)
        eventually(lambda: "run out" in bridge.events()[-1]["reason"])
    assert "168" in refusal(
        "silence", "--state", bridge.state, "--name", "a", "--reason", "b", "--hours", 200
    )


@pytest.mark.slow
def test_a_test_alarm_raises_no_flag_and_needs_a_gateway(bridge):
    with bridge.up(stderr=subprocess.PIPE) as running:
        bridge.do("test-alarm", "--seconds", 3)
        assert "TEST ALARM" in kingpost("status", "--state", bridge.state)
        bridge.until(lambda now: not now.testing)
        assert bridge.judged()[0]["state"] == "normal"
        running.stop()
        assert "TEST ALARM: a test (tester)" in running.process.stderr.read()
    assert "not running" in refusal("test-alarm", "--state", bridge.state, "--name", "tester")


def test_exports_hold_every_window_and_keep_text_as_text(bridge):
    with bridge.up():
        live = bridge.judged("corroded", 9)
        kingpost("ack", "--state", bridge.state, "--name", "=1+1", "--reason", 'Brücke, "Nord"\n\x1b[2J')
        assert bridge.status()["acknowledged"]
    rows = list(csv.DictReader(io.StringIO(kingpost("export", "features", "--state", bridge.state))))
    assert [float(row["score"]) for row in rows] == [verdict["score"] for verdict in live]
    assert float(rows[0]["mode1_hz"]) == pytest.approx(live[0]["frequencies_hz"][0])
    first = read(bridge.truss / "corroded.avro").to_array()[:6000, 2]
    assert float(rows[0]["rms_g_2"]) == pytest.approx(first.std(), rel=1e-3)
    assert (
        len(kingpost("export", "verdicts", "--state", bridge.state, "--until", "2020-01-01").splitlines())
        == 1
    )
    kingpost("export", "events", "--state", bridge.state, "-o", bridge.folder / "events.csv")
    with (bridge.folder / "events.csv").open(encoding="utf-8-sig", newline="") as file:
        ack = next(row for row in csv.DictReader(file) if row["kind"] == "ack")
    assert (ack["name"], ack["reason"]) == ("'=1+1", 'Brücke, "Nord"\n\x1b[2J')
    assert all(map(str.isprintable, kingpost("events", "--state", bridge.state).splitlines()))


def test_a_reader_that_stops_reading_does_not_stop_the_gateway(bridge):
    bridge.configure()
    reading, writing = os.pipe()
    os.write(writing, bytes(65536))
    command = [KINGPOST, "run", "--config", bridge.file]
    with (
        subprocess.Popen(command, stdout=writing, stderr=writing) as process,
        replaying(bridge.truss / "corroded.avro", bridge.port),
    ):
        bridge.until(lambda now: now and now.state == "damage")
        os.close(reading)
        bridge.until(lambda now: "standard output" in now.faults)
        process.terminate()
    os.close(writing)
    assert process.returncode == 0


def test_systemd_is_told_the_state_and_its_watchdog_is_fed(bridge):
    bridge.configure()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(bridge.folder / "notify"))
        systemd.settimeout(60)
        env = os.environ | {"NOTIFY_SOCKET": str(bridge.folder / "notify"), "WATCHDOG_USEC": "1000000"}
        with background("run", "--config", bridge.file, env=env) as process:
            said = list(iter(lambda: systemd.recv(4096), b"WATCHDOG=1"))
            process.send_signal(signal.SIGTERM)
    assert b"READY=1" in said
    assert said[0].startswith(b"STATUS=unknown")


class Fed:
    trouble = "nothing is sent"

    def __init__(self):
        self.blocks = []

    def read(self):
        time.sleep(0.05)
        blocks, self.blocks = self.blocks, []
        return blocks


class Broken(Output):
    name = "broken"

    def status(self, now):
        raise RuntimeError("no such device")


@pytest.mark.slow
def test_the_lines_follow_the_flag_and_pulse_only_while_it_watches(bridge, monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    alarm, alive = map(Device.pin_factory.pin, (17, 27))
    bridge.configure("[gpio]\nalarm = 17\nalive = 27\n")
    bridge.state.mkdir()
    outputs = Outputs([Broken(), *site.outputs_of(config.load(bridge.file), bridge.state)])
    source, model = Fed(), load_model(bridge.truss / "model.kpm")
    gateway = Gateway(model, source, Keeper(bridge.state, 10**9), outputs, Status("", "", "", False), False)

    def pulses(name=None):
        source.blocks = (
            [Block(read(bridge.truss / f"{name}.avro").to_array(), 200, 0, replayed=True)] if name else []
        )
        gateway.turn()
        alive.clear_states()
        until_s = time.monotonic() + 2
        while time.monotonic() < until_s:
            gateway.turn()
        return len(alive.states) > 2

    def do(*command):
        with background(*command, "--state", bridge.state, "--name", "a", "--reason", "b") as process:
            while process.poll() is None:
                gateway.turn()

    assert (pulses(), alarm.state) == (False, False)
    assert (pulses("healthy"), alarm.state) == (True, False)
    do("test-alarm", "--seconds", 2)
    assert alarm.state
    pulses()
    assert (pulses(), alive.state, alarm.state) == (False, False, False)
    assert (pulses("corroded"), alarm.state) == (True, True)
    do("silence", "--hours", 1)
    assert not alarm.state
    assert bridge.status()["faults"] == {"broken": "no such device"}
    outputs.close()


@pytest.mark.parametrize(("date_is_set", "last"), [(False, "watch"), (True, "damage")])
def test_a_drop_across_an_outage_of_unknown_length_is_not_sudden(
    palisaden_model, ambient, tmp_path, monkeypatch, date_is_set, last
):
    model = load_model(palisaden_model)

    def session(samples):
        keeper = Keeper(tmp_path, 10**9)
        found = list(Watcher(model, keeper, None).feed(Block(samples, 100, 0)))
        keeper.close()
        return found[-1].state

    assert session(ambient[360_000:450_000]) == "normal"
    monkeypatch.setattr(clock, "now", lambda: clock.Stamp(time.time(), "rebooted", 30))
    monkeypatch.setattr(clock, "date_is_set", lambda: date_is_set)
    assert session(scale_band(ambient[450_000:510_000], 100, 0, 50, 0.98)) == last
