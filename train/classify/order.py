"""The search for the fractional order, on held-out windows, with and without added noise."""

import dataclasses
from collections.abc import Callable

import numpy as np

from kingpost.edge.model.commissioning import OrderTrial
from kingpost.train.classify import networks
from kingpost.train.classify.inputs import fit_spec, inputs, with_noise
from kingpost.train.classify.learning import Learner, Schedule, seed_everything
from kingpost.train.data.examples import Examples

ORDERS = tuple(tenths / 10 for tenths in range(2, 21))
NOISE_DB = (20, 10)  # the signal over the noise added

# Each order gets the same short training of the compact network, from the same first weights.
_TRIAL = Schedule(2e-3, 32, rounds=4, patience=4, annealed=True, least_steps=10, most_steps=100)


def search(
    labels: tuple[str, ...],
    layout: networks.Layout,
    learnt: Examples,
    held_out: Examples,
    seed: int,
    progress: Callable[[], object],
) -> list[OrderTrial]:
    layout = dataclasses.replace(layout, size=networks.COMPACT)
    seed_everything(seed)
    learner = Learner(networks.build(layout), layout, _TRIAL, len(learnt.states), seed)
    tests = [held_out, *(with_noise(held_out, 10 ** (-db / 20), seed) for db in NOISE_DB)]
    trials = []
    for order in ORDERS:
        spec = fit_spec(labels, dataclasses.replace(layout.spec, order=order), learnt)
        tested = [inputs(spec, examples) for examples in tests]
        loss = learner.learn(inputs(spec, learnt), tested[0], lambda: None)
        right = (learner.logits(test.x).argmax(axis=1) == test.states for test in tested)
        trials.append(OrderTrial(order, loss, tuple(float(hits.mean()) for hits in right)))
        progress()
    return trials


def best(trials: list[OrderTrial]) -> float:
    """Neighbouring orders are nearly one filter, so their losses are averaged against the luck of a run."""
    losses = np.pad([trial.loss for trial in trials], 1, "edge")
    return trials[int(np.convolve(losses, (1, 2, 1), "valid").argmin())].order
