"""Wall time and peak memory of whole commands, on simulated structures. See docs/results.md.

python benchmarks/commands.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

RATE_HZ = 100
MODES_HZ = np.array([2.3, 5.1, 8.7, 13.4, 19.0])
CASES = ((3, 0.5), (3, 24), (16, 24))  # channels, hours
GIVEN = ("--rate", str(RATE_HZ), "--unit", "g")


def write_structure(path, channels, hours):
    """An hour at a time, because a child's peak memory counts that of the process which started it."""
    rng = np.random.default_rng(0)
    shapes = np.sin(np.pi * np.outer(np.arange(1, 6), (np.arange(channels) + 0.6) / (channels + 0.7)))
    poles = np.exp(2 * np.pi * MODES_HZ / RATE_HZ * (1j - 0.015))
    shape = (round(hours * 3600 * RATE_HZ), channels)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
        for start in range(0, shape[0], 3600 * RATE_HZ):
            size = min(3600 * RATE_HZ, shape[0] - start)
            modal = [
                lfilter([1, 0, -1], np.poly([p, p.conj()]).real, rng.normal(0, 1e-4, size)) for p in poles
            ]
            (np.transpose(modal) @ shapes + rng.normal(0, 1e-4, (size, channels))).astype("<f4").tofile(file)


def start(*arguments):
    command = [sys.executable, "-m", "kingpost.edge.cli", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def timed(*arguments, lines=None):
    """With `lines`, the command is stopped once it has printed so many."""
    began_s = time.perf_counter()
    process = start(*arguments)
    for count, _ in enumerate(process.stdout, 1):
        if count == lines:
            process.terminate()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"kingpost {arguments[0]} failed")
    return f"{arguments[0]} {time.perf_counter() - began_s:5.1f} s, {usage.ru_maxrss / 1000:4.0f} MB"


def main(folder):
    print(timed("--help").partition(",")[0])
    samples, model, port = folder / "samples.npy", folder / "model.kpm", folder / "port"
    for channels, hours in CASES:
        write_structure(samples, channels, hours)
        cells = [
            timed("train", samples, "-o", model, "--window", 60, *GIVEN),
            timed("score", model, samples, *GIVEN),
        ]
        with start("replay", samples, "--pty", port, "--speed", 1e9, *GIVEN):
            source = ("--source", f"serial:{port}", "--state", folder / f"state-{channels}-{hours}")
            cells.append(timed("run", "--model", model, *source, lines=round(60 * hours)))
        print(f"{channels:2} channels, {hours:3} h | {' | '.join(cells)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
