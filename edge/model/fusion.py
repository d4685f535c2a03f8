"""How the network's errors and the modes' shifts become one score."""

from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.model.network import TRIMMED, WHOLE

_MOST_BEYOND_SPECTRUM = 0.5
_HANDICAP = 2.0


@dataclass(frozen=True, eq=False)
class Fusion:
    """Measured on held-out windows, through the quantized network. The modes come after the families."""

    usual_log_errors: Floats
    centre: Floats
    shares: Floats  # what each kind of evidence earned; they sum to 1
    factors: Floats  # the shares, scaled so that healthy scores have a standard deviation of 1

    def score(self, log_errors: Floats, usable: Mask, modal: float) -> float:
        """Evidence that is missing (NaN) counts as usual."""
        evidence = np.append(family_excess(log_errors, self.usual_log_errors, usable), modal)
        return float(np.nansum(self.factors * (evidence - self.centre)))

    def channel_excess(self, log_errors: Floats) -> Floats:
        """How far each channel's log error lies above its usual, the families weighted as in the score.

        One loud machine moves the fractal features without bound, but hardly the spectrum, which is cleared
        of lines. So the alarm lets no family count for much more than the last: the spectrum, if it is used.
        """
        excess = (log_errors - self.usual_log_errors)[..., TRIMMED, :, :]
        weights = self.factors[:-1] / self.factors[:-1].sum()
        return weights @ np.minimum(excess, excess[..., -1:, :] + _MOST_BEYOND_SPECTRUM)


def highest(score: float, keener: list[float]) -> float:
    """Steady shapes and a classifier see what the rest cannot, so a mean would drown them.

    Beside them the general score counts only where it is well clear of its own scatter.
    """
    return max(score - _HANDICAP, *keener) if keener else score


def family_excess(log_errors: Floats, usual: Floats, usable: Mask) -> Floats:
    return np.log(np.exp(log_errors - usual)[WHOLE][:, usable].mean(axis=-1))
