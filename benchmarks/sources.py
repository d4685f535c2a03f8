"""The live sources, on the test suite's stand-ins for hardware. See docs/results.md.

python benchmarks/sources.py faults|clock DATA_FOLDER
python benchmarks/sources.py tones|replug|load
"""

import contextlib
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.signal import resample as ideally_resampled

from kingpost import Recording, fit, read
from kingpost.cli.replay import FAULTS
from kingpost.edge.resampling import resample
from kingpost.hw.ni.decimator import Decimator
from kingpost.hw.sources.address import make_source
from kingpost.hw.sources.timed import Timed

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import campaign
import devices
from arrivals import arriving
from command import background, eventually, kingpost
from daq import Daq

LOAD_S = 600


def structures(scratch, data):
    """Each with its model, and a function from a seed to healthy samples that the model has not seen."""

    def simulated(seed):
        (scratch / "a.avro").unlink(missing_ok=True)
        kingpost("simulate", "-o", scratch / "a.avro", "--seconds", 1800, "--seed", seed + 1)
        return read(scratch / "a.avro").to_array()

    ambient = np.load(Path(data) / "palisaden" / "ambient.npy").astype(np.float32)
    yield (
        "Palisaden (real)",
        fit([Recording.from_array(ambient[:360_000], 100, "g")]),
        lambda _: ambient[360_000:],
    )
    yield "Truss (simulated)", fit([Recording.from_array(simulated(-1), 200, "g")]), simulated


def faults(scratch, data):
    for name, model, healthy in structures(scratch, data):
        spec, counts, seed = model.manifest.features, Counter(), 0
        while sum(counts[kind] for kind in FAULTS) < 10_000:
            samples, seed = healthy(seed), seed + 1
            steps = campaign.seeded(samples, spec.rate_hz, spec.window_s, seed)
            blocks = campaign.through_a_port(steps, scratch / "port")
            counts += campaign.audit(samples, steps, blocks, spec.window)
            counts += Counter(model.score(Recording.from_blocks(blocks)).state)
        wrong = {what: counts[what] for what in (*campaign.WRONG, "damage")}
        print(f"{name}, {seed} replays: {dict(counts)}\n  wrong: {wrong}", flush=True)


def clock(scratch, data):
    def frequencies_hz(found):
        return found.filter(regex=r"mode\d+_hz").to_numpy()

    for name, model, healthy in structures(scratch, data):
        samples, rate_hz = healthy(0), model.manifest.features.rate_hz
        usual = frequencies_hz(model.score([Recording.from_array(samples, rate_hz, "g")]))
        for factor in (0.96, 0.98, 1.02, 1.04):
            sensed = ideally_resampled(samples.astype(float), round(len(samples) * factor)).astype(np.float32)
            found = model.score([arriving(sensed, rate_hz, factor, np.random.default_rng(0))])
            errors = np.abs(frequencies_hz(found) / usual[: len(found)] - 1)
            uncorrected = model.score([Recording.from_array(sensed, rate_hz, "g")]).state.eq("damage").mean()
            print(
                f"{name}, clock {factor - 1:+.0%}: {found.state.eq('damage').mean():.0%} damage "
                f"({uncorrected:.0%} "
                f"uncorrected), {found.state.eq('normal').mean():.0%} normal; the worst mode is off by "
                f"{np.nanmedian(errors, axis=0).max():.3%}, and by {np.nanmax(errors):.3%} at worst"
            )


def tones(_):
    """From the Nyquist frequency of 100 Hz up to the source's own."""

    def worst_db(rate_hz, size, convert):
        times_s, rng = np.arange(round(size * rate_hz / 100)) / rate_hz, np.random.default_rng(0)
        tones_hz = 50 + np.append(0, np.geomspace(0.01, 0.999 * (rate_hz / 2 - 50), 100))
        sines = (np.sin(2 * np.pi * (hz * times_s + rng.random())) for hz in tones_hz)
        return 20 * np.log10(max(convert(sine).std() * 2**0.5 for sine in sines))

    for rate_hz in (102, 250, 1651.6, 6400):
        for size in (6000, 1000, 256):
            found = worst_db(
                rate_hz, size, lambda x, s=rate_hz / 100, n=size: resample(np.float32([x]), s, n)
            )
            print(f"{rate_hz:g} Hz to 100 Hz, windows of {size}: {found:.0f} dB at worst")

    def decimated(x):
        decimator = Decimator(64, 1)
        return np.concatenate([decimator.feed(part[:, None]) for part in x.reshape(-1, 640)])

    print(f"The NI source's decimation by 64: {worst_db(6400, 1000, decimated):.0f} dB at worst")


