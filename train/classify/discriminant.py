"""The core of the default classifier: a shrunken linear discriminant of the spectral bands.

Its logits span hundreds for a gross state and a few for a subtle one, which int8 cannot hold. So it is
written as contests between two states, each on its own scale. The state that loses none is the same.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve

from kingpost.edge.arrays import Floats, Indices

_SHRINKAGE = 0.5  # added to the variance of each standardised value
_MOST_WINDOWS = 6000
_CORNER, _LEAST_DIRECTION = 4.0, 1e-5


@dataclass(frozen=True, eq=False)
class Discriminant:
    projection: Floats  # rows x values x states: it takes each state's mean to a corner of its own
    contests: Floats  # states x (state x rival), from there: 1 at the state's mean and -1 at the rival's
    biases: Floats  # state x rival


def discriminant(bands: Floats, states: Indices) -> Discriminant:
    """From windows x rows x values."""
    x = bands.reshape(len(bands), -1)
    means = np.array([x[states == state].mean(axis=0) for state in range(states.max() + 1)])
    step = -(-len(x) // _MOST_WINDOWS)
    within = x[::step] - means[states[::step]]
    targets, ridge = (means - means.mean(axis=0)).T, _SHRINKAGE * len(within)
    if len(within) < within.shape[1]:  # the same solution, through the smaller matrix
        weights = targets - within.T @ _solved(within @ within.T, ridge, within @ targets)
    else:
        weights = _solved(within.T @ within, ridge, targets)
    at_means = (targets.T @ weights).astype(np.float64)
    projection = weights @ np.linalg.pinv(at_means, _LEAST_DIRECTION) * _CORNER
    own = np.diag(at_means)
    scale = 2 / np.maximum(own[:, None] + own - 2 * at_means, 1e-9 * own.max() + 1e-30)
    contests = (at_means[:, :, None] - at_means[:, None]) * scale / _CORNER
    biases = (own - own[:, None]) / 2 * scale - np.tensordot(means.mean(axis=0) @ projection, contests, 1)
    return Discriminant(projection.reshape(*bands.shape[1:], -1), contests.reshape(len(own), -1), biases)


def _solved(gram: Floats, ridge: float, targets: Floats) -> Floats:
    gram[np.diag_indices_from(gram)] += ridge
    return solve(gram, targets, assume_a="pos", overwrite_a=True)
