"""The truss paper's 2,800 tests on the simulator: its sweep of neurons, then its method beside the default.

python benchmarks/corrosion.py
"""

import dataclasses
import functools

import numpy as np
from study import SEEDS, Study, parser, show, spread

from kingpost import Model, Recording
from kingpost.convert.quantize import quantize
from kingpost.edge.features.spec import extract
from kingpost.edge.model.confusion import Confusion
from kingpost.edge.model.network import Network
from kingpost.train.data import survey
from kingpost.train.evaluate import auc
from kingpost.train.fit import autoencoder
from kingpost.train.pipeline import Settings, chosen_channels, train
from kingpost.train.simulator import laboratory, truss

TESTS, TRAINING_TESTS, FOLDS = 100, 70, 5
NEURONS = range(10, 101, 10)
# Of the baseline's held-out scores. The paper takes the highest, but of its healthy test scores.
THRESHOLDS = {"95th percentile": 0.95, "highest": 1.0}


@functools.cache
def healthy(seed):
    blocks = list(laboratory.shaker_tests(TESTS * laboratory.TEST_S, 1000 * seed))
    return blocks[:TRAINING_TESTS], blocks[TRAINING_TESTS:]


def bars(seed):
    """One of each bay's, at random."""
    rng = np.random.default_rng(seed)
    return [int(rng.choice(np.flatnonzero(bay == truss.BAR_BAYS))) for bay in range(1, truss.BAYS + 1)]


def cross_validated(seed, neurons):
    """The mean squared errors of the learnt and the held-out tests, with each fold held out in turn."""
    recording = Recording.from_blocks(healthy(seed)[0])
    spec = survey.paper_spec(
        survey.survey([recording], chosen_channels(recording, Settings())), laboratory.TEST_S
    )
    inputs = [np.array([extract(spec, block.accel_g.T).fractal for block in healthy(seed)[0]])]
    learns_from = np.arange(TRAINING_TESTS) * FOLDS // TRAINING_TESTS != np.arange(FOLDS)[:, None]
    scaling = autoencoder.fit_scaling(spec, inputs, learns_from)
    x = scaling.standardise(inputs)
    design = dataclasses.replace(autoencoder.TRUSS_PAPER, hidden=neurons)
    model = autoencoder.train_network(design, x, scaling.widths, learns_from, seed, lambda: None)
    network = Network(quantize(model, x).tflite)
    errors = np.array([((test - network(test)) ** 2).mean(axis=(1, 2)) for test in x]).T
    return float(errors[learns_from].mean()), float(errors[~learns_from].mean())


def experiment(seed, **settings):
    """Each test's score, and each series' last state, by level."""
    baseline, spare = healthy(seed)
    trained = train(
        [Recording.from_blocks(baseline)], Settings(window_s=laboratory.TEST_S, seed=seed, **settings)
    )
    model = Model(trained.bundle)
    series = {"healthy": [spare]} | {
        level: [
            laboratory.shaker_tests(
                TESTS * laboratory.TEST_S, 1000 * seed + 10 * bay + n, truss.Corrosion(bar, level)
            )
            for bay, bar in enumerate(bars(seed), 1)
        ]
        for n, level in enumerate(truss.LEVELS)
    }
    found = {}
    for level, tests in series.items():
        runs = [model.score(Recording.from_blocks(blocks)) for blocks in tests]
        found[level] = {
            "scores": [score for run in runs for score in run.score.fillna(-np.inf)],
            "states": [run.state.iloc[-1] for run in runs],
        }
    return found | {"held out": [seen.score for seen in trained.held_out]}


def flagged(found, level, quantile):
    return np.greater(found[level]["scores"], np.quantile(found["held out"], quantile))


def error(found, level, quantile):
    """One less the balanced accuracy."""
    return float(1 - flagged(found, level, quantile).mean() + flagged(found, "healthy", quantile).mean()) / 2


def report(name, runs):
    states, answers = [], []
    for found in runs:
        for level in ("healthy", *truss.LEVELS):
            hits = flagged(found, level, THRESHOLDS["95th percentile"])
            states += ["healthy" if level == "healthy" else "corroded"] * len(hits)
            answers += np.where(hits, "corroded", "healthy").tolist()
    show(f"{name}, all seeds", Confusion.of(states, answers))
    for level in truss.LEVELS:
        last = [state for found in runs for state in found[level]["states"]]
        areas = [auc(*(np.array(found[key]["scores"]) for key in ("healthy", level))) for found in runs]
        errors = (
            f"{rule} {spread([error(found, level, q) for found in runs])}" for rule, q in THRESHOLDS.items()
        )
        print(f"{level:10} error: {'; '.join(errors)}; AUC {spread(areas, '.3f')}")
        print(f"{'':10} {len(last)} bars end in: damage {last.count('damage')}, watch {last.count('watch')}")
    print("healthy    ends in", *(found["healthy"]["states"][0] for found in runs))


def main():
    study = Study(parser(__doc__).parse_args().keep, "corrosion")
    print("Neurons, and the mean squared error of learnt and held-out tests:")
    sweep = {}
    for neurons in NEURONS:
        learnt, sweep[neurons] = study.step(
            f"{neurons} neurons", lambda n=neurons: cross_validated(SEEDS[0], n)
        )
        print(f"{neurons:7} {learnt:8.3f} {sweep[neurons]:8.3f}", flush=True)
    neurons = min(sweep, key=sweep.get)
    for name, settings in {
        f"The paper's method, {neurons} neurons": {"method": "fractal-autoencoder", "paper_neurons": neurons},
        "The default": {},
    }.items():
        report(name, [study.step(f"{name} {s}", lambda s=s, kw=settings: experiment(s, **kw)) for s in SEEDS])


if __name__ == "__main__":
    main()
