"""The damage index against temperature, for classifiers that learnt every season and only the colder half.

python benchmarks/temperature.py truss
"""

import dataclasses

import datasets
import numpy as np
from study import Study, parser, show

from kingpost import Cause

EDGES_C = (-np.inf, 0, 5, 10, 15, 20, np.inf)
MODELS = {
    "default": ("default", {}),
    "dual-stream": ("dual-stream", {"order": 1.3}),
    "raw signal": ("dual-stream", {"order": 0, "streams": ("temporal",)}),
}


def celsius(recording):
    return next(recording.blocks()).mean_temperature_c


def colder_half(labelled):
    middle = np.median([celsius(item) for item in labelled["healthy"] if celsius(item) is not None])
    return {
        label: [item for item in found if celsius(item) is not None and celsius(item) < middle]
        for label, found in labelled.items()
    }


def without_thermometer(recordings):
    def of(item):
        blocks = [dataclasses.replace(block, temperature_c=None) for block in item.blocks()]
        return dataclasses.replace(item, blocks=lambda: iter(blocks))

    return list(map(of, recordings))


def measure(model, test):
    found = {"index": {}}
    for label, recordings in test.items():
        pairs = model.score(recordings)[["temperature_c", "damage_index"]]
        found["index"][label] = pairs.dropna().to_numpy().tolist()
    for name, recordings in (("with", test["healthy"]), ("without", without_thermometer(test["healthy"]))):
        table = model.score(recordings, latch=False)
        causes, normal = table.cause[table.onset], table.state.eq("normal").mean()
        own = causes.eq(Cause.CLASSIFIER).sum()
        found[name] = f"{len(causes)} false episodes ({own} by the classifier alone), {normal:.0%} normal"
    return found


def report(found):
    print(f"Mean index, in bands of temperature that part at {EDGES_C[1:-1]} C:")
    for label, pairs in found["index"].items():
        temperatures_c, index = np.transpose(pairs)
        band = np.digitize(temperatures_c, EDGES_C[1:-1])
        means = (
            f"{index[band == b].mean():6.2f}" if b in band else "     -" for b in range(len(EDGES_C) - 1)
        )
        print(f"  {label:12}", *means, f"  correlation {np.corrcoef(temperatures_c, index)[0, 1]:5.2f}")
    print(f"Healthy, with a thermometer: {found['with']}; without: {found['without']}", flush=True)


def main():
    arguments = parser(__doc__, "data").parse_args()
    study, whole = Study(arguments.keep, arguments.data), datasets.load(arguments.data).whole()
    if all(celsius(item) is None for item in whole["healthy"]):
        raise SystemExit(f"{arguments.data} has no temperatures")
    # Recordings take turns, so that both sides hold every season.
    training, test = ({label: found[side::2] for label, found in whole.items()} for side in (0, 1))
    for weather, labelled in (("every season", training), ("the colder half", colder_half(training))):
        for kind, (method, choices) in MODELS.items():
            name = f"{kind}, from {weather}"
            model = study.classifier(name, labelled, choices, method=method)[0]
            show(name, study.confusion(name, lambda d=model: d.confusion(test)))
            report(study.step(f"{name} index", lambda d=model: measure(d, test)))


if __name__ == "__main__":
    main()
