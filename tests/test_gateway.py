"""The gateway process, fed over pseudo-terminals."""

import contextlib
import json
import time
from pathlib import Path

import numpy as np
import pytest
from command import eventually, gateway, kingpost, objects, over_serial, refusal, replaying, states

from kingpost import load, read
from kingpost.edge.state import status
from kingpost.hw.links.pseudo_terminal import PseudoTerminal
from kingpost.hw.wire.frame import Frame, encode


@pytest.fixture
def site(truss, tmp_path):
    """The model, the port and the state folder."""
    return truss / "model.kpm", tmp_path / "port", tmp_path / "state"


@pytest.fixture
def healthy(truss):
    return read(truss / "healthy.avro").to_array()


def state_of(folder):
    return objects("status", "--state", folder)[0]["state"]


@contextlib.contextmanager
def wired(site, *options):
    """A gateway, and a function that sends it samples as frames."""
    (wire := PseudoTerminal(site[1])).plug()
    with contextlib.closing(wire), gateway(*site, *options) as running:
        wire.wait_for_reader()

        def send(samples, first=0, boot_id=1, replayed=True, spoilt=None):
            for start in range(0, len(samples), 200):
                raw = encode(
                    Frame(samples[start : start + 200], 200, first + start, boot_id, replayed=replayed)
                )
                wire.write(raw[:-1] if start == spoilt else raw)

        yield running, send


def test_gaps_and_temperatures_give_the_same_verdicts_as_score(truss, tmp_path):
    kingpost("simulate", "-o", tmp_path / "day.avro", "--days", 0.25, "--first-day", 120)
    found = over_serial(truss / "model.kpm", tmp_path / "day.avro", tmp_path)
    assert "after a gap of 59.5 min" in found[1]["reason"]
    assert found[1]["temperature_c"] is not None


def test_a_far_end_that_closes_is_unknown_until_it_returns(truss, site):
    with contextlib.ExitStack() as first:
        first.enter_context(replaying(truss / "healthy.avro", site[1]))
        with gateway(*site) as running:
            assert set(states(running.take(12))) == {"normal"}
            assert running.take(1)[0]["reason"].startswith("no data: port")
            assert state_of(site[2]) == "unknown"
            first.close()
            with replaying(truss / "healthy.avro", site[1]):
                assert running.until(lambda verdict: verdict["score"] is not None)["state"] == "normal"
    assert "not running" in kingpost("status", "--state", site[2])


def test_a_bad_frame_and_a_reboot_are_gaps(site, healthy):
    with wired(site) as (running, send):
        send(healthy[:20_000], spoilt=7000)
        send(healthy[:6000], boot_id=2)
        found = running.take(6)
    assert states(found) == ["normal", "unknown", "normal", "normal", "unknown", "normal"]
    assert [found[1]["reason"], found[4]["reason"]] == [
        "gap: 200 samples lost",
        "gap: the sensor bridge restarted",
    ]


def test_live_samples_that_outrun_their_stated_rate_are_a_sensor_fault(site, healthy):
    with wired(site) as (running, send):
        send(healthy[:24_000], replayed=False)
        last = running.until(lambda verdict: verdict["end_s"] == 120)
    assert (last["state"], "wrong sample rate" in last["reason"]) == ("unknown", True)


def test_a_source_that_stops_fitting_the_model_is_unknown_until_it_fits(site, healthy):
    with wired(site) as (running, send):
        send(healthy[:6000])
        send(healthy[:1000, :2], boot_id=2)
        send(healthy[6000:12_000], boot_id=3)
        found = running.take(3)
    assert states(found) == ["normal", "unknown", "normal"]
    assert "has 2 channels" in found[1]["reason"]


def test_temperature_from_a_second_input(site, healthy, tmp_path):
    (tmp_path / "celsius").write_text("-3.5\n")
    with wired(site, "--temperature", tmp_path / "celsius") as (running, send):
        send(healthy[:6000])
        assert "at -3.5 C" in running.take(1)[0]["reason"]


