"""The Kalman filter's update, with Willsky and Jones's likelihood ratio for each change that is tested."""

import math

import numpy as np

from kingpost.edge.arrays import Floats
from kingpost.edge.features.kernel import kernel


@kernel
def update(
    design: Floats,
    values: Floats,
    variances: Floats,
    effects: Floats,
    clip: float,
    mean: Floats,
    covariance: Floats,
    absorbed: Floats,
    sums: Floats,
) -> None:
    """Take in `values` one at a time, passing over NaN. The last four arguments change in place.

    `design` is values x states. `effects` is values x changes: what a unit of each change adds to each value.
    `absorbed` is states x changes: how much of it the filter has mistaken for each state so far.
    `sums` is 2 x changes: each change's correlation with the innovations, and its information.
    A value more than `clip` standard deviations out is widened, so that its weight hardly grows further.
    """
    states, changes = absorbed.shape
    cross, signature = np.empty(states), np.empty(changes)
    for j in range(values.size):
        if math.isnan(values[j]):
            continue
        innovation, variance = values[j], variances[j]
        cross[:] = 0
        for h in range(changes):
            signature[h] = effects[j, h]
        for i in range(states):
            weight = design[j, i]
            if weight:
                innovation -= weight * mean[i]
                for other in range(states):
                    cross[other] += weight * covariance[i, other]
                for h in range(changes):
                    signature[h] -= weight * absorbed[i, h]
        for i in range(states):
            variance += design[j, i] * cross[i]
        beyond = max(1.0, innovation**2 / (clip**2 * variance))
        variance *= beyond / math.sqrt(1 + math.log(beyond))
        for h in range(changes):
            sums[0, h] += signature[h] * innovation / variance
            sums[1, h] += signature[h] ** 2 / variance
        deviation = math.sqrt(variance)
        for i in range(states):
            cross[i] /= deviation
        for i in range(states):
            scaled = cross[i]
            if scaled:
                gain = scaled / deviation
                mean[i] += gain * innovation
                for other in range(states):
                    covariance[i, other] -= scaled * cross[other]
                for h in range(changes):
                    absorbed[i, h] += gain * signature[h]
