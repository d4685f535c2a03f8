"""The default classifier: accuracy for three seeds, the cost of quantizing, bad channels and new states.

python benchmarks/classes.py z24:FOLDER
"""

import dataclasses
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
from faults import fault_table
from study import SEEDS, Study, parser, show, spread

from kingpost.edge.model.classifier import UNLIKE
from kingpost.train.simulator.changes import scale_band

Z24_UNSEEN = ("02", "03", "04", "08", "16")
DROPS = (0.05, 0.2)


def default(study, data, seed):
    return study.classifier(f"default {seed}", data.training, test=data.test, seed=seed)


def changed(recordings, change):
    def of(item):
        blocks = [dataclasses.replace(b, accel_g=change(b.accel_g).astype(np.float32)) for b in item.blocks()]
        return dataclasses.replace(item, blocks=lambda: iter(blocks))

    return list(map(of, recordings))


def without_channel(model, test, channel):
    alive = np.arange(len(model.manifest.channels.used)) != channel
    return model.confusion({label: changed(found, lambda x: x * alive) for label, found in test.items()})


def outcome(model, recordings):
    """Each recording meets a new alarm."""
    runs = [model.score(item) for item in recordings]
    found = pd.concat(runs)
    flagged = sum(run.state.iloc[-1] == "damage" for run in runs)
    return (
        f"{found.label.eq(UNLIKE).mean():4.0%} unlike; most often '{found.label.mode(dropna=False)[0]}'; "
        f"{found.state.eq('normal').mean():.0%} normal; {flagged} of {len(runs)} recordings reach damage"
    )


def outcomes(model, data, name):
    groups = dict(data.test)
    rate_hz = model.manifest.features.rate_hz
    for drop in DROPS:
        groups[f"frequencies down {drop:.0%} (injected)"] = changed(
            data.test["healthy"], lambda x, drop=drop: scale_band(x, rate_hz, 0, rate_hz, 1 - drop)
        )
    kind, _, folder = name.partition(":")
    for scenario in Z24_UNSEEN if kind == "z24" else ():
        setups = datasets.z24_setups(Path(folder), scenario).values()
        groups[f"scenario {scenario}, never seen"] = list(setups)
    return {label: outcome(model, recordings) for label, recordings in groups.items()}


def main():
    arguments = parser(__doc__, "data").parse_args()
    study, data = Study(arguments.keep, arguments.data), datasets.load(arguments.data)
    rows = []
    for seed in SEEDS:
        model, notes = default(study, data, seed)
        found = study.confusion(f"default {seed}", lambda model=model: model.confusion(data.test))
        show(f"Seed {seed}", found)
        size = (study.folder / f"default {seed}.kpm").stat().st_size
        cost = 100 * (notes["unquantized"] - found.accuracy)
        rows.append(
            (
                found.accuracy,
                cost,
                notes["seconds"],
                len(model.contents.classifier_tflite) / 1000,
                size / 1000,
            )
        )
    accuracy, cost, seconds, network_kb, bundle_kb = zip(*rows, strict=True)
    print(f"\nAccuracy {spread(accuracy, '.2%')}; quantizing costs {spread(cost, '.2f')} points")
    print(f"Training {spread(seconds, '.0f')} s")
    print(f"The network is {max(network_kb):.0f} kB, and its bundle {max(bundle_kb):.0f} kB")
    model = default(study, data, SEEDS[0])[0]
    for channel, name in enumerate(model.manifest.channels.used):
        found = study.confusion(f"without {channel}", lambda c=channel: without_channel(model, data.test, c))
        print(f"With {name} dead (injected): {found.accuracy:.1%}", flush=True)
    for label, text in study.step("outcomes", lambda: outcomes(model, data, arguments.data)).items():
        print(f"{label:34} {text}")
    fault_table([(model, data.test["healthy"])])


if __name__ == "__main__":
    main()
