"""Options that several commands share, and what they open."""

import argparse
import contextlib
import datetime
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from kingpost.hw.recordings import Recording
    from kingpost.hw.sources import Source
    from kingpost.hw.sources.address import Address
    from kingpost.interface.reading import ReadOptions

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Parser = argparse.ArgumentParser
Arguments = argparse.Namespace

STATE = Path("/var/lib/kingpost")  # of the service

_UNITS = ["g", "mg", "m/s2"]


def command(commands: Commands, name: str, handler: Callable[[Arguments], None], summary: str) -> Parser:
    parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(handler=handler)
    return parser


def positive(text: str) -> float:
    return number(text, lambda value: value > 0, "a positive number")


def not_negative(text: str) -> float:
    return number(text, lambda value: value >= 0, "a number of zero or more")


def whole(text: str) -> int:
    return int(number(text, lambda value: 0 <= value < 2**31 and value.is_integer(), "a whole number"))


def counting(text: str) -> int:
    return int(
        number(text, lambda value: 1 <= value < 2**31 and value.is_integer(), "a whole number above 0")
    )


def numbers(text: str) -> tuple[float, ...]:
    return tuple(number(part, lambda _: True, "a number") for part in text.split(","))


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


def number(text: str, allowed: Callable[[float], bool], wanted: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(value := float(text)) and allowed(value):
            return value
    raise argparse.ArgumentTypeError(f"'{text}' is not {wanted}")


def add_json(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, one object a line")


def _date(text: str) -> float:
    try:
        date = datetime.datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a date such as 2027-03-01") from None
    return date.replace(tzinfo=date.tzinfo or datetime.UTC).timestamp()


def add_period(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--since",
        type=_date,
        default=-math.inf,
        metavar="DATE",
        help="as 2027-03-01 or 2027-03-01T06:00, in UTC",
    )
    parser.add_argument("--until", type=_date, default=math.inf, metavar="DATE")


def add_state(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--state",
        type=Path,
        default=STATE,
        metavar="DIR",
        help="the gateway's state folder (default: %(default)s)",
    )


def add_baud(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--baud", type=counting, default=115200, help="of the serial port (default: %(default)s)"
    )


def add_thermometer(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--temperature", type=Path, metavar="FILE", help="a file that holds the current temperature"
    )


def add_recording_options(parser: Parser) -> None:
    parser.add_argument(
        "--rate", type=positive, metavar="HZ", help="sample rate, where a file does not state it"
    )
    parser.add_argument("--unit", choices=[*_UNITS, "V", "mV"], help="unit, where a file does not state it")
    parser.add_argument(
        "--channels", type=_names, metavar="A,B", help="use only these; * stands for any text"
    )
    parser.add_argument(
        "--sensitivity",
        type=numbers,
        metavar="MV_PER_G,...",
        help="of channels in volts: for all, or for each",
    )
    parser.add_argument("--counts-per-g", type=numbers, metavar="N,...", help="likewise, of raw counts")
    parser.add_argument("--temperature", type=Path, metavar="CSV", help="a dated log of temperatures")


def add_source_options(parser: Parser, default: str | None = None) -> None:
    """`default` words what stands in for a source that is left out."""
    group = parser.add_argument_group("the source")
    group.add_argument(
        "--source",
        required=default is None,
        help="serial:PORT (kingpost's frames), text:PORT, witmotion:PORT, tcp:HOST:PORT or ni:Dev1/ai0:2"
        + f" (default: {default})" * bool(default),
    )
    add_baud(group)
    group.add_argument("--rate", type=positive, metavar="HZ", help="nominal, for text:, witmotion: and ni:")
    group.add_argument("--unit", choices=_UNITS, help="for text:")
    group.add_argument(
        "--key", type=Path, metavar="FILE", help="from `kingpost key`, for a link beyond loopback"
    )
    if default is None:
        add_thermometer(group)
    group = parser.add_argument_group("ni: sources")
    group.add_argument("--sensitivity", type=numbers, metavar="MV_PER_G,...", help="for all, or for each")
    group.add_argument("--offset", type=numbers, default=(0.0,), metavar="MV,...", help="at 0 g (default: 0)")
    group.add_argument(
        "--terminal",
        choices=["single-ended", "differential"],
        default="single-ended",
        help="how the inputs are wired (default: %(default)s)",
    )
    group.add_argument(
        "--ni-server", metavar="HOST:PORT", help="NI's gRPC Device Server, in place of a driver"
    )
    group.add_argument("--ni-key", type=Path, metavar="FILE", help="as --key, for that server")


def read_options(arguments: Arguments) -> "ReadOptions":
    return {
        "rate_hz": arguments.rate,
        "unit": arguments.unit,
        "channels": arguments.channels,
        "sensitivity_mv_per_g": arguments.sensitivity,
        "counts_per_g": arguments.counts_per_g,
        "temperature_log": arguments.temperature,
    }


def open_recordings(paths: list[Path], arguments: Arguments) -> "list[Recording]":
    from kingpost.interface import reading

    return reading.recordings(paths, read_options(arguments))


def address(arguments: Arguments) -> "Address":
    from kingpost.hw.sources.address import Address

    return Address(
        arguments.source,
        arguments.baud,
        arguments.rate,
        arguments.unit,
        arguments.key,
        arguments.ni_server,
        arguments.ni_key,
        arguments.terminal == "differential",
        arguments.sensitivity,
        arguments.offset,
    )


def make_source(arguments: Arguments) -> "Source":
    from kingpost.hw.sources.live import live_source

    return live_source(address(arguments), arguments.temperature)
