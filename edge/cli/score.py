"""`score`."""

import sys
from pathlib import Path

from kingpost.edge.cli import options, progress
from kingpost.edge.cli.options import Arguments, Commands, command
from kingpost.hw.errors import InputError


def register(commands: Commands) -> None:
    parser = command(commands, "score", _score, "give a verdict on each window of recordings")
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("recordings", type=Path, nargs="+", metavar="REC")
    options.add_recording_options(parser)
    options.add_json(parser)


def _score(arguments: Arguments) -> None:
    from kingpost.edge.model.detector import load_detector
    from kingpost.edge.monitor import Monitor
    from kingpost.edge.workers import all_cores

    monitor = Monitor(load_detector(arguments.model))
    recordings = options.open_recordings(arguments.recordings, arguments)
    paths, scored = [str(recording.path) for recording in recordings], set()
    with progress.shown(recordings, wanted=not sys.stdout.isatty()) as counted:  # or the verdicts show it
        for number, verdict in monitor.score_all(counted, all_cores()):
            if number not in scored and not arguments.json and len(paths) > 1:
                print(f"{paths[number]}:")
            scored.add(number)
            print(verdict.as_json(file=paths[number]) if arguments.json else verdict.as_line(), flush=True)
    if too_short := [path for number, path in enumerate(paths) if number not in scored]:
        raise InputError(f"{', '.join(too_short)}: too short to score; one window is {monitor.window_s:g} s")
