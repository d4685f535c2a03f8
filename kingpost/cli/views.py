"""`report` and `serve`."""

import contextlib
import math
import os
from pathlib import Path

import kingpost
from kingpost.cli import options, progress
from kingpost.cli.options import Arguments, Commands, command
from kingpost.edge.state import visit
from kingpost.hw.errors import InputError

_NICENESS = 10


def register(commands: Commands) -> None:
    parser = command(
        commands, "report", _report, "draw a recording, a model, a period or an alarm as one HTML file"
    )
    parser.add_argument(
        "files",
        type=Path,
        nargs="*",
        metavar="FILE",
        help="recordings; a model; or a model, then recordings to judge",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="HTML")
    options.add_recording_options(parser)
    gateway = parser.add_argument_group("with no FILE, a gateway's period or alarm")
    options.add_state(gateway)
    options.add_period(gateway)
    gateway.add_argument(
        "--alarm",
        type=options.counting,
        nargs="?",
        const=0,
        metavar="N",
        help="as `events` numbers it (default: the latest)",
    )

    parser = command(commands, "serve", _serve, "show a gateway as a live, read-only page")
    options.add_state(parser)
    parser.add_argument(
        "--host", default="127.0.0.1", help="0.0.0.0 lets phones in, with no password (default: %(default)s)"
    )
    parser.add_argument("--port", type=options.whole, default=8470, help="(default: %(default)s)")


def _report(arguments: Arguments) -> None:
    from kingpost.edge.model.bundle import is_model
    from kingpost.edge.views import reports
    from kingpost.interface import pages

    path, files, folder = arguments.output, arguments.files, arguments.state
    bounded = math.isfinite(arguments.since) or math.isfinite(arguments.until)
    pages.check_page(path)
    if sum(map(bool, (files, bounded, arguments.alarm is not None))) > 1 or (
        files and folder != options.STATE
    ):
        raise InputError("give files, or a gateway's --state with either --since and --until or --alarm")
    if arguments.since >= arguments.until:
        raise InputError("--since must come before --until")
    if arguments.alarm is not None:
        sentence = pages.write_page(path, reports.of_alarm(folder, arguments.alarm))
    elif not files:
        sentence = pages.write_page(path, reports.of_gateway(folder, arguments.since, arguments.until))
    elif is_model(files[0]):
        model = kingpost.load(files[0])
        with progress.inputs(model, files[1:], arguments) as data:
            sentence = kingpost.report(path, data, model)
    else:
        with progress.shown(options.open_recordings(files, arguments), passes=2) as recordings:
            sentence = kingpost.report(path, recordings)
    print(f"{sentence}\nWrote {path}")


def _serve(arguments: Arguments) -> None:
    from kingpost.edge.views.server import server

    folder = arguments.state.absolute()
    with visit.opened(folder, reading=True):  # so that a folder that cannot be read is told at once
        owner = folder.stat()
    with server(folder, arguments.host, arguments.port) as listening, contextlib.suppress(KeyboardInterrupt):
        if os.geteuid() == 0 != owner.st_uid:  # nothing that answers the network runs as root
            os.setgroups([])
            os.setgid(owner.st_gid)
            os.setuid(owner.st_uid)
        os.nice(_NICENESS)
        host = f"[{arguments.host}]" if ":" in arguments.host else arguments.host
        print(f"Serving on http://{host}:{listening.server_address[1]}/", flush=True)
        listening.serve_forever()
