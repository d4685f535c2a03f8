"""Batch work on several cores gives what one core gives."""

import os
import subprocess
import sys
import time

import psutil
import pytest
from command import eventually

from kingpost import read
from kingpost.edge import workers
from kingpost.edge.model import bundle
from kingpost.edge.model.detector import load_detector
from kingpost.edge.monitor import Monitor
from kingpost.edge.service import timing
from kingpost.hw.errors import InputError
from kingpost.train.data import baseline


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(workers, "ALONE_S", 0)


def test_results_come_in_order_from_other_processes_and_before_a_failure():
    def items():
        yield from ((n, n) for n in range(200))
        raise InputError("cut short")

    def work(n):
        time.sleep(0.002 * (n % 3))
        return n * n, os.getpid()

    found = []
    with pytest.raises(InputError, match="cut short"):
        for item in workers.spread(work, items(), 2):
            found.append(item)
    assert [(note, square) for note, (square, _) in found] == [(n, n * n) for n in range(200)]
    assert len({pid for _, (_, pid) in found}) == 3


def test_no_worker_outlives_a_command_that_is_killed():
    script = (
        "import itertools, time; from kingpost.edge.workers import spread\n"
        "for _ in spread(time.sleep, itertools.repeat((0, 0.05)), 2): pass"
    )
    with psutil.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as command:
        eventually(lambda: len(command.children()) == 2)
        children = command.children()
        command.kill()

    def ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert eventually(lambda: all(map(ended, children)))


def test_verdicts_and_baselines_are_the_same_on_any_number_of_cores(truss, monkeypatch):
    detector = load_detector(truss / "model.kpm")
    recordings = [read(truss / f"{name}.avro") for name in ("baseline", "healthy", "corroded")]
    one, two = ([(n, v.as_json()) for n, v in Monitor(detector).score_all(recordings, c)] for c in (1, 2))
    assert one == two
    assert "damage" in one[-1][1]

    for name, value in (("_MOST_WINDOWS", 16), ("_STRADDLED", 6), ("_BURST", 2)):  # so that it is thinned
        monkeypatch.setattr(baseline, name, value)
    manifest = detector.manifest
    first, second = (
        baseline.read_baseline(recordings, manifest.channels, manifest.features, cores, lambda: None)
        for cores in (1, 2)
    )
    assert 8 <= len(first) <= 16
    assert first.time_s.tolist() == second.time_s.tolist()
    assert (first.features.spectrum == second.features.spectrum).all()


@pytest.mark.parametrize("clock", [1, 1.01])
def test_bench_times_windows_that_are_judged_in_full(truss, monkeypatch, clock):
    verdicts, feed = [], Monitor.feed
    monkeypatch.setattr(Monitor, "feed", lambda *given: verdicts.extend(feed(*given)) or [])
    monkeypatch.setattr(timing, "_ENOUGH_S", 0)
    model = truss / "model.kpm"
    timing.seconds_a_window(load_detector(model), bundle.load(model).self_test_g, clock)
    assert [verdict.state for verdict in verdicts] == ["normal"] * 5
