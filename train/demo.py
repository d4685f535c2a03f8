"""The whole path, through the real commands: simulate, train, replay over a pseudo-terminal, flag."""

import contextlib
import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from kingpost.edge.verdict import Verdict
from kingpost.hw.errors import InputError

_KINGPOST = (sys.executable, "-m", "kingpost")
_BASELINE_S, _HEALTHY_S, _WATCHED_S, _SPEED = 1800, 360, 840, 60
_BAR = 50  # an upper chord of the middle bay: of all the bars, it moves the frequencies most
_SHOWN = ("start_s", "end_s", "score", "state", "cause", "reason")
_MARK = ".kingpost-demo"


def demo(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        if not (folder / _MARK).exists():
            raise InputError(f"{folder}: is not empty, and the demo will not overwrite it")
        shutil.rmtree(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    _step(folder, f"simulate -o healthy.avro --seconds {_BASELINE_S} --seed 1")
    corrosion = f"--corrode {_BAR} --level severe --after {_HEALTHY_S}"
    _step(folder, f"simulate -o later.avro --seconds {_WATCHED_S} --seed 2 {corrosion}")
    _step(folder, "train healthy.avro -o truss.kpm --positions 2.8,2.8,2.8")  # three axes of one sensor
    states = []
    with (
        _process(folder, f"replay later.avro --pty port --speed {_SPEED}"),
        _process(
            folder, "run --model truss.kpm --source serial:port --state state --json", subprocess.PIPE
        ) as gateway,
    ):
        for line in gateway.stdout or ():
            verdict = json.loads(line)
            if verdict["start_s"] == _HEALTHY_S:
                print(f"--- from here on, bar {_BAR} has lost 8 mm of its 19 mm diameter ---")
            print(Verdict(*(verdict[name] for name in _SHOWN)).as_line(), flush=True)
            states.append(verdict["state"])
            if verdict["end_s"] >= _WATCHED_S or verdict["score"] is None:
                break
    _step(folder, "status --state state")
    if states[:1] != ["normal"] or states[-1] != "damage":
        raise SystemExit("The demo failed: the gateway did not go from normal to damage.")
    _step(folder, "report truss.kpm later.avro -o report.html")
    print("\nThe gateway read `normal`, then `damage`. Everything here was simulated.")
    print(f"Open {(folder / 'report.html').absolute()} to see why.")


def _step(folder: Path, command: str) -> None:
    with _process(folder, command) as process:
        if process.wait():
            raise SystemExit(process.returncode)


@contextlib.contextmanager
def _process(folder: Path, command: str, stdout: int | None = None) -> Iterator["subprocess.Popen[str]"]:
    print(f"\n$ kingpost {command}", flush=True)
    with subprocess.Popen(
        [*_KINGPOST, *shlex.split(command)], cwd=folder, stdout=stdout, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
