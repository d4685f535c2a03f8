"""The commands by which a person answers a flag or instructs the gateway. Each is an event, with a name."""

import argparse
import time

from kingpost.cli import options
from kingpost.cli.options import Arguments, Commands, command
from kingpost.edge.state import answers, clock
from kingpost.edge.state.events import Kind

_MOST_SILENCE_H, _MOST_TEST_S, _MOST_TEXT = 168, 3600, 1000


def register(commands: Commands) -> None:
    parsers = {}
    for name, handler, summary in (
        ("ack", _ack, "put on record that a damage flag has been seen; the flag stays"),
        ("reset", _reset, "clear a damage flag, after an inspection"),
        ("relearn", _relearn, "stop monitoring and record a new baseline, after a repair"),
        ("silence", _silence, "keep the alarm outputs quiet during maintenance; flags are still raised"),
        ("test-alarm", _test, "sound every output, without raising a flag"),
    ):
        parser = parsers[name] = command(commands, name, handler, summary)
        options.add_state(parser)
        parser.add_argument("--name", type=_words, required=True, help="who")
        parser.add_argument("--reason", type=_words, required=name != "test-alarm", help="why")
    parsers["relearn"].add_argument(
        "--cancel", action="store_true", help="go back to the model, and its flag"
    )
    parsers["silence"].add_argument(
        "--hours",
        type=lambda text: options.number(
            text, lambda h: 0 <= h <= _MOST_SILENCE_H, f"0 to {_MOST_SILENCE_H} hours"
        ),
        required=True,
        metavar="N",
        help="until it runs out; 0 ends it now",
    )
    parsers["test-alarm"].add_argument(
        "--seconds",
        type=lambda text: options.number(
            text, lambda s: 2 <= s <= _MOST_TEST_S, f"2 to {_MOST_TEST_S} seconds"
        ),
        default=120.0,
        metavar="N",
        help="(default: 120, so that Prometheus sees it)",
    )


def _words(text: str) -> str:
    if not 0 < len(text.strip()) <= _MOST_TEXT:
        raise argparse.ArgumentTypeError(f"give 1 to {_MOST_TEXT} characters")
    return text.encode(errors="replace").decode()


def _record(arguments: Arguments, kind: Kind, lasts_s: float | None = None) -> None:
    answers.answer(arguments.state, kind, arguments.name, arguments.reason, lasts_s)


def _ack(arguments: Arguments) -> None:
    _record(arguments, "ack")
    print("Acknowledged. The flag stays until a reset.")


def _reset(arguments: Arguments) -> None:
    _record(arguments, "reset")
    print("The flag is cleared.")


def _relearn(arguments: Arguments) -> None:
    _record(arguments, "resume" if arguments.cancel else "relearn")
    print(
        "The model is in use again."
        if arguments.cancel
        else "A new baseline begins. Nothing is monitored until you pull it, train, and flash the new model."
    )


def _silence(arguments: Arguments) -> None:
    lasts_s = 3600 * arguments.hours
    _record(arguments, "silence", lasts_s or None)
    print(f"Silenced until {clock.in_utc(time.time() + lasts_s)}." if lasts_s else "The silence has ended.")


def _test(arguments: Arguments) -> None:
    now = answers.sound_test(arguments.state, arguments.name, arguments.reason, arguments.seconds)
    print(f"The test alarm is on for {arguments.seconds:g} s.")
    for part, fault in now.faults.items():
        print(f"It may not reach {part}: {fault}")
