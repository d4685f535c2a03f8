"""How the network's errors and the modes' shifts become one score."""

from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class Fusion:
    """Measured on held-out windows, through the quantized network. The modes come after the families."""

    usual_log_errors: Floats  # families x channels
    centre: Floats
    spread: Floats
    weights: Floats

    def score(self, log_errors: Floats, usable: Mask, modal: float) -> float:
        """Roughly, standard deviations of healthy windows. Evidence that is missing (NaN) counts as usual."""
        evidence = np.append(family_excess(log_errors, self.usual_log_errors, usable), modal)
        return float(np.nansum(self.weights * (evidence - self.centre) / self.spread))

    def channel_excess(self, log_errors: Floats) -> Floats:
        """How far each channel's log error lies above its usual, with the families weighted as in the score."""
        weights = (self.weights / self.spread)[:-1]
        return weights / weights.sum() @ (log_errors - self.usual_log_errors)


def family_excess(log_errors: Floats, usual: Floats, usable: Mask) -> Floats:
    return np.log(np.exp(log_errors - usual)[..., usable].mean(axis=-1))
