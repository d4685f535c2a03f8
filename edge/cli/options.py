"""Options that several commands share, and what they open."""

import argparse
import contextlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from kingpost.hw.recordings import Recording
    from kingpost.hw.sources import Source

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Parser = argparse.ArgumentParser
Arguments = argparse.Namespace


def command(commands: Commands, name: str, handler: Callable[[Arguments], None], summary: str) -> Parser:
    parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(handler=handler)
    return parser


def positive(text: str) -> float:
    return _number(text, lambda value: value > 0, "a positive number")


def not_negative(text: str) -> float:
    return _number(text, lambda value: value >= 0, "a number of zero or more")


def whole(text: str) -> int:
    return int(_number(text, lambda value: 0 <= value < 2**31 and value.is_integer(), "a whole number"))


def counting(text: str) -> int:
    return int(
        _number(text, lambda value: 1 <= value < 2**31 and value.is_integer(), "a whole number above 0")
    )


def numbers(text: str) -> tuple[float, ...]:
    return tuple(_number(part, lambda _: True, "a number") for part in text.split(","))


def _number(text: str, allowed: Callable[[float], bool], wanted: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(value := float(text)) and allowed(value):
            return value
    raise argparse.ArgumentTypeError(f"'{text}' is not {wanted}")


def add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, one object a line")


def add_state(parser: Parser) -> None:
    parser.add_argument("--state", type=Path, required=True, metavar="DIR", help="the gateway's state folder")


def add_baud(parser: Parser) -> None:
    parser.add_argument(
        "--baud", type=whole, default=115200, help="of the serial port (default: %(default)s)"
    )


def add_recording_options(parser: Parser) -> None:
    parser.add_argument(
        "--rate", type=positive, metavar="HZ", help="sample rate, where a file does not state it"
    )
    parser.add_argument("--unit", choices=["g", "mg", "m/s2"], help="unit, where a file does not state it")
    parser.add_argument("--temperature", type=Path, metavar="CSV", help="a dated log of temperatures")


def add_source_options(parser: Parser) -> None:
    parser.add_argument("--source", required=True, help="serial:PORT, such as serial:/dev/ttyUSB0")
    add_baud(parser)
    parser.add_argument(
        "--temperature", type=Path, metavar="FILE", help="a file that holds the current temperature"
    )


def open_recordings(paths: list[Path], arguments: Arguments) -> "list[Recording]":
    from kingpost.hw import recordings

    return recordings.open_recordings(
        paths, recordings.Given(arguments.rate, arguments.unit), arguments.temperature
    )


def make_source(arguments: Arguments) -> "Source":
    from kingpost.hw import sources
    from kingpost.hw.thermometer import WithThermometer

    source = sources.make_source(arguments.source, arguments.baud)
    return WithThermometer(source, arguments.temperature) if arguments.temperature else source
