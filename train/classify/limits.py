"""From held-out windows, through the quantized network: what is unlike every state, and what may alarm."""

import numpy as np

from kingpost.edge.alarm.spec import States, Wander
from kingpost.edge.alarm.votes import HEALTHY
from kingpost.edge.arrays import Floats
from kingpost.edge.model.classifier import Classifier, Known, margin
from kingpost.train.classify.learning import Inputs
from kingpost.train.data.examples import Examples
from kingpost.train.fit.calibrate import wander

# Distances in the logits and in the inputs. Other traffic takes a known state well past its held-out windows.
_LEEWAY = np.array([1.4, 1.7])
_LEAST = np.array([1.0, 0.0])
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
        (0, 0),
        (0, 0),
    )
    distances = np.array(
        [
            known.distances(int(found.argmax()), found, window, classifier.there(usable))
            for found, window, usable in zip(logits, x, held_out.usable, strict=True)
        ]
    )
    typical, furthest = _beyond(distances, 0.95, 2), (_LEEWAY * _beyond(distances, 0.995, 3)).tolist()
    return Known(known.logits, known.inputs, (typical[0], typical[1]), (furthest[0], furthest[1]))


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


def _beyond(distances: Floats, share: float, deviations: float) -> list[float]:
    """A few windows show no tail, so the limit also lies some deviations above their mean."""
    spread = distances.mean(axis=0) + deviations * distances.std(axis=0)
    return np.max([np.quantile(distances, share, axis=0), spread, _LEAST], axis=0).tolist()
