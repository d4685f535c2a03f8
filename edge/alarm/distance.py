"""The arithmetic of the alarm's tests: medians with holes, and the distance to what is allowed."""

import math

import numpy as np

from kingpost.edge.arrays import Floats
from kingpost.edge.features.kernel import helper, kernel

MEDIAN_VARIANCE = math.pi / 2  # of a median, relative to a mean of as many values


def medians(rows: Floats) -> Floats:
    """Of each column; NaN where more than a third of its values are."""
    out = np.empty(rows.shape[1])
    _medians(np.ascontiguousarray(rows), out)
    return out


def unexplained(
    least: Floats,
    most: Floats,
    covariance: Floats,
    directions: Floats | None = None,
    reach: Floats | None = None,
) -> float:
    """The smallest squared Mahalanobis length of r - c @ directions.

    r may lie anywhere from `least` to `most`, and each c anywhere in its row of `reach`.
    Entries where `most` is NaN take no part.
    """
    if not most.size:
        return 0.0
    if directions is None or reach is None:
        directions, reach = np.empty((0, len(most))), np.empty((0, 2))
    squared = np.empty(1)
    _descend(*map(np.ascontiguousarray, (least, most, covariance, directions, reach)), squared)
    return squared.item()


def as_normal(squared: float, dimensions: int) -> float:
    """The standard normal deviate as rare as this chi-squared value (Wilson and Hilferty)."""
    variance = 2 / (9 * max(dimensions, 1))
    return ((max(squared, 0) / max(dimensions, 1)) ** (1 / 3) - 1 + variance) / math.sqrt(variance)


def as_chi_squared(deviate: float, dimensions: int) -> float:
    """The inverse of `as_normal`."""
    variance = 2 / (9 * max(dimensions, 1))
    return max(dimensions, 1) * (deviate * math.sqrt(variance) + 1 - variance) ** 3


@kernel
def _medians(rows: Floats, out: Floats) -> None:
    values = np.empty(rows.shape[0])
    for column in range(rows.shape[1]):
        count = 0
        for value in rows[:, column]:
            values[count] = value
            count += not math.isnan(value)
        enough = count > 0 and 3 * count >= 2 * rows.shape[0]
        out[column] = np.median(values[:count]) if enough else np.nan


@helper
def _precision(covariance: Floats, most: Floats) -> Floats:
    """The inverse, by Gauss and Jordan, of the part where `most` is known. The rest is 0."""
    size = most.size
    inverse = np.zeros((size, size))
    for i in range(size):
        for j in range(size):
            inverse[i, j] = 0 if math.isnan(most[i]) or math.isnan(most[j]) else covariance[i, j]
    for k in range(size):
        if math.isnan(most[k]):
            continue
        pivot, inverse[k, k] = inverse[k, k], 1
        for j in range(size):
            inverse[k, j] /= pivot
        for i in range(size):
            if i != k:
                factor, inverse[i, k] = inverse[i, k], 0
                for j in range(size):
                    inverse[i, j] -= factor * inverse[k, j]
    return inverse


@kernel
def _descend(
    least: Floats, most: Floats, covariance: Floats, directions: Floats, reach: Floats, squared: Floats
) -> None:
    """Coordinate descent on a convex quadratic within a box."""
    size, precision = most.size, _precision(covariance, most)
    out, inside = np.zeros(size), np.zeros(size)
    for i in range(size):
        if precision[i, i]:
            out[i] = inside[i] = min(max(0.0, least[i]), most[i])
    along = np.zeros(directions.shape[0])
    for _ in range(500):
        moved = 0.0
        for i in range(size):
            if not precision[i, i]:
                continue
            slope = 0.0
            for j in range(size):
                slope += precision[i, j] * out[j]
            step = min(max(inside[i] - slope / precision[i, i], least[i]), most[i]) - inside[i]
            inside[i] += step
            out[i] += step
            moved += abs(step)
        for d in range(along.size):
            slope, curvature = 0.0, 1e-12
            for i in range(size):
                for j in range(size):
                    slope += directions[d, i] * precision[i, j] * out[j]
                    curvature += directions[d, i] * precision[i, j] * directions[d, j]
            step = min(max(along[d] + slope / curvature, reach[d, 0]), reach[d, 1]) - along[d]
            along[d] += step
            for i in range(size):
                out[i] -= step * directions[d, i]
            moved += abs(step)
        if moved < 1e-4:
            break
    squared[0] = 0
    for i in range(size):
        for j in range(size):
            squared[0] += out[i] * precision[i, j] * out[j]
