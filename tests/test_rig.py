"""`replay` with faults. With `--ports A,B`, the hardware-in-the-loop tests run on that real pair of ports."""

import contextlib
import re

import numpy as np
import pytest
from campaign import WRONG, audit, seeded, through_a_port, through_the_decoder
from command import background, eventually, gateway, kingpost, objects, refusal, states
from devices import null_modem
from numpy.lib.stride_tricks import sliding_window_view

from kingpost import Recording, fit, read
from kingpost.cli.replay import FAULTS
from kingpost.hw.recordings import open_recording
from kingpost.hw.sources.address import Address, make_source
from kingpost.hw.wire.witmotion import G_PER_STEP

KINDS = {"frames": "serial", "text": "text", "witmotion": "witmotion"}
BAUD = ("--baud", 921_600)
GIVEN = ("--rate", 200, "--unit", "g")


@pytest.fixture
def ports(request, tmp_path):
    """The sending and the receiving end."""
    if real := request.config.getoption("--ports"):
        yield real.split(",")
    else:
        with null_modem(tmp_path / "a", tmp_path / "b"):
            yield tmp_path / "a", tmp_path / "b"


@pytest.fixture(scope="module")
def quick_model(truss, made_once):
    """With windows of 2 s, for tests in real time."""

    def quick(folder):
        fit(truss / "healthy.avro", window_s=2).save(folder / "model.kpm")

    return made_once(quick) / "model.kpm"


@contextlib.contextmanager
def listening_gateway(model, ports, form, state):
    with gateway(model, ports[1], state, *BAUD, *GIVEN, kind=KINDS[form]) as running:
        running.until(lambda verdict: "is silent" in verdict["reason"])
        yield running


def test_ten_thousand_faults_corrupt_nothing_and_are_all_counted(rng):
    counts = None
    for seed in range(20):
        samples = rng.normal(size=(25_000, 2)).astype(np.float32)
        steps = seeded(samples, 20, 1.7, seed)
        found = audit(samples, steps, through_the_decoder(steps), 16)
        counts = found + counts if counts else found
    assert sum(counts[kind] for kind in FAULTS) > 10_000
    assert (counts["gaps"] > 8000, counts["windows"] > 10_000) == (True, True)
    assert {name: counts[name] for name in WRONG} == dict.fromkeys(WRONG, 0)


def test_faults_on_a_real_recording_are_never_damage(palisaden, ambient, tmp_path):
    samples = ambient[360_000:]
    steps = seeded(samples, 100, 90, 1)
    blocks = through_a_port(steps, tmp_path / "port")
    counts = audit(samples, steps, blocks, 6000)
    assert (counts["unplug"] > 0, [name for name in WRONG if counts[name]]) == (True, [])
    found = list(palisaden.verdicts(Recording.from_blocks(blocks)))
    assert {verdict.state for verdict in found if verdict.score is not None} == {"normal"}
    assert {verdict.state for verdict in found if verdict.score is None} == {"unknown"}


def test_a_counter_that_wraps_loses_nothing(tmp_path, rng):
    np.save(tmp_path / "a.npy", samples := rng.normal(size=(4000, 1)).astype(np.float32))
    wrap = ("--faults", "wrap", "--every", 5, "--speed", 100, *GIVEN)
    with (
        background("replay", tmp_path / "a.npy", "--pty", tmp_path / "port", *wrap),
        contextlib.closing(make_source(Address(f"serial:{tmp_path}/port"))) as source,
    ):
        eventually((tmp_path / "port").exists)
        source.open()
        blocks = []
        eventually(lambda: blocks.extend(source.read()) or (blocks and blocks[-1].end == 4000))
        assert source._sequencer._previous.counter < 3500
    assert np.array_equal(Recording.from_blocks(blocks).to_array(), samples)


def test_what_cannot_be_replayed_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((100, 2)))
    replay = ("replay", tmp_path / "a.npy", "--pty", tmp_path / "port", *GIVEN)
    assert "WitMotion sends 3 channels" in refusal(*replay, "--format", "witmotion")
    assert "needs --speed 1" in refusal(*replay, "--clock-error", 2, "--speed", 10)
    assert "not one of drop" in refusal(*replay, "--faults", "rain")


@pytest.mark.hardware
@pytest.mark.parametrize("form", KINDS)
def test_each_format_brings_the_samples_through(truss, ports, tmp_path, form):
    source = ("--source", f"{KINDS[form]}:{ports[1]}", *BAUD, *GIVEN)
    with background(
        "replay", truss / "healthy.avro", "--port", ports[0], "--format", form, "--speed", 8, *BAUD
    ):
        assert "0 samples lost" in kingpost("record", *source, "--seconds", 10, "-o", tmp_path / "c.avro")
    sent, got = (open_recording(path).to_array() for path in (truss / "healthy.avro", tmp_path / "c.avro"))
    start = np.abs(sliding_window_view(sent, (8, 3)) - got[:8]).sum(axis=(1, 2, 3)).argmin()
    assert np.abs(sent[start : start + len(got)] - got).max() <= (
        G_PER_STEP / 2 if form == "witmotion" else 0
    )


@pytest.mark.hardware
@pytest.mark.parametrize("form", KINDS)
def test_the_gateway_outlives_every_fault(truss, quick_model, ports, tmp_path, form):
    np.save(tmp_path / "c.npy", read(truss / "baseline.avro").to_array()[:12_000])
    replay = (
        "replay",
        tmp_path / "c.npy",
        "--port",
        ports[0],
        "--format",
        form,
        "--speed",
        10,
        *BAUD,
        *GIVEN,
    )
    with listening_gateway(quick_model, ports, form, tmp_path / "state") as running:
        said = kingpost(*replay, "--faults", "all", "--every", 5, "--seed", 1)
        found = running.up_to(lambda verdict: "no data" in verdict["reason"])
    assert set(re.findall(r"s  (\w+)", said)) == set(FAULTS) - {"wrap"}
    assert "damage" not in states(found)
    assert states(found).count("normal") >= 10
    assert sum(verdict["reason"].startswith("gap") for verdict in found) >= 5


@pytest.mark.hardware
@pytest.mark.parametrize(("form", "percent"), [("frames", 2), ("text", -2)])
def test_a_wrong_clock_is_measured_on_the_wire(truss, quick_model, ports, tmp_path, form, percent):
    replay = ("replay", truss / "baseline.avro", "--port", ports[0], "--format", form, *BAUD)
    with (
        listening_gateway(quick_model, ports, form, tmp_path / "state") as running,
        background(*replay, "--clock-error", percent),
    ):
        running.until(lambda verdict: verdict["score"] is not None)
        (checked,) = objects("check", "--source", f"{KINDS[form]}:{ports[1]}", "--seconds", 8)
        found = [running.until(lambda verdict: verdict["score"] is not None) for _ in range(5)]
    assert checked["through_gateway"]
    assert checked["delivery"]["measured_hz"] == pytest.approx(200 + 2 * percent, rel=0.003)
    assert "damage" not in states(found)
    usual = objects("score", quick_model, truss / "baseline.avro")[1:6]
    seen_hz, usual_hz = (np.array([v["frequencies_hz"] for v in run], float) for run in (found, usual))
    assert np.nanmedian(seen_hz / usual_hz) == pytest.approx(1, abs=0.005)
