"""One window's assessment becomes the alarm's observation. Training and the gateway both use this."""

import math
from dataclasses import dataclass

import numpy as np

from kingpost.edge.alarm.spec import Observation, Other
from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.model.detector import Assessment
from kingpost.edge.model.tones import Sightings


@dataclass(frozen=True, eq=False)
class Observed:
    observation: Observation
    drowned: Mask  # the modes that a tone lies beside
    excess: Floats  # the network's error at each channel that is trusted


def network_errors(excess: Floats) -> dict[Other, float]:
    """Without the two worst channels, so that no one sensor or pair can make it; and at the worst."""
    ordered = np.sort(excess[np.isfinite(excess)])
    if not ordered.size:
        return {}
    return {Other.PATTERN: float(ordered[: max(1, len(ordered) - 2)].mean()), Other.WORST: float(ordered[-1])}


class Observer:
    """It drops what the sensor checks of the last few windows have put in doubt."""

    def __init__(self, modes: int, channels: int) -> None:
        self.tones, self.miswirings = Sightings(modes), Sightings(channels)

    def observe(
        self, seen: Assessment, age_s: float, date_s: float | None, celsius: float | None
    ) -> Observed:
        drowned = self.tones.after(seen.beside_tone)
        # Cables do not swap back between windows, though unusual traffic can hide that they are swapped.
        suspect = self.miswirings.after(seen.miswired) & ~seen.miswired
        excess = np.where(suspect, np.nan, seen.excess)
        others = {Other.SHAPES: seen.shapes}
        if not suspect.any():
            others[Other.ODDS] = seen.odds
            others[Other.VANISHED] = math.nan if drowned.any() else seen.vanished
        measured = {name: value for name, value in others.items() if not math.isnan(value)}
        shifts = np.where(drowned, np.nan, seen.shifts)
        observation = Observation(
            age_s,
            shifts,
            celsius,
            date_s,
            seen.level,
            seen.doubts,
            network_errors(excess) | measured,
            seen.score or 0.0,
        )
        return Observed(observation, drowned, excess)