def test_damage_outlives_a_kill_and_an_ack_but_not_a_reset(truss, site, healthy):
    answer = ("--state", site[2], "--name", "inspector", "--reason", "seen")
    with replaying(truss / "corroded.avro", site[1]), gateway(*site) as running:
        running.until(lambda verdict: verdict["state"] == "damage")
        running.process.kill()
    kingpost("ack", *answer)
    with wired(site) as (running, send):
        send(healthy[:6000])
        assert running.take(1)[0]["state"] == state_of(site[2]) == "damage"
        kingpost("reset", *answer)
        eventually(lambda: "waiting" in status.read(site[2]).reason)
        send(healthy[6000:12_000], first=6000)
        assert running.until(lambda verdict: verdict["score"] is not None)["state"] == "normal"
    assert [event["kind"] for event in objects("events", "--state", site[2])] == [
        "baseline",
        "damage",
        "ack",
        "reset",
    ]
    assert "no damage flag" in refusal("reset", *answer)


@pytest.mark.slow
def test_a_flag_outlives_retraining_on_the_same_samples_with_another_window(truss, site, healthy, tmp_path):
    with replaying(truss / "corroded.avro", site[1]), gateway(*site) as running:
        running.until(lambda verdict: verdict["state"] == "damage")
    kingpost("train", truss / "baseline.avro", "-o", tmp_path / "short.kpm", "--window", 15)
    with wired((tmp_path / "short.kpm", *site[1:])) as (running, send):
        send(healthy[:3000])
        assert [(v["state"], v["cause"]) for v in running.take(1)] == [("damage", "latched")]


def test_a_flag_returns_after_a_reset_while_the_damage_is_there(truss, site):
    before, after = np.split(read(truss / "corroded.avro").to_array(), [54_000])
    with wired(site) as (running, send):
        send(before)
        assert running.take(9)[-1]["state"] == "damage"
        kingpost("reset", "--state", site[2], "--name", "inspector", "--reason", "nothing found")
        eventually(lambda: "waiting" in status.read(site[2]).reason)
        send(after, first=len(before))
        assert running.until(lambda verdict: verdict["score"] is not None)["state"] == "damage"
    assert [event["kind"] for event in objects("events", "--state", site[2])][-2:] == ["reset", "damage"]


def test_a_restart_after_the_alarms_state_was_saved_changes_no_verdict(truss, site):
    model = Path(__file__).parent / "released" / "bundle-2.kpm"  # its windows are 1,000 samples
    samples = np.vstack(
        [read(truss / f"{name}.avro").to_array() for name in ("baseline", "healthy", "corroded")]
    )
    found = []
    for start, stop in (0, 255_000), (255_000, len(samples)):
        with wired((model, *site[1:])) as (running, send):
            send(samples[start:stop], first=start)
            found += running.take((stop - start) // 1000)
    expected = load(model).score(samples, rate_hz=200, unit="g")
    assert [verdict["reason"] for verdict in found] == expected.reason.tolist()
    assert (found[254]["state"], found[-1]["state"]) == ("watch", "damage")


def test_evidence_outlives_a_restart(truss, site):
    corroded, found = read(truss / "corroded.avro").to_array(), []
    for part in np.split(corroded, 3)[:2]:  # neither is enough alone
        with wired(site) as (running, send):
            send(part)
            found.append(running.take(4)[-1]["state"])
    assert found == ["watch", "damage"]


def test_a_second_gateway_on_one_state_folder_is_refused(site):
    with wired(site):
        assert "another gateway" in refusal(
            "run", "--model", site[0], "--source", "serial:x", "--state", site[2]
        )


def test_a_missing_port_or_a_source_that_does_not_fit_is_named(site, tmp_path, healthy):
    run = ("run", "--model", site[0], "--source", f"serial:{site[1]}", "--state", site[2])
    assert "does not exist" in refusal(*run)
    np.save(tmp_path / "two.npy", healthy[:, :2])
    with replaying(tmp_path / "two.npy", site[1], "--rate", 200, "--unit", "g"):
        assert "has 2 channels, but the model has 3" in refusal(*run)
    assert state_of(site[2]) == "unknown"


@pytest.mark.parametrize(
    ("last", "shown"), [("normal", "unknown"), ("watch", "unknown"), ("damage", "damage")]
)
def test_a_gateway_that_has_stopped_reporting_is_never_green(tmp_path, last, shown):
    old = status.Status(last, "", "id", False, updated_s=time.time() - 60)
    (tmp_path / "status.json").write_text(json.dumps(vars(old)))
    assert state_of(tmp_path) == shown
