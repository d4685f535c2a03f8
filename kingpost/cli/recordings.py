"""`inspect` and `record`."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING

from kingpost.cli import options, progress
from kingpost.cli.options import Arguments, Commands, command, positive
from kingpost.edge.state.clock import in_utc

if TYPE_CHECKING:
    from kingpost.hw.recordings.summary import Summary


def register(commands: Commands) -> None:
    parser = command(commands, "inspect", _inspect, "show a recording's rate, length, channels and levels")
    parser.add_argument("recordings", type=Path, nargs="+", metavar="REC")
    options.add_recording_options(parser)
    options.add_json(parser)

    parser = command(commands, "record", _record, "write a live source to a recording")
    options.add_source_options(parser)
    parser.add_argument("--seconds", type=positive, required=True, metavar="N", help="of samples")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="REC", help="a new .avro or .csv file"
    )


def _inspect(arguments: Arguments) -> None:
    from kingpost.hw.recordings.summary import summarise

    recordings = options.open_recordings(arguments.recordings, arguments)
    for recording in recordings:
        with progress.shown([recording]) as (counted,):
            summary = summarise(counted)
        named = {"file": str(recording.path)} if [recording.path] != arguments.recordings else {}
        if arguments.json:
            print(json.dumps(named | dataclasses.asdict(summary)), flush=True)
        else:
            print(f"{recording.path}: " * bool(named), end="")
            _describe(summary)


def _describe(summary: "Summary") -> None:
    print(f"{summary.samples} samples at {summary.rate_hz:g} Hz ({summary.samples / summary.rate_hz:.6g} s)")
    for name, rms, mean, bad in zip(
        summary.channels, summary.rms_g, summary.mean_g, summary.not_finite, strict=True
    ):
        levels = "no finite samples" if rms is None else f"{rms:.4g} g RMS about {mean:.4g} g"
        print(f"  {name}: {levels}" + f", {bad} samples not finite" * bool(bad))
    if summary.started_s:
        print("begins:", in_utc(summary.started_s))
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
