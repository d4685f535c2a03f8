"""The classifiers' layers: the dual-stream paper's, and the default with its third stream."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from kingpost.convert.quantize import quiet
from kingpost.edge.arrays import Floats
from kingpost.edge.features.streams import MAP_WIDTH, PARTNERS, StreamSpec
from kingpost.train.classify.discriminant import Discriminant

with quiet():
    import keras
    from keras import layers, ops

Stream = Literal["temporal", "spatial", "spectral"]

SHARED, ANY_DAMAGE = "shared", "any_damage"  # names of layers

_KERNELS = (16, 8, 4)
_MOST_STEPS = 48  # that an unrolled LSTM is given
_DROPOUT = 0.2
_PROJECTION, _CONTESTS = "projection", "contests"
_SURENESS, _MOST_VOTE = 2.0, 0.25  # in logits


@dataclass(frozen=True)
class Size:
    filters: tuple[int, int, int]
    strides: tuple[int, int, int]
    memory: int  # the LSTM's units, each way
    map_filters: tuple[int, int]
    dense: tuple[int, ...]

    @property
    def unrolled(self) -> bool:
        """Only an unrolled LSTM converts to int8 throughout, and only a short one can be unrolled."""
        return self.strides != (1, 1, 1)


DEFAULT = Size((8, 16, 16), (8, 4, 4), 16, (16, 16), (64,))
COMPACT = Size((32, 48, 64), (4, 3, 2), 32, (16, 32), (64, 32))
PRINTED = Size((64, 128, 256), (1, 1, 1), 128, (64, 128), (128, 64))


@dataclass(frozen=True)
class Layout:
    size: Size
    streams: tuple[Stream, ...]
    spec: StreamSpec
    places: tuple[float, ...]  # of the rows
    states: int  # 0: only the shared layers' answer to "is this damage?"

    @property
    def default(self) -> bool:
        return "spectral" in self.streams


def build(layout: Layout, exported: bool = False) -> Any:
    """Logits. The default adds its shared layers' own while it trains, and its code once exported."""
    keras.backend.clear_session()  # so that two builds name their layers alike
    spec = layout.spec
    x = keras.Input((len(spec.rows), spec.width), batch_size=1 if exported else None)
    if not layout.default:
        return keras.Model(x, _dual_stream(layout, x, exported))
    features = _shared(layout, exported)(x)
    any_damage = keras.Sequential([layers.Dense(32, "relu"), layers.Dense(2)], name=ANY_DAMAGE)(features)
    if not layout.states:
        return keras.Model(x, any_damage)
    logits, code = _fused(layout, x, features)
    return keras.Model(x, ops.concatenate([logits, code], -1) if exported else [logits, any_damage])


def start_from(model: Any, found: Discriminant) -> None:
    """ReLU6 holds each contest between -2 and 2. A state always wins against itself."""
    biases = 1.5 * (found.biases + 2 * np.eye(len(found.biases))) + 3
    model.get_layer(_PROJECTION).set_weights([found.projection])
    model.get_layer(_CONTESTS).set_weights([1.5 * found.contests, biases.ravel()])


def copy_weights(trained: Any, exported: Any) -> None:
    """The exported default lacks the head that only helped it to train."""
    for layer in exported.layers:
        if layer.weights:
            layer.set_weights(trained.get_layer(layer.name).get_weights())


def _dual_stream(layout: Layout, x: Any, exported: bool) -> Any:
    signal, sensor_map, _ = _parts(layout.spec, x)
    found = []
    if "temporal" in layout.streams:
        h = ops.expand_dims(ops.transpose(signal, (0, 2, 1)), 1)  # the sensors are the input channels
        found.append(_remembered(layout.size, _along_time(layout.size, h)[:, 0], exported))
    if "spatial" in layout.streams:
        h = ops.expand_dims(sensor_map[..., :-1], -1)
        for filters in layout.size.map_filters:
            h = _convolved(h, filters, (3, 3), 1)
        found.append(layers.GlobalAveragePooling2D()(h))
    h = ops.concatenate(found, -1)
    for units in layout.size.dense:
        h = layers.Dropout(_DROPOUT)(layers.Dense(units, "relu")(h))
    return layers.Dense(layout.states)(h)


