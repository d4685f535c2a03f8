"""`train` and `evaluate`."""

import dataclasses
import json
from pathlib import Path

import kingpost
from kingpost.cli import options
from kingpost.cli.options import Arguments, Commands, command, positive, whole
from kingpost.hw.errors import InputError
from kingpost.interface.errors import require


def register(commands: Commands) -> None:
    parser = command(commands, "train", _train, "learn a structure and write a model ready to flash")
    parser.add_argument("recordings", type=Path, nargs="*", metavar="REC", help="healthy recordings")
    parser.add_argument(
        "--labels", type=Path, metavar="CSV", help="in place of REC: columns file,label; learns a classifier"
    )
    parser.add_argument(
        "--frequencies",
        type=Path,
        nargs="+",
        default=[],
        metavar="TABLE",
        help="in place of REC: a CSV file with the columns time, f1 [Hz], f2 [Hz], ...",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    parser.add_argument(
        "--extend", type=Path, metavar="MODEL", help="keep this model's baseline and settings, and add REC"
    )
    parser.add_argument(
        "--known-change",
        action="store_true",
        help="with --extend: accept a change that the model flags in REC",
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
    options.add_json(parser)

    parser = command(commands, "evaluate", _evaluate, "measure a model on recordings whose state is known")
    parser.add_argument("model", type=Path, metavar="MODEL")
    known = parser.add_mutually_exclusive_group(required=True)
    known.add_argument("--healthy", type=Path, nargs="+", metavar="REC", help="not in its baseline")
    known.add_argument("--labels", type=Path, metavar="CSV", help="columns file,label; tests a classifier")
    parser.add_argument("--damaged", type=Path, nargs="+", default=[], metavar="REC")
    options.add_recording_options(parser)
    options.add_json(parser)


def _train(arguments: Arguments) -> None:
    from kingpost.edge.state.events import printable
    from kingpost.edge.views.facts import in_words
    from kingpost.interface.model import check_output

    check_output(arguments.output)  # before the work, not after it
    model = kingpost.fit(
        arguments.recordings,
        frequencies=arguments.frequencies,
        labels=arguments.labels,
        extend=arguments.extend,
        known_change=arguments.known_change,
        transfer_from=arguments.source,
        window_s=arguments.window,
        positions_m=arguments.positions,
        false_alarms_per_year=arguments.false_alarms,
        seed=arguments.seed,
        method=arguments.method,
        size=arguments.size,
        order=arguments.order,
        epochs=arguments.epochs,
        progress=True,
        **options.read_options(arguments),
    )
    model.save(arguments.output)
    assert model.commissioning
    if arguments.json:
        print(json.dumps(dataclasses.asdict(model.commissioning)))
    else:
        print(*map(printable, in_words(model.commissioning).lines()), f"Wrote {arguments.output}", sep="\n")


def _evaluate(arguments: Arguments) -> None:
    require("scipy")
    from kingpost.train.evaluate import describe

    if arguments.labels and arguments.damaged:
        raise InputError("--damaged goes with --healthy, not with --labels")
    model, given = kingpost.load(arguments.model), options.read_options(arguments)
    if arguments.labels:
        confusion = model.confusion(arguments.labels, **given)
        scores = {state: confusion.scores(state) for state in confusion.counts}
        fields = {"accuracy": confusion.accuracy, "counts": confusion.counts, "states": scores}
        lines = [f"Accuracy {confusion.accuracy:.1%} of {confusion.windows} windows", *confusion.table()]
    else:
        found = model.evaluate(arguments.healthy, arguments.damaged, **given)
        fields, lines = dataclasses.asdict(found), describe(found)
    print(json.dumps(fields) if arguments.json else "\n".join(lines))
