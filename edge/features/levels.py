"""Signals brought to one level, so that louder traffic is no change."""

import math

import numpy as np

from kingpost.edge.arrays import Floats
from kingpost.edge.features.kernel import as_rows, kernel


def unit_rms(x: Floats) -> tuple[Floats, Floats]:
    """Less its mean and over its RMS, and that RMS. A signal that is flat or not finite becomes silence."""
    rows, leading = as_rows(x, 1, "unit_rms")
    out, rms = np.empty(rows.shape), np.empty(len(rows))
    _scale(rows, out, rms)
    return out.reshape(x.shape), rms.reshape(leading)


@kernel
def _scale(rows: Floats, out: Floats, rms: Floats) -> None:
    for row in range(rows.shape[0]):
        x, y = rows[row], out[row]
        total = squares = 0.0
        for i in range(x.size):
            y[i] = np.float64(x[i]) - x[0]  # so that a constant gives exact zeros
            total += y[i]
        mean = total / x.size
        for i in range(x.size):
            squares += (y[i] - mean) ** 2
        if 0 < squares < np.inf:
            rms[row] = math.sqrt(squares / x.size)
            gain = 1 / rms[row]
            for i in range(x.size):
                y[i] = (y[i] - mean) * gain
        else:
            rms[row] = y[:] = 0
