"""`replay`."""

import argparse
import contextlib
import itertools
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from kingpost.cli import options
from kingpost.cli.options import Arguments, Commands, command, positive
from kingpost.hw.errors import InputError

if TYPE_CHECKING:
    from kingpost.hw.rig.replay import Wire

FAULTS = ("drop", "flip", "noise", "stall", "unplug", "reset", "wrap")

_MOST_CLOCK_ERROR = 50.0

log = logging.getLogger(__name__)


def register(commands: Commands) -> None:
    parser = command(commands, "replay", _replay, "play a recording as a sensor bridge would send it")
    parser.add_argument("recording", type=Path, metavar="REC")
    wire = parser.add_mutually_exclusive_group(required=True)
    wire.add_argument("--port", metavar="DEVICE", help="a serial port to send on")
    wire.add_argument(
        "--pty", type=Path, metavar="LINK", help="make a pseudo-terminal here and wait for a reader"
    )
    parser.add_argument(
        "--speed", type=positive, default=1.0, metavar="X", help="times real time (default: 1)"
    )
    parser.add_argument(
        "--format",
        choices=["frames", "text", "witmotion"],
        default="frames",
        help="for a serial:, text: (in g) or witmotion: source (default: frames)",
    )
    options.add_baud(parser)
    options.add_recording_options(parser)
    faults = parser.add_argument_group("faults")
    faults.add_argument(
        "--faults", type=_faults, default=(), metavar="KIND,...", help=f"{', '.join(FAULTS)}, or all"
    )
    faults.add_argument(
        "--every", type=positive, default=60.0, metavar="SECONDS", help="of the recording (default: 60)"
    )
    faults.add_argument("--seed", type=options.whole, default=0, metavar="N", help="(default: 0)")
    faults.add_argument(
        "--clock-error",
        type=_percent,
        metavar="PERCENT",
        help="pass for a live sensor whose clock is this much fast, or slow if negative; in real time only",
    )


def _faults(text: str) -> tuple[str, ...]:
    kinds = FAULTS if text == "all" else tuple(text.split(","))
    if unknown := [kind for kind in kinds if kind not in FAULTS]:
        raise argparse.ArgumentTypeError(f"'{unknown[0]}' is not one of {', '.join(FAULTS)}")
    return kinds


def _percent(text: str) -> float:
    wanted = f"a percentage within {_MOST_CLOCK_ERROR:g} of 0"
    return options.number(text, lambda value: abs(value) <= _MOST_CLOCK_ERROR, wanted)


def _replay(arguments: Arguments) -> None:
    from kingpost.hw.links.port import baud_needed
    from kingpost.hw.recordings import joined
    from kingpost.hw.rig.faults import Faults
    from kingpost.hw.rig.replay import play, script

    recording = joined(options.open_recordings([arguments.recording], arguments))
    speed, live = arguments.speed, arguments.clock_error is not None
    if live and speed != 1:
        raise InputError("a clock error is measured against real time, so --clock-error needs --speed 1")
    if arguments.clock_error:
        from kingpost.edge.clock_error import with_clock_error

        recording, speed = with_clock_error(recording, arguments.clock_error / 100)
    faults = Faults(arguments.faults, arguments.every, arguments.seed)
    steps = script(recording, arguments.format, faults, marked=not live)
    with contextlib.closing(_wire(arguments)) as wire:
        first = next(steps)  # a recording that does not fit the format is refused before any wait
        needed = speed * baud_needed(len(first.data), len(first.frame.values) / first.frame.rate_hz)
        if arguments.port and needed > arguments.baud:
            log.warning("this speed needs %.0f baud, so at %d the replay runs slower", needed, arguments.baud)
        wire.open()
        play(itertools.chain([first], steps), wire, speed, lambda line: print(line, flush=True))


def _wire(arguments: Arguments) -> "Wire":
    if arguments.port:
        from kingpost.hw.links.port import PortLink

        return PortLink(arguments.port, arguments.baud)
    from kingpost.hw.links.pseudo_terminal import PseudoTerminal

    terminal = PseudoTerminal(arguments.pty)
    terminal.plug()  # at once, for a reader that starts beside it
    return terminal
