"""The networks, and their training in TensorFlow.

One Keras model holds an ensemble. Each member learns from all folds but one, so the exported model
can itself score every baseline window as held-out data.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from kingpost.convert.quantize import quiet
from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.features.spec import FeatureSpec
from kingpost.edge.model.network import INPUT_RANGE, Scaling

ROUNDS = 20

_STEPS_PER_ROUND, _BATCH = 50, 64


@dataclass(frozen=True)
class Design:
    hidden: int  # neurons for each family, at most
    activation: str | None
    noise: float  # added to the standardised inputs while training
    channel_loss: float  # the chance that a channel is blanked, as one set aside will be
    learning_rate: float


DENOISING = Design(hidden=24, activation=None, noise=1.0, channel_loss=0.05, learning_rate=4e-3)
TRUSS_PAPER = Design(hidden=30, activation="sigmoid", noise=0.0, channel_loss=0.0, learning_rate=4e-3)


def fit_scaling(spec: FeatureSpec, inputs: list[Floats], learns_from: Mask) -> Scaling:
    """`learns_from` is members x windows. A short baseline's variances are noisy, so like features share."""
    centres, scales = [], []
    for rows in learns_from:
        variances = [values[rows].var(axis=0) for values in inputs]
        for family, variance in zip(spec.families, variances, strict=True):
            kinds = variance.reshape(-1, 1 if family == "spectrum" else 5 if family == "multifractal" else 6)
            kinds[:] = (kinds + kinds.mean(axis=0)) / 2
        centres.append(np.concatenate([values[rows].mean(axis=0) for values in inputs], axis=-1))
        scales.append(np.sqrt(np.concatenate(variances, axis=-1)) + 1e-9)
    return Scaling(np.array(centres), np.array(scales), tuple(values.shape[-1] for values in inputs))


def train_network(
    design: Design,
    x: Floats,
    widths: tuple[int, ...],
    learns_from: Mask,
    seed: int,
    progress: Callable[[], object],
) -> Any:
    """x is windows x members x channels x features. Returns the Keras model, with batch size 1."""
    with quiet():
        import keras
        import tensorflow as tf

        keras.backend.clear_session()
        keras.utils.set_random_seed(seed)
        tf.config.experimental.enable_op_determinism()
        model = _build(keras, design, x.shape[1:], widths, None)
    schedule = keras.optimizers.schedules.CosineDecay(design.learning_rate, ROUNDS * _STEPS_PER_ROUND)
    optimizer = keras.optimizers.Adam(schedule)
    optimizer.build(model.trainable_variables)
    data = tf.constant(np.clip(x, -INPUT_RANGE, INPUT_RANGE).swapaxes(0, 1), tf.float32)

    @tf.function(autograph=False)
    def step(rows: Any, noisy_by: Any, kept: Any) -> None:
        clean = tf.transpose(tf.gather(data, rows, batch_dims=1), (1, 0, 2, 3))
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(kept * tf.square(model((clean + noisy_by) * kept) - clean))
        optimizer.apply(tape.gradient(loss, model.trainable_variables))

    rng = np.random.default_rng(seed)
    noise = design.noise * rng.standard_normal((9 * _BATCH, 1, *x.shape[2:]), np.float32)
    choices = [np.flatnonzero(rows) for rows in learns_from]
    for _ in range(ROUNDS):
        for _ in range(_STEPS_PER_ROUND):
            kept = rng.random((_BATCH, 1, x.shape[2], 1)) >= design.channel_loss
            # Fresh noise, without drawing it all anew.
            signs = rng.choice(np.array([-1, 1], np.float32), x.shape[2:])
            rows = np.array([rng.choice(choice, _BATCH) for choice in choices])
            step(rows, noise[rng.integers(len(noise), size=_BATCH)] * signs, kept.astype(np.float32))
        progress()
    exported = _build(keras, design, x.shape[1:], widths, 1)
    exported.set_weights(model.get_weights())
    return exported


def _build(
    keras: Any, design: Design, shape: tuple[int, ...], widths: tuple[int, ...], batch: int | None
) -> Any:
    """For each family, an encoder and decoder across all channels; the members run side by side."""
    members, channels, _ = shape
    inputs = keras.Input(shape, batch_size=batch)
    outputs = []

    def dense(size: int, activation: str | None) -> Any:
        small = keras.initializers.RandomNormal(stddev=0.02)
        return keras.layers.EinsumDense("bmi,mio->bmo", (members, size), activation, "mo", small)

    for start, stop in pairwise(np.cumsum((0, *widths)).tolist()):
        size = channels * (stop - start)
        flat = keras.layers.Reshape((members, size))(inputs[..., start:stop])
        code = dense(min(design.hidden, max(1, size // 3)), design.activation)(flat)
        outputs.append(keras.layers.Reshape((members, channels, stop - start))(dense(size, None)(code)))
    return keras.Model(inputs, keras.layers.Concatenate()(outputs) if len(outputs) > 1 else outputs[0])
