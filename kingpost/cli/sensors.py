"""`check`, `forward` and `key`."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from kingpost.cli import options
from kingpost.cli.options import Arguments, Commands, command, positive

if TYPE_CHECKING:
    from kingpost.hw.sources.address import Address


def register(commands: Commands) -> None:
    parser = command(commands, "check", _check, "show whether a source is wired right, and what to fix")
    options.add_source_options(parser, default="that of the running gateway")
    parser.add_argument("--seconds", type=positive, default=30.0, metavar="N", help="to listen (default: 30)")
    options.add_json(parser)

    parser = command(commands, "forward", _forward, "send a source on to a gateway, as kingpost's frames")
    options.add_source_options(parser)
    way = parser.add_mutually_exclusive_group(required=True)
    way.add_argument("--listen", metavar="[HOST:]PORT", help="for tcp: sources; on the loopback with no HOST")
    way.add_argument("--port", metavar="DEVICE", help="a serial port to send on")

    parser = command(commands, "key", _key, "make the key file that both ends of a network link hold")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="a new file")


def _check(arguments: Arguments) -> None:
    from kingpost.edge.check import report

    def listening(address: "Address") -> None:
        if sys.stderr.isatty():
            print(f"Listening to {address.name} for {arguments.seconds:g} s", file=sys.stderr)

    found = report.check(
        options.address(arguments) if arguments.source else None, arguments.seconds, listening
    )
    print(found.as_json() if arguments.json else "\n".join(report.lines(found)))


def _forward(arguments: Arguments) -> None:
    from kingpost.hw import forward

    source = options.make_source(arguments)
    with contextlib.suppress(KeyboardInterrupt):  # being stopped is how this job ends
        if arguments.listen:
            forward.to_network(source, arguments.listen, arguments.key)
        else:
            forward.to_port(source, arguments.port, arguments.baud)


def _key(arguments: Arguments) -> None:
    from kingpost.hw.links import key

    key.create(arguments.output)
    print(f"{arguments.output}: copy it to the other end, give it to both with --key, and keep it secret")
