"""The entry point: one parser, and one line on standard error for bad input."""

import argparse
import io
import logging
import os
import signal
import sys
import threading
from importlib import metadata
from typing import NoReturn

from kingpost.edge.cli import answers, recordings, replay, score, sensors, service, state, views
from kingpost.hw.errors import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


class _Once(logging.Filter):
    """A file that is read twice is warned of once."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        new = record.getMessage() not in self._said
        self._said.add(record.getMessage())
        return new


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """An interrupt that lands in a callback from C, as while Numba compiles, would be swallowed there."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, signal.raise_signal, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(lost)


def build_parser() -> argparse.ArgumentParser:
    package = metadata.distribution("kingpost")
    parser: argparse.ArgumentParser = _Parser(
        prog="kingpost", description="Detect structural damage from vibration."
    )
    parser.add_argument("--version", action="version", version=f"kingpost {package.version}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    sensors.register(commands)
    recordings.register(commands)
    replay.register(commands)
    for entry in package.entry_points.select(group="kingpost.commands"):
        entry.load()(commands)
    for group in (score, service, state, answers, views):
        group.register(commands)
    return parser


def main(argv: list[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and its idle threads spin
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not end the job
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings = logging.StreamHandler()
    warnings.setFormatter(logging.Formatter("kingpost: warning: %(message)s"))
    warnings.addFilter(_Once())
    log = logging.getLogger("kingpost")
    log.handlers, log.propagate = [warnings], False
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that files are closed and status is told
    sys.unraisablehook = _interrupt_again
    try:
        arguments.handler(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        cause = (
            f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        )
        print("kingpost:", *str(cause).splitlines(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
