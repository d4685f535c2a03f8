"""The linear start of the default classifier: a shrunken discriminant of the spectral bands."""

import numpy as np
from scipy.linalg import solve

from kingpost.edge.arrays import Floats, Indices

_SHRINKAGE = 0.5  # added to the variance of each standardised value
_MOST_WINDOWS = 6000
_SPREAD = 1.5  # of the logits


def discriminant(bands: Floats, states: Indices) -> tuple[Floats, Floats]:
    """From windows x rows x values: weights (rows x values x states), and a bias for each state."""
    x = bands.reshape(len(bands), -1)
    means = np.array([x[states == state].mean(axis=0) for state in range(states.max() + 1)])
    step = -(-len(x) // _MOST_WINDOWS)
    within = x[::step] - means[states[::step]]
    targets, ridge = (means - means.mean(axis=0)).T, _SHRINKAGE * len(within)
    if len(within) < within.shape[1]:  # the same solution, through the smaller matrix
        weights = targets - within.T @ _solved(within @ within.T, ridge, within @ targets)
    else:
        weights = _solved(within.T @ within, ridge, targets)
    weights *= _SPREAD / (((means - means.mean(axis=0)) @ weights).std() + 1e-30)
    bias = -((means + means.mean(axis=0)) * weights.T).sum(axis=1) / 2
    return weights.reshape(*bands.shape[1:], -1), bias


def _solved(gram: Floats, ridge: float, targets: Floats) -> Floats:
    gram[np.diag_indices_from(gram)] += ridge
    return solve(gram, targets, assume_a="pos", overwrite_a=True)