def _shared(layout: Layout, exported: bool) -> Any:
    """Every channel meets the same weights, so these layers fit any sensors, window and rate."""
    spec, size = layout.spec, layout.size
    x = keras.Input((len(spec.rows), spec.width), batch_size=1 if exported else None)
    signal, sensor_map, bands = _parts(spec, x)
    h = layers.Reshape((len(spec.rows), spec.bands, len(PARTNERS)))(bands)
    found = [layers.GlobalAveragePooling2D()(_convolved(_convolved(h, 12, (1, 3), 2), 16, (1, 3), 2))]
    if "temporal" in layout.streams:
        h = ops.mean(_along_time(size, ops.expand_dims(signal, -1)), axis=1)
        found.append(_remembered(size, h, exported))
    if "spatial" in layout.streams:
        nearby = ops.matmul(ops.transpose(sensor_map, (0, 2, 1)), _nearness(layout.places).T)
        h = _joined(size.map_filters[0], sensor_map, ops.transpose(nearby, (0, 2, 1)))
        h = layers.Dense(size.map_filters[1], "relu")(h)
        found.append(ops.mean(h, axis=1))
    return keras.Model(x, ops.concatenate(found, -1), name=SHARED)


def _fused(layout: Layout, x: Any, features: Any) -> tuple[Any, Any]:
    """The discriminant, a correction that acts only while a row is missing, and the shared layers' vote.

    Left free, those layers fit the training recordings too closely, so their vote is bounded.
    """
    _, sensor_map, bands = _parts(layout.spec, x)
    rows, states, present = len(layout.spec.rows), layout.states, sensor_map[..., -1]
    shares = layers.EinsumDense("brf,rfs->brs", (rows, states), name=_PROJECTION, trainable=False)(bands)
    h = _joined(layout.size.dense[0], layers.Flatten()(shares), present)
    correction = layers.Dense(states, kernel_initializer="zeros")(h) * (
        1 - ops.min(present, -1, keepdims=True)
    )
    code = ops.sum(shares, 1) + correction
    contests = layers.Dense(states**2, "relu6", name=_CONTESTS, trainable=False)(code)
    hardest = ops.min(layers.Reshape((states, states))(contests), axis=-1)
    vote = layers.Dense(states, "tanh", kernel_initializer="zeros")(features)
    return _SURENESS * (hardest - 3) + _MOST_VOTE * vote, code


def _parts(spec: StreamSpec, x: Any) -> tuple[Any, Any, Any]:
    bands = spec.samples + MAP_WIDTH
    return x[..., : spec.samples], x[..., spec.samples : bands], x[..., bands:]


def _joined(units: int, a: Any, b: Any) -> Any:
    """One dense layer on both. Concatenating them would tie the input's int8 range to the other's."""
    return layers.ReLU()(layers.Dense(units)(a) + layers.Dense(units, use_bias=False)(b))


def _convolved(h: Any, filters: int, kernel: tuple[int, int], stride: int) -> Any:
    h = layers.Conv2D(filters, kernel, (1, stride), "same", use_bias=False)(h)
    return layers.ReLU()(layers.BatchNormalization(momentum=0.9)(h))


def _along_time(size: Size, h: Any) -> Any:
    for filters, kernel, stride in zip(size.filters, _KERNELS, size.strides, strict=True):
        h = _convolved(h, filters, (1, kernel), stride)
    pool = -(-h.shape[2] // _MOST_STEPS)
    return layers.AveragePooling2D((1, pool))(h) if size.unrolled and pool > 1 else h


def _remembered(size: Size, h: Any, exported: bool) -> Any:
    lstm = layers.LSTM(
        size.memory, return_sequences=True, unroll=size.unrolled and (exported or h.shape[1] < 16)
    )
    return layers.GlobalAveragePooling1D()(layers.Bidirectional(lstm)(h))


def _nearness(places: tuple[float, ...]) -> Floats:
    """Each row's neighbours, weighted by distance, since adjacent rows need not be equally far apart."""
    gaps = np.diff(np.unique(places))
    weights = np.exp(-np.abs(np.subtract.outer(places, places)) / (np.median(gaps) if gaps.size else 1))
    np.fill_diagonal(weights, 0)
    return (weights / (weights.sum(axis=1, keepdims=True) + 1e-6)).astype(np.float32)
