"""From held-out windows, through the quantized network: what is unlike every state, and what is usual."""

import dataclasses

import numpy as np
from scipy.stats import chi2

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.model.classifier import Classifier, Known
from kingpost.edge.model.distance import Usual
from kingpost.train.classify.learning import Inputs
from kingpost.train.data.examples import Examples
from kingpost.train.fit.distance import usual_of

_RARE = (0.995, 3.0)  # a quantile, and standard deviations
_LEEWAY = 2.0  # other traffic takes a known state well past its held-out windows
_DOUBT = 30  # windows
_LEAST_VARIANCE = 0.01  # of a code: int8's own steps
_LEAST_NOISE = 0.3  # of a margin: int8 can make a few windows' margins equal


def fit_known(classifier: Classifier, learnt: Inputs, held_out: Examples, x: Floats) -> Known:
    """`x` is the held-out windows' input."""
    spec = classifier.spec
    states, width = range(len(spec.labels)), spec.centre.shape[1]
    codes = np.array([answer.code for answer in map(classifier.answer, x, held_out.usable)])
    centres = np.array([codes[held_out.states == state].mean(axis=0) for state in states])
    means = [learnt.x[learnt.states == state, :, -width:].mean(axis=0, dtype=float) for state in states]
    known = Known(centres, _precision(codes - centres[held_out.states]), np.round(means, 1), np.empty(0))

    def distances(masks: Mask) -> Floats:
        return np.array(
            [
                known.distances(classifier.answer(window, usable), window, classifier.there(usable))
                for window, usable in zip(x, masks, strict=True)
            ]
        )

    channels = held_out.usable.shape[1]
    fewer = held_out.usable & (np.arange(len(x))[:, None] % channels != np.arange(channels))
    both = distances(held_out.usable), distances(np.where(fewer.any(axis=1)[:, None], fewer, held_out.usable))
    # Few windows understate the scatter of the codes, which is measured on those very windows.
    least = [chi2.ppf(_RARE[0], len(states) - 1) * (1 + _DOUBT / len(x)), 0]
    furthest = np.maximum.accumulate([_beyond(each, *_RARE).clip(least) for each in both])
    return dataclasses.replace(known, furthest=_LEEWAY * furthest)


def usual_odds(classifier: Classifier, held_out: Examples, x: Floats) -> Usual:
    """Of the held-out healthy windows' margins."""
    answers = map(classifier.answer, x[held_out.healthy], held_out.usable[held_out.healthy])
    return usual_of(np.array([answer.margin for answer in answers]), _LEAST_NOISE)


def _precision(apart: Floats) -> Floats:
    """Drawn towards equal scatter in every direction, by two windows' worth for each."""
    windows, states = apart.shape
    covariance = (apart.T @ apart + 2 * states * (apart**2).mean() * np.eye(states)) / (windows + states)
    return np.linalg.inv(covariance + _LEAST_VARIANCE * np.eye(states))


def _beyond(distances: Floats, share: float, deviations: float) -> Floats:
    """A few windows show no tail, so the limit also lies some deviations above their mean."""
    spread = distances.mean(axis=0) + deviations * distances.std(axis=0)
    return np.maximum(np.quantile(distances, share, axis=0), spread)
