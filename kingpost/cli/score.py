"""`score`."""

import csv
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import kingpost
from kingpost.cli import options, progress
from kingpost.cli.options import Arguments, Commands, command

if TYPE_CHECKING:
    from kingpost.edge.verdict import Verdict


def register(commands: Commands) -> None:
    parser = command(commands, "score", _score, "give a verdict on each window of recordings")
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument(
        "recordings", type=Path, nargs="+", metavar="REC", help="or tables, for a model of frequencies"
    )
    parser.add_argument(
        "--age",
        type=options.not_negative,
        default=0.0,
        metavar="DAYS",
        help="how long after the baseline undated recordings were made (default: 0)",
    )
    options.add_recording_options(parser)
    form = parser.add_mutually_exclusive_group()
    options.add_json(form)
    form.add_argument("--csv", action="store_true", help="print a table for a spreadsheet")


def _score(arguments: Arguments) -> None:
    from kingpost.interface.results import Summary

    model = kingpost.load(arguments.model)
    summary = Summary("row" if model.takes_tables else "window")
    # On a terminal the verdicts themselves show the progress.
    with progress.inputs(model, arguments.recordings, arguments, wanted=not sys.stdout.isatty()) as data:
        show = _json if arguments.json else _csv() if arguments.csv else _lines(several=len(data) > 1)
        for verdict in model.verdicts(data, baseline_age_days=arguments.age):
            show(verdict)
            sys.stdout.flush()
            summary.add(verdict)
    if not (arguments.json or arguments.csv):
        print("", *summary.lines(), sep="\n")
    elif sys.stderr.isatty():
        print(*summary.lines(), sep="\n", file=sys.stderr)


def _json(verdict: "Verdict") -> None:
    print(verdict.as_json())


def _csv() -> "Callable[[Verdict], None]":
    from kingpost.edge.state.export import as_text
    from kingpost.interface.results import cells_of

    writer, titled = csv.writer(sys.stdout, lineterminator="\n"), False

    def show(verdict: "Verdict") -> None:
        nonlocal titled
        cells = cells_of(verdict)
        if not titled:
            titled = bool(writer.writerow(cells))
        writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells.values())

    return show


def _lines(several: bool) -> "Callable[[Verdict], None]":
    from kingpost.edge.state.events import printable

    file = None

    def show(verdict: "Verdict") -> None:
        nonlocal file
        if several and verdict.file != file:
            print(printable(f"{(file := verdict.file)}:"))
        print(verdict.as_line())

    return show
