"""`inspect`, `record` and `replay`."""

import contextlib
import dataclasses
import json
import logging
from pathlib import Path

from kingpost.edge.cli import options
from kingpost.edge.cli.options import Arguments, Commands, command, positive

log = logging.getLogger(__name__)


def register(commands: Commands) -> None:
    parser = command(commands, "inspect", _inspect, "show a recording's rate, length, channels and levels")
    parser.add_argument("recording", type=Path, metavar="REC")
    options.add_recording_options(parser)
    options.add_json(parser)

    parser = command(commands, "record", _record, "write a live source to a recording")
    options.add_source_options(parser)
    parser.add_argument("--seconds", type=positive, required=True, metavar="N", help="of samples")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="REC", help="a new .avro or .csv file"
    )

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
    options.add_baud(parser)
    options.add_recording_options(parser)


def _inspect(arguments: Arguments) -> None:
    from kingpost.hw.recordings.summary import summarise

    (recording,) = options.open_recordings([arguments.recording], arguments)
    summary = summarise(recording)
    if arguments.json:
        print(json.dumps(dataclasses.asdict(summary)))
        return
    print(f"{summary.samples} samples at {summary.rate_hz:g} Hz ({summary.samples / summary.rate_hz:.6g} s)")
    for name, rms, mean, bad in zip(
        summary.channels, summary.rms_g, summary.mean_g, summary.not_finite, strict=True
    ):
        levels = "no finite samples" if rms is None else f"{rms:.4g} g RMS about {mean:.4g} g"
        print(f"  {name}: {levels}" + f", {bad} samples not finite" * bool(bad))
    if summary.gaps:
        print(f"gaps: {summary.gaps}, of {summary.lost_samples} samples in all")
    if summary.temperature_c:
        print("temperature: {:g} to {:g} C".format(*summary.temperature_c))
    if summary.ignored_columns:
        print("columns not used:", ", ".join(summary.ignored_columns))


def _record(arguments: Arguments) -> None:
    from kingpost.hw.capture import capture

    captured = capture(options.make_source(arguments), arguments.seconds, arguments.output)
    print(f"{arguments.output}: {captured.seconds:g} s recorded, {captured.lost} samples lost")


def _replay(arguments: Arguments) -> None:
    from kingpost.hw.replay import baud_needed, replay

    (recording,) = options.open_recordings([arguments.recording], arguments)
    if arguments.pty:
        from kingpost.hw.pseudo_terminal import PseudoTerminal

        wire = PseudoTerminal(arguments.pty)
    else:
        from kingpost.hw.port import open_port

        wire = open_port(arguments.port, arguments.baud)
        if (needed := baud_needed(recording, arguments.speed)) > arguments.baud:
            log.warning("this speed needs %.0f baud, so at %d the replay runs slower", needed, arguments.baud)
    with contextlib.closing(wire):
        if arguments.pty:
            wire.wait_for_reader()
        replay(recording, wire.write, arguments.speed)
        wire.flush()
