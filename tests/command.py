"""The real command."""

import contextlib
import io
import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from kingpost.cli.main import main

KINGPOST = Path(sys.executable).with_name("kingpost")
PATIENCE_S = 120  # only a hung process takes this long


def require(found, what):
    """CI has everything, so there nothing is skipped."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def attempt(*arguments, program=KINGPOST, **options):
    """In this process, which saves a second or more, unless the command needs one of its own."""
    words = list(map(str, arguments))
    if program != KINGPOST or options or words[0] == "run":  # `run` may replace its process
        return subprocess.run(
            [program, *words], capture_output=True, text=True, timeout=15 * PATIENCE_S, **options
        )
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as error:
        try:
            code = main(words)
        except SystemExit as stop:
            code = stop.code
    return subprocess.CompletedProcess(words, code, out.getvalue(), error.getvalue())


def kingpost(*arguments, **options):
    done = attempt(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def objects(*arguments, **options):
    return [json.loads(line) for line in kingpost(*arguments, "--json", **options).splitlines()]


def refusal(*arguments, **options):
    """The one line with which bad input is turned away."""
    done = attempt(*arguments, **options)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    return done.stderr


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextlib.contextmanager
def background(*arguments, program=KINGPOST, **options):
    command = [program, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def replaying(recording, link, *options, program=KINGPOST):
    with background(
        "replay", recording, "--pty", link, "--speed", 2000, *options, program=program
    ) as process:
        eventually(link.exists)
        yield process


class Gateway:
    def __init__(self, process):
        self.process, self._lines = process, queue.Queue()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put("the gateway has stopped")

    def take(self, count):
        return [json.loads(self._lines.get(timeout=PATIENCE_S)) for _ in range(count)]

    def up_to(self, condition):
        """The verdicts as far as the first that meets the condition."""
        found = self.take(1)
        while not condition(found[-1]):
            found += self.take(1)
        return found

    def until(self, condition):
        return self.up_to(condition)[-1]

    def stop(self):
        self.process.terminate()
        self._reader.join()


@contextlib.contextmanager
def gateway(model, link, state, *options, program=KINGPOST, kind="serial"):
    with running_as(
        "--model", model, "--source", f"{kind}:{link}", "--state", state, *options, program=program
    ) as running:
        yield running


@contextlib.contextmanager
def running_as(*arguments, **options):
    with background("run", "--json", *arguments, **options) as process:
        running = Gateway(process)
        try:
            yield running
        finally:
            running.stop()


def over_serial(model, recording, folder, *options, program=KINGPOST):
    """The gateway's verdicts on a replay, having checked that `score` gives the very same."""
    scored = objects("score", model, recording, *options, program=program)
    with (
        replaying(recording, folder / "port", *options, program=program),
        gateway(model, folder / "port", folder / f"state of {recording.stem}", program=program) as running,
    ):
        live = running.take(len(scored))
    assert [{"file": str(recording), **verdict} for verdict in live] == [
        verdict | {"time": None}  # a replay carries no date
        for verdict in scored
    ]
    return live


def states(verdicts):
    return [verdict["state"] for verdict in verdicts]
