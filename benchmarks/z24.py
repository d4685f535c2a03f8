"""Z24 damage tests, healthy-only, through the quantized default model. See docs/results.md.

python benchmarks/z24.py FOLDER [--families] [--faults]

FOLDER holds NNsetupMM*.mat files at any depth: the official ambient (avt) tests, or a copy that keeps
only the five reference channels.
"""

import argparse
from pathlib import Path

import numpy as np
from common import fit, recording, scores, share, verdicts, windows_to_damage
from datasets import z24_setups as load
from faults import fault_table

from kingpost.train.evaluate import auc

BASELINES = {("01", "02"): ("03", "04", "06", "07"), ("08",): ("10", "11", "12", "14", "16")}
FOLDS = ((1, 2, 3), (4, 5, 6), (7, 8, 9))
RATE_HZ, WINDOW_S = 100, 60


def folds(folder):
    for baseline, damaged in BASELINES.items():
        healthy = [(number, x) for scenario in baseline for number, x in load(folder, scenario).items()]
        tests = {name: [recording(x, RATE_HZ) for x in load(folder, name).values()] for name in damaged}
        for fold in FOLDS:
            training = [recording(x, RATE_HZ) for number, x in healthy if number not in fold]
            yield (
                f"{'+'.join(baseline)} less {fold}",
                training,
                [x for number, x in healthy if number in fold],
                tests,
            )


def protocol(folder, show, **settings):
    aucs = {}
    for name, training, held_out, tests in folds(folder):
        detector = fit(training, window_s=WINDOW_S, **settings)
        healthy = verdicts(detector, [recording(x, RATE_HZ) for x in held_out])
        cells = []
        for scenario, recordings in tests.items():
            found = verdicts(detector, recordings)
            aucs.setdefault(scenario, []).append(auc(scores(healthy), scores(found)))
            cells.append(f"{scenario}: {aucs[scenario][-1]:.2f}, {windows_to_damage(found) or '-':>2}")
        if show:
            states = f"{share(healthy, 'normal'):4.0%} normal, {share(healthy, 'damage'):.0%} damage"
            print(f"{name:22} healthy {states} | AUC, minutes to damage  {'  '.join(cells)}", flush=True)
    return aucs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--families", action="store_true", help="also each kind of evidence alone")
    parser.add_argument(
        "--faults", action="store_true", help="also sensor faults injected into held-out records"
    )
    arguments = parser.parse_args()
    variants = {"default": {}}
    if arguments.families:
        variants["network alone"] = {"track_modes": False}
        variants |= {
            f"{family} alone": {"families": (family,), "track_modes": False}
            for family in ("fractal", "multifractal", "spectrum")
        }
        variants["truss paper's method"] = {"method": "fractal-autoencoder"}
    for name, settings in variants.items():
        aucs = protocol(arguments.folder, not settings, seed=arguments.seed, **settings)
        each = " ".join(f"{scenario}: {np.mean(values):.2f}" for scenario, values in aucs.items())
        print(f"{name:22} AUC {np.mean(list(aucs.values())):.3f}   {each}", flush=True)
    if arguments.faults:
        trials = [
            (fit(train, window_s=WINDOW_S), held_out) for _, train, held_out, _ in folds(arguments.folder)
        ]
        fault_table(trials, RATE_HZ)


if __name__ == "__main__":
    main()
