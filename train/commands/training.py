"""`train` and `evaluate`."""

import dataclasses
import importlib.util
import json
from pathlib import Path
from typing import TYPE_CHECKING

from kingpost.edge.cli import options
from kingpost.edge.cli.options import Arguments, Commands, command, positive, whole
from kingpost.hw.errors import InputError

if TYPE_CHECKING:
    from kingpost.edge.model.detector import Detector

_HIGHEST_ORDER = 2


def register(commands: Commands) -> None:
    parser = command(commands, "train", _train, "learn a structure and write a model ready to flash")
    parser.add_argument("recordings", type=Path, nargs="*", metavar="REC", help="healthy recordings")
    parser.add_argument(
        "--labels", type=Path, metavar="CSV", help="in place of REC: columns file,label; learns a classifier"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    parser.add_argument(
        "--extend", type=Path, metavar="MODEL", help="keep this model's baseline and settings, and add REC"
    )
    parser.add_argument(
        "--from", dest="source", type=Path, metavar="MODEL", help="start from another structure's classifier"
    )
    parser.add_argument(
        "--window", type=positive, metavar="SECONDS", help="default: from the rate and the data"
    )
    parser.add_argument(
        "--method",
        choices=["default", "fractal-autoencoder", "dual-stream"],
        help="the others are the papers'; dual-stream needs --labels",
    )
    parser.add_argument("--size", choices=["compact", "printed"], help="of dual-stream (default: compact)")
    parser.add_argument(
        "--order",
        type=options.not_negative,
        help="of a classifier's GL derivative; dual-stream searches for it",
    )
    parser.add_argument("--epochs", type=options.counting, metavar="N", help="of a classifier, at most")
    parser.add_argument(
        "--positions",
        type=options.numbers,
        metavar="M,M",
        help="of each channel along the structure; a sensor's axes share one",
    )
    parser.add_argument("--false-alarms", type=positive, metavar="N", help="the budget, a year (default: 1)")
    parser.add_argument("--seed", type=whole, help="the same seed gives the same model (default: 0)")
    options.add_recording_options(parser)

    parser = command(commands, "evaluate", _evaluate, "measure a model on recordings whose state is known")
    parser.add_argument("model", type=Path, metavar="MODEL")
    known = parser.add_mutually_exclusive_group(required=True)
    known.add_argument("--healthy", type=Path, nargs="+", metavar="REC", help="not in its baseline")
    known.add_argument("--labels", type=Path, metavar="CSV", help="columns file,label; tests a classifier")
    parser.add_argument("--damaged", type=Path, nargs="+", default=[], metavar="REC")
    options.add_recording_options(parser)
    options.add_json(parser)


def require(*packages: str) -> None:
    if not all(map(importlib.util.find_spec, packages)):
        raise InputError('this command runs on the workstation; in a checkout: pip install ".[train]"')


def _check_training(given: Arguments) -> None:
    paper, classifier = given.method == "dual-stream", given.labels or given.source
    for wrong, cause in (
        (not given.recordings and not given.labels, "name the healthy recordings, or give --labels CSV"),
        (given.recordings and given.labels, "give recordings or --labels, not both"),
        (given.extend and classifier, "--extend is for healthy-only models; train a classifier anew"),
        (paper and not given.labels, "--method dual-stream needs --labels"),
        (
            given.method == "fractal-autoencoder" and classifier,
            "--method fractal-autoencoder has no classifier",
        ),
        (given.source and (paper or given.order is not None), "--from sets the method and the order itself"),
        (given.size and not paper, "--size is for --method dual-stream"),
        (
            (given.order is not None or given.epochs) and not given.labels,
            "--order and --epochs need --labels",
        ),
        ((given.order or 0) > _HIGHEST_ORDER, f"--order must be 0 to {_HIGHEST_ORDER}"),
    ):
        if wrong:
            raise InputError(cause)


def _train(arguments: Arguments) -> None:
    _check_training(arguments)
    require("tensorflow", "scipy", "tqdm")
    from kingpost.edge.model import bundle
    from kingpost.edge.workers import all_cores
    from kingpost.train import promise, request
    from kingpost.train.data.labels import read_labels
    from kingpost.train.pipeline import Settings, train

    request.check_output(arguments.output)
    earlier, settings = request.of_model(arguments.extend) if arguments.extend else ((), Settings())
    listed = read_labels(arguments.labels) if arguments.labels else {"": arguments.recordings}
    given = request.for_training(options.given(arguments), next(iter(listed.values()))[0])
    chosen = {
        "method": arguments.method,
        "window_s": arguments.window,
        "channels": None if given.channels else arguments.channels,
        "positions_m": arguments.positions,
        "false_alarms_per_year": arguments.false_alarms,
        "seed": arguments.seed,
        "show_progress": True,
        "cores": all_cores(),
    }
    settings = dataclasses.replace(
        settings, **{name: value for name, value in chosen.items() if value is not None}
    )
    source = arguments.source and request.transferable(arguments.source)
    if arguments.labels:
        files, labelled = request.labelled(listed, given, arguments.temperature)
    else:
        files, recordings = request.baseline(earlier, arguments.recordings, given, arguments.temperature)
    if arguments.labels or source:
        from kingpost.train.classify import pipeline, summary

        if arguments.labels:
            choices = pipeline.Choices(arguments.size == "printed", arguments.order, source, arguments.epochs)
            classifier = pipeline.train_classifier(labelled, settings, choices, files)
        else:
            classifier = pipeline.zero_shot(recordings, settings, source, files)
        model, lines = (
            classifier.bundle,
            [*promise.describe(classifier.healthy_only), *summary.describe(classifier)],
        )
    else:
        trained = train(recordings, settings, files)
        model, lines = trained.bundle, promise.describe(trained)
    manifest = dataclasses.replace(model.manifest, sheet=tuple(lines))
    bundle.save(dataclasses.replace(model, manifest=manifest), arguments.output)
    print(*lines, f"Wrote {arguments.output}", sep="\n")


def _evaluate(arguments: Arguments) -> None:
    require("scipy")
    from kingpost.edge.model.detector import load_detector
    from kingpost.edge.workers import all_cores
    from kingpost.train.evaluate import describe, evaluate

    detector = load_detector(arguments.model)
    if arguments.labels:
        _evaluate_labels(detector, arguments)
        return
    _check_unseen(detector, arguments.healthy + arguments.damaged)
    healthy, damaged = (
        options.open_recordings(paths, arguments) for paths in (arguments.healthy, arguments.damaged)
    )
    found = evaluate(detector, healthy, damaged, all_cores())
    print(json.dumps(dataclasses.asdict(found)) if arguments.json else "\n".join(describe(found)))


def _evaluate_labels(detector: "Detector", arguments: Arguments) -> None:
    from kingpost.edge.workers import all_cores
    from kingpost.train.classify.confusion import confusion
    from kingpost.train.data.labels import read_labels

    if arguments.damaged or not detector.classifier:
        raise InputError(
            "--damaged goes with --healthy, not with --labels"
            if arguments.damaged
            else f"{arguments.model}: has no classifier; test it with --healthy and --damaged"
        )
    files = read_labels(arguments.labels)
    _check_unseen(detector, [path for paths in files.values() for path in paths])
    labelled = {label: options.open_recordings(paths, arguments) for label, paths in files.items()}
    found = confusion(detector, labelled, all_cores())
    if arguments.json:
        scores = {state: found.scores(state) for state in found.counts}
        print(json.dumps({"accuracy": found.accuracy, "counts": found.counts, "states": scores}))
    else:
        print(f"Accuracy {found.accuracy:.1%} of {found.windows} windows", *found.table(), sep="\n")


def _check_unseen(detector: "Detector", paths: list[Path]) -> None:
    from kingpost.hw.recordings import files_named

    trained_on = {file.path for file in detector.manifest.provenance.files}
    if reused := [file for path in paths for file in files_named(path) if str(file.resolve()) in trained_on]:
        kind = "among the model's labelled recordings" if detector.classifier else "in the model's baseline"
        raise InputError(f"{reused[0]}: is {kind}, so it cannot test the model")
