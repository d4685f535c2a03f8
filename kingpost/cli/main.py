"""The entry point: one parser, and one line on standard error for bad input."""

import argparse
import contextlib
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from importlib import metadata
from typing import NoReturn

from kingpost.cli import answers, recordings, replay, score, sensors, service, state, views
from kingpost.cli.workstation import release, simulation, training
from kingpost.hw.errors import InputError, Setting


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
    for group in (
        sensors,
        recordings,
        replay,
        training,
        simulation,
        release,
        score,
        service,
        state,
        answers,
        views,
    ):
        group.register(commands)
    return parser


@contextlib.contextmanager
def _as_a_command() -> Iterator[None]:
    """Warnings and signals as a command needs them. A program that calls `main` gets its own back."""
    warnings = logging.StreamHandler()
    warnings.setFormatter(logging.Formatter("kingpost: warning: %(message)s"))
    warnings.addFilter(_Once())
    log = logging.getLogger("kingpost")
    before = log.handlers, log.propagate, sys.unraisablehook
    log.handlers, log.propagate, sys.unraisablehook = [warnings], False, _interrupt_again
    terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that files are closed
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, terminate)
        log.handlers, log.propagate, sys.unraisablehook = before


def _cause(error: InputError | OSError) -> str:
    if isinstance(error, InputError):
        return error.worded(Setting.as_option)
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)


def main(argv: list[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and its idle threads spin
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not end the job
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _as_a_command():
            arguments.handler(arguments)
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print("kingpost:", *_cause(error).splitlines(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
