"""The workstation's subcommands: `train`, `evaluate`, `simulate` and `demo`."""

import contextlib
import dataclasses
import importlib.util
import json
import statistics
from pathlib import Path

from kingpost.edge.cli import options
from kingpost.edge.cli.options import Arguments, Commands, command, not_negative, positive, whole
from kingpost.hw.errors import InputError


def register(commands: Commands) -> None:
    parser = command(commands, "train", _train, "learn a healthy structure and write a model ready to flash")
    parser.add_argument("recordings", type=Path, nargs="+", metavar="REC", help="healthy recordings")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    parser.add_argument(
        "--extend", type=Path, metavar="MODEL", help="keep this model's baseline and settings, and add REC"
    )
    parser.add_argument(
        "--window", type=positive, metavar="SECONDS", help="default: from the rate and the data"
    )
    parser.add_argument(
        "--method", choices=["default", "fractal-autoencoder"], help="the second is the truss paper's"
    )
    parser.add_argument("--channels", metavar="A,B", help="use only these channels")
    parser.add_argument("--false-alarms", type=positive, metavar="N", help="the budget, a year (default: 1)")
    parser.add_argument("--seed", type=whole, help="the same seed gives the same model (default: 0)")
    options.add_recording_options(parser)

    parser = command(commands, "evaluate", _evaluate, "measure a model on recordings whose state is known")
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument(
        "--healthy", type=Path, nargs="+", required=True, metavar="REC", help="not in its baseline"
    )
    parser.add_argument("--damaged", type=Path, nargs="+", default=[], metavar="REC")
    options.add_recording_options(parser)
    options.add_json(parser)

    parser = command(commands, "simulate", _simulate, "write a recording of the simulated nine-bay truss")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="REC", help="a new .avro or .csv file"
    )
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--seconds", type=positive, help="of shaker tests in the laboratory")
    length.add_argument(
        "--days", type=positive, help="out of doors, 30 s every hour, with weather and traffic"
    )
    parser.add_argument(
        "--first-day", type=not_negative, default=0, metavar="DAY", help="0 is 1 January (default)"
    )
    parser.add_argument("--corrode", type=whole, metavar="BAR", help="0 to 161")
    parser.add_argument("--level", choices=["incipient", "moderate", "severe"], default="severe")
    parser.add_argument("--fault", metavar="KIND:CHANNEL", help="a sensor fault, such as spikes:2")
    parser.add_argument(
        "--after", type=not_negative, default=0, metavar="SECONDS", help="when corrosion and fault begin"
    )
    parser.add_argument("--seed", type=whole, default=0)

    parser = command(commands, "demo", _demo, "simulate, train, and watch the gateway flag corrosion")
    parser.add_argument("folder", type=Path, metavar="DIR")


def _require(*packages: str) -> None:
    if not all(map(importlib.util.find_spec, packages)):
        raise InputError('this command runs on the workstation; in a checkout: pip install ".[train]"')


def _train(arguments: Arguments) -> None:
    _require("tensorflow", "scipy", "tqdm")
    from kingpost.edge.model import bundle
    from kingpost.train import promise, request
    from kingpost.train.pipeline import Settings, train

    request.check_output(arguments.output)
    earlier, settings = request.of_model(arguments.extend) if arguments.extend else ((), Settings())
    chosen = {
        "method": arguments.method,
        "window_s": arguments.window,
        "channels": arguments.channels and tuple(name.strip() for name in arguments.channels.split(",")),
        "false_alarms_per_year": arguments.false_alarms,
        "seed": arguments.seed,
        "show_progress": True,
    }
    settings = dataclasses.replace(
        settings, **{name: value for name, value in chosen.items() if value is not None}
    )
    files, recordings = request.baseline(
        earlier, arguments.recordings, arguments.rate, arguments.unit, arguments.temperature
    )
    trained = train(recordings, settings, files)
    bundle.save(trained.bundle, arguments.output)
    print(*promise.describe(trained), f"Wrote {arguments.output}", sep="\n")


def _evaluate(arguments: Arguments) -> None:
    _require("scipy")
    from kingpost.edge.alarm.wording import duration
    from kingpost.edge.model.detector import load_detector
    from kingpost.train.evaluate import Estimate, evaluate

    detector = load_detector(arguments.model)
    trained_on = {file.path for file in detector.manifest.provenance.files}
    if reused := [path for path in arguments.healthy if str(path.resolve()) in trained_on]:
        raise InputError(f"{reused[0]}: is in the model's baseline, so it cannot test the model")
    found = evaluate(
        detector,
        *(options.open_recordings(paths, arguments) for paths in (arguments.healthy, arguments.damaged)),
    )
    if arguments.json:
        print(json.dumps(dataclasses.asdict(found)))
        return

    def show(estimate: Estimate, form: str) -> str:
        return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"

    print("Intervals are 95 %.")
    print(f"False alarms    {found.false_alarms} in {duration(found.healthy_s)}")
    print(f"  normal        {found.normal_share:.1%} of healthy windows")
    print(f"  a year        {show(found.false_alarms_per_year, ',.1f')}")
    if found.detection_rate:
        print(
            f"Detection rate  {show(found.detection_rate, '.0%')} of {len(found.delays_s)} damaged recordings"
        )
    if delays_s := [delay for delay in found.delays_s.values() if delay is not None]:
        usual, least, most = (duration(pick(delays_s)) for pick in (statistics.median, min, max))
        print(f"Delay           {usual} (from {least} to {most})")
    for name, estimate in found.auc.items():
        print(f"AUC             {show(estimate, '.3f')}  {name}")


def _simulate(arguments: Arguments) -> None:
    _require("scipy")
    from kingpost.edge.alarm.drift import DAY_S, HOUR_S
    from kingpost.hw.recordings import writer_for
    from kingpost.train.simulator import faults, laboratory, seasons, truss

    create = writer_for(arguments.output)
    corrosion = None if arguments.corrode is None else truss.Corrosion(arguments.corrode, arguments.level)
    if arguments.days:
        change = seasons.Change(arguments.first_day + arguments.after / DAY_S, corrosion)
        blocks = seasons.outdoors(arguments.first_day, arguments.days, HOUR_S, 30, arguments.seed, change)
        started_s = seasons.FIRST_NEW_YEAR_S + arguments.first_day * DAY_S
    else:
        blocks, started_s = (
            laboratory.shaker_tests(arguments.seconds, arguments.seed, corrosion, arguments.after),
            None,
        )
    if arguments.fault:
        blocks = faults.from_then_on(blocks, arguments.fault, arguments.after)
    if (first := next(blocks, None)) is None:
        raise InputError("that is too short to hold one sample")
    with contextlib.closing(create(arguments.output, first, started_s)) as writer:
        writer.write(first)
        for block in blocks:
            writer.write(block)
    print(f"Wrote {arguments.output} (simulated)")


def _demo(arguments: Arguments) -> None:
    _require("tensorflow")
    from kingpost.train.demo import demo

    demo(arguments.folder)
