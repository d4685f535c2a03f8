"""The commands that read a gateway's state folder."""

import contextlib
import json
import sys
from pathlib import Path

from kingpost.cli import options
from kingpost.cli.options import Arguments, Commands, command
from kingpost.edge.state import clock, visit
from kingpost.edge.state.events import ROUTINE, printable
from kingpost.hw.errors import InputError


def register(commands: Commands) -> None:
    for name, handler, summary in (
        ("status", _status, "show a gateway's state and the reason for it"),
        ("events", _events, "list a gateway's flags and baselines, and what people did"),
    ):
        parser = command(commands, name, handler, summary)
        options.add_state(parser)
        options.add_json(parser)
    parser.add_argument(
        "--all", action="store_true", help="also starts, changes of state and of date, and deletions"
    )

    parser = command(commands, "export", _export, "write a gateway's verdicts or events as CSV")
    parser.add_argument(
        "what", choices=["verdicts", "features", "events"], help="features: verdicts with theirs"
    )
    options.add_state(parser)
    options.add_period(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="CSV", help="a new file (default: standard output)"
    )


def _status(arguments: Arguments) -> None:
    now = visit.current_status(arguments.state)
    lines = [f"{now.state}: {now.reason}", *(f"  {remark}" for remark in now.remarks())]
    print(now.as_json() if arguments.json else "\n".join(map(printable, lines)))


def _events(arguments: Arguments) -> None:
    with visit.opened(arguments.state) as store:
        for event in store.events():
            if event.kind in ROUTINE and not arguments.all:
                continue
            line = f"{clock.in_utc(event.stamp.time_s)}  {event.as_line()}"
            print(json.dumps(event.fields()) if arguments.json else line)


def _export(arguments: Arguments) -> None:
    from kingpost.edge.state import export

    path, since_s, until_s = arguments.output, arguments.since, arguments.until
    visit.check(arguments.state)
    if path and path.exists():
        raise InputError(f"{path}: already exists")
    with (
        path.open("x", encoding="utf-8-sig", newline="")
        if path
        else contextlib.nullcontext(sys.stdout) as file,
        visit.opened(arguments.state) as store,
    ):
        if arguments.what == "events":
            export.write_events((e for e in store.events() if since_s <= e.stamp.time_s <= until_s), file)
        else:
            export.write_windows(store, since_s, until_s, arguments.what == "features", file)
