"""The real command, in its own process and with its own defaults."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

_LOOK_S = 0.25


@dataclass(frozen=True)
class Use:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.megabytes:5.0f} MB"


def start(*arguments, stdout=subprocess.DEVNULL, cores=None):
    command = [Path(sys.executable).with_name("kingpost"), *map(str, arguments)]
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    confined = ["taskset", "--cpu-list", ",".join(map(str, cores))] if cores else []
    return psutil.Popen([*confined, *command], stdout=stdout, stderr=subprocess.PIPE, env=environment)


def peak_mb(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1.024e-3


def timed(*arguments, cores=None):
    """The memory is the command's peak, with what its workers do not share with it."""
    began_s, process, most_mb, ended = (
        time.perf_counter(),
        start(*arguments, cores=cores),
        0,
        threading.Event(),
    )

    def watch():
        nonlocal most_mb
        while not ended.wait(_LOOK_S):
            with contextlib.suppress(psutil.Error, OSError, IndexError):
                own = process.memory_info().rss + sum(c.memory_full_info().uss for c in process.children())
                most_mb = max(most_mb, peak_mb(process), own / 1e6)

    threading.Thread(target=watch).start()
    _, said = process.communicate()
    ended.set()
    if process.returncode:
        raise SystemExit(said.decode())
    return Use(time.perf_counter() - began_s, most_mb)
