"""Each sensor fault, injected into each channel of healthy recordings. See docs/results.md.

python benchmarks/faults.py DATA_FOLDER [Z24_FOLDER]
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import z24_folds

import kingpost
from kingpost.train.simulator.faults import FAULTS, with_fault


def fault_table(trials):
    """Each trial is a model and the healthy recordings that were held out from it."""

    def scored(change):
        return pd.concat(
            model.score([change(item.to_array()) for item in healthy], rate_hz=healthy[0].rate_hz, unit="g")
            for model, healthy in trials
        )

    def named(table):
        return table.faults.map(lambda faults: {name for fault in faults for name in fault["channels"]})

    names = trials[0][0].commissioning.vibration.channels
    clean = named(scored(lambda x: x))
    print(f"{'no fault':10} a channel is named in {clean.map(bool).sum()} of {len(clean)} windows")
    for fault in FAULTS:
        runs = [scored(partial(with_fault, fault=fault, channel=channel)) for channel in range(len(names))]
        shares = [
            np.mean([name in found for found in named(run)]) for name, run in zip(names, runs, strict=True)
        ]
        states = pd.concat(runs).state
        print(
            f"{fault:10} named in {' '.join(f'{part:4.0%}' for part in shares)} of windows, by channel; "
            f"{states.eq('damage').mean():.0%} damage, {states.eq('normal').mean():.0%} normal",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        raise SystemExit(__doc__)
    ambient = np.load(Path(sys.argv[1]) / "palisaden" / "ambient.npy")
    first, later = (kingpost.Recording.from_array(x, 100, "g") for x in np.split(ambient, [360_000]))
    print("Palisaden")
    fault_table([(kingpost.fit(first), [later])])
    for folder in sys.argv[2:]:
        print("Z24")
        fault_table([(kingpost.fit(baseline), healthy) for baseline, healthy, _ in z24_folds(Path(folder))])
