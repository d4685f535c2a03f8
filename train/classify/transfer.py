"""The layers that one structure's classifier can hand to another's."""

import io
from typing import Any

import numpy as np

from kingpost.edge.model import bundle
from kingpost.train.classify.networks import ANY_DAMAGE, SHARED


def pack(model: Any) -> bytes:
    packed = io.BytesIO()
    np.save(
        packed, np.concatenate([weight.numpy().ravel() for weight in _weights(model)]), allow_pickle=False
    )
    return packed.getvalue()


def take_over(model: Any, source: bundle.Bundle) -> None:
    """The extractors are frozen; the dense layers may still learn."""
    values, weights = np.load(io.BytesIO(source.shared_npy), allow_pickle=False), _weights(model)
    ends = np.cumsum([np.prod(weight.shape) for weight in weights])
    for weight, part in zip(weights, np.split(values, ends[:-1]), strict=True):
        weight.assign(part.reshape(weight.shape))
    model.get_layer(SHARED).trainable = False


def _weights(model: Any) -> list[Any]:
    return [weight for name in (SHARED, ANY_DAMAGE) for weight in model.get_layer(name).weights]
