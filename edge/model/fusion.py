"""How the network's errors and the modes' shifts become one score."""

from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.model.network import TRIMMED, WHOLE

HEALTHY_SCORE = 3.0  # standard deviations, which healthy windows seldom pass
LEAST_EXCESS_SCATTER = 0.12  # in log error: a baseline shows only some of the traffic

_MOST_BEYOND_SPECTRUM = 0.5
_HANDICAP = 2.0


@dataclass(frozen=True, eq=False)
class Fusion:
    """Measured on held-out windows, through the quantized network. The modes come after the families."""

    usual_log_errors: Floats
    centre: Floats
    shares: Floats  # what each kind of evidence earned; they sum to 1
    factors: Floats  # the shares, scaled so that healthy scores have a standard deviation of 1
    explained: float  # a channel's excess, up to which machinery or noise explains the errors

    def score(self, log_errors: Floats, usable: Mask, modal: float, worst_excess: float) -> float:
        """Evidence that is missing (NaN) counts as usual.

        A machine's line and a noisy night raise the network's errors, and the alarm allows for both. So the
        network takes the score past the healthy range only if `worst_excess`, the alarm's, is high too.
        """
        evidence = np.append(family_excess(log_errors, self.usual_log_errors, usable), modal)
        parts = np.nan_to_num(self.factors * (evidence - self.centre))
        network = float(parts[:-1].sum())
        return float(parts[-1]) + (network if worst_excess > self.explained else held_down(network))

    def channel_excess(self, log_errors: Floats) -> Floats:
        """How far each channel's log error lies above its usual, the families weighted as in the score.

        One loud machine moves the fractal features without bound, but hardly the spectrum, which is cleared
        of lines. So the alarm lets no family count for much more than the last: the spectrum, if it is used.
        """
        excess = (log_errors - self.usual_log_errors)[..., TRIMMED, :, :]
        weights = self.factors[:-1] / self.factors[:-1].sum()
        return weights @ np.minimum(excess, excess[..., -1:, :] + _MOST_BEYOND_SPECTRUM)


def held_down(score: float) -> float:
    """Within one of the healthy range, and still in the same order."""
    return score if score <= HEALTHY_SCORE else HEALTHY_SCORE + 1 - HEALTHY_SCORE / score


def highest(score: float, keener: list[float]) -> float:
    """Steady shapes and a classifier see what the rest cannot, so a mean would drown them.

    Beside them the general score counts only where it is well clear of its own scatter.
    """
    return max(score - _HANDICAP, *keener) if keener else score


def family_excess(log_errors: Floats, usual: Floats, usable: Mask) -> Floats:
    return np.log(np.exp(log_errors - usual)[WHOLE][:, usable].mean(axis=-1))
