"""Training a classifier's network, and stopping when held-out windows no longer gain."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax

from kingpost.convert.quantize import quiet
from kingpost.edge.arrays import Floats, Indices, Mask
from kingpost.edge.features.streams import MAP_WIDTH, blank
from kingpost.edge.model.classifier import HEALTHY
from kingpost.train.classify.networks import Layout

with quiet():
    import keras
    import tensorflow as tf

_CHANNEL_LOSS = 0.07  # the chance that a channel is hidden, as one set aside will be
_NOISE_WINDOWS = 64


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    batch: int
    rounds: int  # at most; each is an epoch, but of no fewer than `least_steps` and no more than `most_steps`
    patience: int
    noise: float = 0.0  # added to the standardised spectral bands
    smoothing: float = 0.0  # of the labels
    annealed: bool = False
    stall: int = 0  # rounds with no gain, after which the learning rate is halved
    least_steps: int = 20
    most_steps: int = 200


@dataclass(frozen=True, eq=False)
class Inputs:
    x: Floats  # standardised, and blank where a row is missing
    present: Mask
    states: Indices


def seed_everything(seed: int) -> None:
    with quiet():
        keras.utils.set_random_seed(seed)
        tf.config.experimental.enable_op_determinism()


class Learner:
    """Compiled once, so that a search can start it again and again from the same weights."""

    def __init__(self, model: Any, layout: Layout, schedule: Schedule, windows: int, seed: int) -> None:
        self._model, self._layout, self._schedule, self._seed = model, layout, schedule, seed
        self._steps = int(np.clip(windows // schedule.batch, schedule.least_steps, schedule.most_steps))
        rate = schedule.learning_rate
        if schedule.annealed:
            rate = keras.optimizers.schedules.CosineDecay(rate, schedule.rounds * self._steps)
        loss = keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=schedule.smoothing)
        model.compile(keras.optimizers.Adam(rate), [loss] * len(model.outputs), jit_compile=False)
        model.optimizer.build(model.trainable_variables)
        self._start = [
            (variable, variable.numpy()) for variable in (*model.weights, *model.optimizer.variables)
        ]

    def learn(self, learnt: Inputs, held_out: Inputs, progress: Callable[[], object]) -> float:
        """Leaves the model at its best round, and gives that round's held-out loss."""
        for variable, value in self._start:
            variable.assign(value)
        batches = self._batches(learnt)
        best_loss, best_round, best_weights = np.inf, 0, self._model.get_weights()
        for count in range(self._schedule.rounds):
            with quiet():
                for _ in range(self._steps):
                    self._model.train_on_batch(*next(batches))
            progress()
            if (loss := self.loss(held_out)) < best_loss:
                best_loss, best_round, best_weights = loss, count, self._model.get_weights()
            if count - best_round >= self._schedule.patience:
                break
            if (
                self._schedule.stall
                and count > best_round
                and not (count - best_round) % self._schedule.stall
            ):
                self._model.optimizer.learning_rate.assign(self._model.optimizer.learning_rate / 2)
        self._model.set_weights(best_weights)
        return best_loss

    def logits(self, x: Floats) -> Floats:
        with quiet():
            found = [self._model.predict_on_batch(x[start : start + 128]) for start in range(0, len(x), 128)]
        return np.concatenate([part[0] if self._layout.default else part for part in found])

    def loss(self, inputs: Inputs) -> float:
        """Cross-entropy, with every state counting equally."""
        smoothing = self._schedule.smoothing
        log_p = log_softmax(self.logits(inputs.x), axis=1)
        each = (1 - smoothing) * log_p[np.arange(len(log_p)), inputs.states] + smoothing * log_p.mean(axis=1)
        return -float(np.average(each, weights=1 / np.bincount(inputs.states)[inputs.states]))

    def _batches(self, inputs: Inputs) -> Iterator[tuple[Floats, Any, Any]]:
        """Every state is drawn equally often, however few windows it has."""
        spec, schedule, states = self._layout.spec, self._schedule, self._layout.states
        rng = np.random.default_rng(self._seed)
        chances = 1 / np.bincount(inputs.states)[inputs.states] / states
        partners, bands = spec.partners(), spec.samples + MAP_WIDTH
        noise = schedule.noise * rng.standard_normal(
            (_NOISE_WINDOWS, *inputs.x[0, :, bands:].shape), np.float32
        )
        while True:
            rows = rng.choice(len(chances), schedule.batch, p=chances)
            x, state = inputs.x[rows], inputs.states[rows]
            signs = rng.choice(np.array([-1, 1], np.float32), noise.shape[1:])
            x[..., bands:] += noise[rng.permutation(_NOISE_WINDOWS)[: len(x)]] * signs
            kept = rng.random(x.shape[:2]) >= _CHANNEL_LOSS * (x.shape[1] > 1)
            x = blank(x, inputs.present[rows] & kept, partners)
            targets = np.eye(states, dtype=np.float32)[state]
            if not self._layout.default:
                yield x, targets, None
                continue
            damaged = state != HEALTHY
            balance = np.where(damaged, states / (states - 1), states).astype(np.float32) / 2
            yield (
                x,
                [targets, np.eye(2, dtype=np.float32)[damaged.astype(int)]],
                [np.ones_like(balance), balance],
            )