def replug(scratch):
    for number, kind in enumerate(devices.KINDS):
        (folder := scratch / str(number)).mkdir()
        with (
            contextlib.closing(devices.device(kind, folder)) as sensor,
            contextlib.closing(Timed(make_source(sensor.address))) as source,
        ):
            sensor.plug()
            source.open()
            cuts = {"replugged": (sensor.unplug, sensor.plug)}
            if kind == "ni":
                cuts["its link silent"] = sensor.daq.answering.clear, sensor.daq.answering.set
            for what, (cut, mend) in cuts.items():
                waits_s = [_wait_s(source, cut, mend, away_s) for away_s in (0.5, 1.3, 3.1, 5.2, 9.7)]
                print(f"{kind}, {what}: samples again within {max(waits_s):.1f} s", flush=True)


def _wait_s(source, cut, mend, away_s):
    devices.gather(source, 1)
    cut()
    back_s = time.monotonic() + away_s
    while time.monotonic() < back_s:
        source.read()
    mend()
    eventually(lambda: any(block.lost for block in source.read()))
    return time.monotonic() - back_s  # a read that was under way counts too


def load(scratch):
    """Each `kingpost` process's share of one core, all at once, at 50,000 values a second."""
    rng, port = np.random.default_rng(0), devices.free_port()

    def noise_v(times_s):
        return rng.normal(0, 0.1, (len(times_s), 8))

    def ni(inputs, rate_hz):
        daq = stack.enter_context(contextlib.closing(Daq(noise_v)))
        return (
            "--source",
            f"ni:Dev1/{inputs}",
            "--ni-server",
            daq.place,
            "--sensitivity",
            1000,
            "--rate",
            rate_hz,
        )

    def start(*arguments):
        return stack.enter_context(background(*arguments))

    def record(*source):
        return start("record", *source, "--seconds", LOAD_S + 20, "-o", scratch / f"{len(running)}.avro")

    with contextlib.ExitStack() as stack:
        np.save(scratch / "a.npy", rng.standard_normal((12_500 * (LOAD_S + 60), 4), np.float32))
        given = ("--rate", 12_500, "--unit", "g", "--clock-error", 0)
        start("replay", scratch / "a.npy", "--pty", scratch / "port", *given)
        running = {"forward, ni: 4 x 12,500 Hz": start("forward", *ni("ai0:3", 12_500), "--listen", port)}
        time.sleep(5)
        running["record, tcp: from that"] = record("--source", f"tcp:127.0.0.1:{port}")
        running["record, ni: 8 x 6,250 Hz to 125 Hz"] = record(*ni("ai0:7", 125))
        running["record, serial: 4 x 12,500 Hz"] = record("--source", f"serial:{scratch}/port")
        time.sleep(10)
        before = {name: _use(process) for name, process in running.items()}
        time.sleep(LOAD_S)
        after = {name: _use(process) for name, process in running.items()}
        for name, process in running.items():
            said = process.stdout.read().partition(": ")[2].strip() if name.startswith("record") else ""
            cpu = (after[name][0] - before[name][0]) / LOAD_S
            print(f"{name}: {cpu:.1%} of a core, {before[name][1]:.0f} to {after[name][1]:.0f} MB; {said}")


def _use(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), int(fields[21]) * 4096 / 1e6


if __name__ == "__main__":
    parts = {part.__name__: part for part in (faults, clock, tones, replug, load)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        parts[sys.argv[1]](Path(folder), *sys.argv[2:])
