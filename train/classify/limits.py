"""From held-out windows, through the quantized network: what is unlike every state, and what may alarm."""

import numpy as np

from kingpost.edge.alarm.spec import States, Wander
from kingpost.edge.alarm.votes import HEALTHY
from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.model.classifier import Classifier, Known, margin
from kingpost.train.classify.learning import Inputs
from kingpost.train.data.examples import Examples
from kingpost.train.fit.calibrate import wander

_TYPICAL, _RARE = (0.95, 2.0), (0.995, 3.0)  # a quantile, and standard deviations
_LEEWAY = 1.7  # other traffic takes a known state well past its held-out windows
_LEAST = (1.0, 0.0)  # distance in the logits, and in the inputs
_LEAST_NOISE = 0.3  # of a margin: int8 can make a few windows' margins equal
_KEPT_UP = 0.5  # of a state's usual margin


def fit_known(classifier: Classifier, learnt: Inputs, held_out: Examples, x: Floats) -> Known:
    """`x` is the held-out windows' input."""
    spec = classifier.spec
    states, width = range(len(spec.labels)), spec.centre.shape[1]
    logits = np.array([classifier.network(window) for window in x])
    logits -= logits.mean(axis=1, keepdims=True)
    known = Known(
        np.array([np.median(logits[held_out.states == state], axis=0) for state in states]).round(3),
        np.array(
            [learnt.x[learnt.states == state, :, -width:].mean(axis=0, dtype=float) for state in states]
        ).round(1),
        np.empty(0),
        np.empty(0),
    )

    def distances(masks: Mask) -> Floats:
        found = [classifier.logits(window, usable) for window, usable in zip(x, masks, strict=True)]
        return np.array(
            [
                known.distances(int(answer.argmax()), answer, window, classifier.there(usable))
                for answer, window, usable in zip(found, x, masks, strict=True)
            ]
        )

    channels = held_out.usable.shape[1]
    fewer = held_out.usable & (np.arange(len(x))[:, None] % channels != np.arange(channels))
    both = distances(held_out.usable), distances(np.where(fewer.any(axis=1)[:, None], fewer, held_out.usable))
    typical, furthest = (
        np.maximum.accumulate([_beyond(each, *rarity) for each in both]) for rarity in (_TYPICAL, _RARE)
    )
    return Known(known.logits, known.inputs, typical, _LEEWAY * furthest)


def fit_states(classifier: Classifier, learnt: Examples, held_out: Examples, x: Floats) -> States:
    margins = np.array([margin(classifier.network(window)) for window in x])
    healthy = wander(margins[held_out.healthy], held_out.time_s[held_out.healthy])
    states = range(len(classifier.spec.labels))
    least = None
    if (held_out.states != HEALTHY).any():
        least = tuple(max(0.0, _KEPT_UP * float(np.median(margins[held_out.states == s]))) for s in states)
    celsius = learnt.temperature_c[learnt.healthy & np.isfinite(learnt.temperature_c)]
    return States(
        classifier.spec.labels,
        Wander(healthy.centre, max(healthy.noise, _LEAST_NOISE), healthy.slow),
        least,
        (float(celsius.min()), float(celsius.max())) if celsius.size else None,
    )


def _beyond(distances: Floats, share: float, deviations: float) -> Floats:
    """A few windows show no tail, so the limit also lies some deviations above their mean."""
    spread = distances.mean(axis=0) + deviations * distances.std(axis=0)
    return np.maximum(np.quantile(distances, share, axis=0), spread).clip(_LEAST)
