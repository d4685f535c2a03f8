"""`run`, `self-test`, `bench` and `fleet`."""

import contextlib
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from kingpost.cli import options
from kingpost.cli.options import Arguments, Commands, command
from kingpost.hw.errors import InputError

if TYPE_CHECKING:
    from kingpost.edge.outputs import Output
    from kingpost.edge.service.config import Site
    from kingpost.edge.service.model import Model
    from kingpost.hw.sources import Source

_WARMED = "KINGPOST_WARMED"


def register(commands: Commands) -> None:
    for name, handler, summary in (
        ("run", _run, "be the gateway: give a verdict on each window of a live source"),
        ("self-test", _self_test, "check all that `run` would load, and compile the kernels"),
    ):
        parser = command(commands, name, handler, summary)
        parser.add_argument(
            "--config", type=Path, metavar="TOML", help="a site file, in place of the source's options"
        )
        parser.add_argument("--model", type=Path, help="with none, the gateway records a baseline")
        parser.add_argument("--state", type=Path, metavar="DIR", help="the gateway's state folder")
        options.add_source_options(parser, default="the site file's")
        options.add_thermometer(parser)
        options.add_json(parser)

    parser = command(commands, "bench", _bench, "time this machine on a model, from bytes to verdict")
    model = parser.add_mutually_exclusive_group()
    model.add_argument("--model", type=Path, help="(default: the one that the gateway is running)")
    options.add_state(model)
    options.add_json(parser)

    parser = command(commands, "fleet", _fleet, "show every gateway that reports to an MQTT broker")
    broker = parser.add_mutually_exclusive_group(required=True)
    broker.add_argument("--config", type=Path, metavar="TOML", help="a file with an [mqtt] table")
    broker.add_argument(
        "--broker", metavar="URL", help="mqtts://HOST or mqtt://HOST, if it needs no password"
    )
    parser.add_argument("--expect", nargs="+", default=[], metavar="NAME", help="gateways that must be there")
    parser.add_argument(
        "--listen",
        type=options.not_negative,
        default=0.0,
        metavar="SECONDS",
        help="for fresh reports, whatever their date",
    )
    options.add_json(parser)


def _site(arguments: Arguments) -> "Site":
    from kingpost.edge.service import config

    sensor = config.Sensor(
        *(arguments.baud, arguments.rate, arguments.unit, arguments.key, arguments.temperature),
        *(arguments.sensitivity, arguments.offset, arguments.terminal, arguments.ni_server, arguments.ni_key),
    )
    if arguments.config is None:
        if not (arguments.source and arguments.state):
            raise InputError("give --config, or --source and --state")
        return config.Site(arguments.source, sensor=sensor)
    if arguments.source or sensor != config.Sensor():
        raise InputError(f"{arguments.config}: with a site file, the source and its options go in the file")
    return config.load(arguments.config)


def _parts(arguments: Arguments) -> "tuple[Site, Path, Model | None, Source, list[Output]]":
    from kingpost.edge.service import site as sites
    from kingpost.edge.service.model import load_model

    site = _site(arguments)
    folder, path = arguments.state or site.state or options.STATE, arguments.model or site.model
    model = load_model(path) if path else None
    try:
        source = sites.source_of(site, model.detector.manifest.features.rate_hz if model else None)
        return site, folder, model, source, sites.outputs_of(site, folder)
    except InputError as error:
        raise sites.in_keys(arguments.config, error) if arguments.config else error from None


def _run(arguments: Arguments) -> None:
    for unused in ("scipy", "cffi"):  # Numba would load them, for nothing, if it could
        sys.modules.setdefault(unused, None)  # type: ignore[arg-type]
    from kingpost.edge.features.kernel import any_compiled
    from kingpost.edge.outputs import console
    from kingpost.edge.service import process, systemd

    with contextlib.suppress(KeyboardInterrupt):  # being stopped is how this job ends
        site, folder, model, source, outputs = _parts(arguments)
        if any_compiled() and _WARMED not in os.environ:  # the compiler's 80 MB would stay for years
            os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {_WARMED: "1"})
        unattended = arguments.config is not None
        if unattended:
            outputs.append(console.Log(sys.stderr, systemd.is_journal(sys.stderr)))
        if arguments.json or not (unattended and systemd.is_journal(sys.stdout)):
            outputs.append(console.Verdicts(sys.stdout, arguments.json, ends_with_reader=not unattended))
        process.run(site, folder, model, source, outputs, strict=not unattended)


def _self_test(arguments: Arguments) -> None:
    """It opens no port and writes no state, so it can run beside the gateway that it is to replace."""
    import json

    from kingpost.edge.service import process  # noqa: F401 (that it imports is part of the test)

    model = _parts(arguments)[2]
    baseline_id = model.baseline_id() if model else None
    passed = f"Passed, with {f'the model of baseline {baseline_id}' if model else 'no model'}."
    print(json.dumps({"baseline_id": baseline_id}) if arguments.json else passed)


def _bench(arguments: Arguments) -> None:
    import json

    from kingpost.edge.model import bundle
    from kingpost.edge.service.model import load_model
    from kingpost.edge.service.timing import seconds_a_window
    from kingpost.edge.state.archive import MODEL

    path = arguments.model or arguments.state / MODEL
    if not (arguments.model or path.exists()):
        raise InputError(f"{arguments.state}: holds no model yet; give any with --model, such as the demo's")
    detector, window_g = load_model(path).detector, bundle.load(path).self_test_g
    spec = detector.manifest.features
    exact_s, resampled_s = (seconds_a_window(detector, window_g, clock) for clock in (1, 1.01))
    if arguments.json:
        print(json.dumps({"window_s": spec.window_s, "exact_s": exact_s, "resampled_s": resampled_s}))
        return
    print(
        f"From frames to verdict, {spec.window_s:g} s of {len(window_g)} x {spec.rate_hz:g} Hz, on one core:"
    )
    for name, seconds in (("the sensor's clock exact", exact_s), ("1 % off, so resampled", resampled_s)):
        print(f"  {name:26}{1000 * seconds:8.1f} ms, {spec.window_s / seconds:,.0f} times real time")
    print("This machine keeps up." if 2 * resampled_s < spec.window_s else "This machine is too slow for it.")


def _fleet(arguments: Arguments) -> None:
    from kingpost.edge.outputs import fleet
    from kingpost.edge.service import config

    settings = config.load(arguments.config).mqtt if arguments.config else config.Mqtt(arguments.broker)
    if settings is None:
        raise InputError(f"{arguments.config}: mqtt.broker: is missing")
    found = fleet.survey(settings, arguments.expect, arguments.listen)
    for line in (now.as_json() for now in found) if arguments.json else fleet.table(found):
        print(line)
