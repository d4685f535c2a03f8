"""Weaker shaking, or a noisier sensor, sinks the resonances into the noise. That is not damage."""

from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Floats


@dataclass(frozen=True, eq=False)
class Fading:
    """Measured by adding noise to held-out windows. Each array has one row a channel."""

    usual_contrast: Floats
    changes: Floats  # |ln(contrast / usual)|, rising along each row
    excesses: Floats  # the network's excess error that came with each

    @classmethod
    def none(cls, usual_contrast: Floats) -> "Fading":
        return cls(usual_contrast, *np.zeros((2, len(usual_contrast), 1)))

    def unexplained(self, excess: Floats, contrast: Floats) -> Floats:
        """Stronger shaking than the baseline's changes the spectrum as much, so it is allowed the same."""
        change = np.abs(np.log(contrast / self.usual_contrast + 1e-9))
        explained = [np.interp(*row) for row in zip(change, self.changes, self.excesses, strict=True)]
        return np.maximum(excess - explained, np.minimum(excess, 0))
