"""What makes a study resumable: each finished step is kept in a folder, and is not run again."""

import argparse
import hashlib
import json
import math
import statistics
import time
from pathlib import Path
from unittest import mock

import datasets

from kingpost import Model, load
from kingpost.edge import workers
from kingpost.edge.files import write_atomically
from kingpost.edge.model.confusion import Confusion
from kingpost.train.pipeline import Settings

SEEDS = (0, 1, 2)


def parser(description, *data):
    """`data` names the arguments that each take a data set."""
    found = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    for name in data:
        found.add_argument(name, help="z24:FOLDER, kw51:FOLDER or truss")
    found.add_argument(
        "--keep",
        type=Path,
        default=Path("build/studies"),
        help="the folder of finished steps; empty it to start anew",
    )
    return found


class Study:
    """Studies of the same data share a folder, and so their models."""

    def __init__(self, keep, *data):
        kinds = "-".join(name.partition(":")[0] for name in data)
        self.folder = keep / f"{kinds}-{hashlib.sha256(repr(data).encode()).hexdigest()[:8]}"
        self.folder.mkdir(parents=True, exist_ok=True)

    def step(self, name, run):
        """`run` gives anything that JSON can hold."""
        path = self.folder / f"{name}.json"
        if not path.exists():
            write_atomically(path, json.dumps(run()).encode())
        return json.loads(path.read_text())

    def classifier(self, name, labelled, choices=None, test=None, **settings):
        """The model, and notes on its training. With `test`, they hold the Keras model's accuracy on it."""
        path = self.folder / f"{name}.kpm"

        def run():
            from kingpost.train.classify.pipeline import Choices, train_classifier

            # Not `fit`, which neither leaves streams out nor keeps the Keras model.
            started_s = time.perf_counter()
            trained = train_classifier(
                labelled, Settings(**{"window_s": datasets.WINDOW_S} | settings), Choices(**choices or {})
            )
            trials = trained.bundle.manifest.commissioning.classifier.order_trials
            notes = {"seconds": time.perf_counter() - started_s, "trials": [vars(t) for t in trials]}
            Model(trained.bundle).save(path)
            return notes | ({"unquantized": _unquantized(trained, test)} if test else {})

        notes = self.step(f"{name} training", run)
        return load(path), notes

    def confusion(self, name, run):
        return Confusion(self.step(f"{name} test", lambda: run().counts))


def _unquantized(trained, test):
    """The same windows, checks and limits, with Keras in the quantized network's place."""
    model = Model(trained.bundle)
    model._judge.classifier.network = lambda x: trained.keras_model.predict_on_batch(x[None])[0]
    with mock.patch.object(workers, "ALONE_S", math.inf):  # TensorFlow does not survive a fork
        return model.confusion(test).accuracy


def show(name, confusion):
    print(
        f"\n{name}: {confusion.accuracy:.1%} of {confusion.windows} windows",
        *confusion.table(),
        sep="\n",
        flush=True,
    )


def spread(values, form=".1%"):
    return f"{statistics.mean(values):{form}} ({min(values):{form}} to {max(values):{form}})"
