"""Z24's damage tests, healthy-only, with each kind of evidence alone. See docs/results.md.

python benchmarks/z24.py FOLDER

FOLDER holds NNsetupMM*.mat files at any depth: the official ambient (avt) tests, or a copy that keeps
only the five reference channels.
"""

import sys
from pathlib import Path

import numpy as np
from datasets import z24_folds

from kingpost import Model
from kingpost.train.pipeline import Settings, train

# No user would leave evidence out, so `kingpost.fit` has no such settings.
VARIANTS = {
    "network alone": {"track_modes": False},
    **{
        f"{family} alone": {"families": (family,), "track_modes": False}
        for family in ("fractal", "multifractal", "spectrum")
    },
    "truss paper's method": {"method": "fractal-autoencoder"},
}


def main(folder):
    for name, settings in VARIANTS.items():
        aucs = []
        for baseline, healthy, damaged in z24_folds(folder):
            model = Model(train(baseline, Settings(window_s=60, **settings)).bundle)
            aucs += [
                model.evaluate(healthy, recordings).auc["model"].value for recordings in damaged.values()
            ]
        print(f"{name:22} AUC {np.mean(aucs):.3f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
