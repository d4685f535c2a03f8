"""The bridge's firmware, built by make and run under simavr."""

import contextlib
import shutil
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from command import gateway, kingpost, require, states
from scipy.signal import lfilter

from kingpost import Recording
from kingpost.hw.links.pseudo_terminal import PseudoTerminal
from kingpost.hw.sources.sequencer import Sequencer
from kingpost.hw.wire.frame import FrameDecoder

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
MODES_HZ = (9.0, 21.0)
TOOLS = "gcc-avr avr-libc arduino-core-avr libsimavr-dev libelf-dev"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    require(shutil.which("avr-g++") and Path("/usr/include/simavr").is_dir(), f"Debian's {TOOLS}")
    folder = tmp_path_factory.mktemp("firmware")
    subprocess.run(["make", "-C", ROOT, "firmware", f"OUT={folder}"], check=True)
    libraries = ["-I/usr/include/simavr", "-lsimavr", "-lelf", "-lm"]
    subprocess.run(
        ["cc", "-O2", ROOT / "tests/simavr/board.c", *libraries, "-o", folder / "board"], check=True
    )
    return folder


def structure(seconds, rate_hz, seed):
    """Two modes under a flat excitation, with gravity. The same structure at any rate."""
    rng, size = np.random.default_rng(seed), round(seconds * rate_hz)
    poles = np.exp(2 * np.pi * np.array(MODES_HZ) / rate_hz * (1j - 0.015))
    modal = np.transpose(
        [lfilter([1, 0, -1], np.poly([p, p.conj()]).real, rng.normal(size=size)) for p in poles]
    )
    shaken = modal / modal.std(axis=0) @ [[0.1, 0.05, 0.1], [0.05, -0.1, 0.1]]
    return (shaken + rng.normal(0, 0.002 * rate_hz**0.5, (size, 3)) + [0, 0, 1]).astype(np.float32)


def board(built, sensor, signal_g, rate_hz, clock=1, speed=1000, fault=()):
    signal_g.astype(np.float32).tofile(built / "signal")
    arguments = (built / "board", built / f"{sensor}.elf", built / "signal", rate_hz, clock, speed, *fault)
    return subprocess.Popen(list(map(str, arguments)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def output(*given, **named):
    with board(*given, **named) as process:
        data = process.stdout.read()
    return data, Sequencer().place(FrameDecoder().feed(data), 0)


def test_the_adxl355s_every_bit_arrives(built, rng):
    steps = rng.integers(-(2**19), 2**19, (501, 3))
    _, blocks = output(built, "adxl355", steps / 256_000, 250)
    assert np.array_equal(
        np.rint(Recording.from_blocks(blocks).to_array().astype(float) * 256_000), steps[:480]
    )
    assert (blocks[0].rate_hz, blocks[0].mean_temperature_c) == (250, pytest.approx(14.94, abs=0.01))


@pytest.mark.parametrize("fault", ["unplug", "overrun"])
def test_samples_that_the_adxl355_loses_are_a_gap(built, fault):
    ramp = np.arange(1000)[:, None] * [1, 2, 3] / 256_000
    data, blocks = output(built, "adxl355", ramp, 250, fault=(fault, 1, 2.5))
    assert [block.restarted for block in blocks].count(True) == 1
    steps = np.rint(Recording.from_blocks(blocks).to_array().astype(float) * 256_000)
    assert np.array_equal(steps, steps[:, :1] * [1, 2, 3])
    counted = np.diff(np.concatenate([np.arange(block.index, block.end) for block in blocks]))
    assert (np.diff(steps[:, 0])[counted == 1] == 1).all()
    assert (b"no ADXL355 answers" in data) == (fault == "unplug")


def test_analog_inputs_are_scaled_timed_and_filtered(built):
    times_s = np.arange(30_000) / 10_000
    tones = np.column_stack(
        [np.sin(2 * np.pi * 5 * times_s), np.sin(2 * np.pi * 195 * times_s), 1 + 0 * times_s]
    )
    _, blocks = output(built, "analog", tones, 10_000)
    found = Recording.from_blocks(blocks).to_array()
    phases = 2 * np.pi * 5 * np.arange(len(found)) / blocks[0].rate_hz
    fit, left, *_ = np.linalg.lstsq(np.column_stack([np.sin(phases), np.cos(phases), phases**0]), found[:, 0])
    assert (np.hypot(*fit[:2]), np.sqrt(left[0] / len(found))) == pytest.approx((1, 0), abs=0.005)
    assert found[:, 1].std() < 0.01
    assert found[:, 2] == pytest.approx(1, abs=0.02)


@pytest.fixture(scope="module")
def model(built):
    np.save(built / "baseline.npy", structure(600, 1000, 1).reshape(-1, 10, 3).mean(axis=1))
    kingpost(
        "train", built / "baseline.npy", "-o", built / "m.kpm", "--rate", 100, "--unit", "g", "--window", 4
    )
    return built / "m.kpm"


@pytest.mark.parametrize(("sensor", "rate_hz", "clock"), [("adxl355", 255, 1.02), ("analog", 1000, 1)])
def test_the_real_gateway_reads_it(built, model, tmp_path, sensor, rate_hz, clock):
    with contextlib.closing(PseudoTerminal(tmp_path / "port")) as wire:
        wire.plug()
        with gateway(model, tmp_path / "port", tmp_path / "state") as running:
            wire.wait_for_reader()
            with board(built, sensor, structure(60, rate_hz, 2), rate_hz, clock, speed=1) as process:
                pump = threading.Thread(target=lambda: list(map(wire.write, iter(process.stdout.read1, b""))))
                pump.start()
                try:
                    found = [running.until(lambda verdict: verdict["score"] is not None) for _ in range(4)]
                finally:
                    process.kill()
                    pump.join()
    assert "damage" not in states(found)
    assert not any("set aside" in verdict["reason"] for verdict in found)
    seen_hz = np.nanmedian(np.array([verdict["frequencies_hz"] for verdict in found], float), axis=0)
    assert seen_hz == pytest.approx(MODES_HZ, rel=0.015)
