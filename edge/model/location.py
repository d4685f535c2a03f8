"""Which sensors the latest windows point to."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Floats, Indices, Mask
from kingpost.edge.channels import Channels

_REMEMBERED = 27  # windows
_STANDS_OUT = 3.0  # times the energy that healthy scatter would give
_NAMED = 3
_NEIGHBOUR = 0.5  # damage lies between sensors, so each gets this share of the next one's evidence


@dataclass(frozen=True, eq=False)
class Hint:
    """One window's evidence of place. Each row of healthy windows has a mean of 0 and an energy of 1."""

    usable: Mask
    values: Floats  # usable channels x anything


@dataclass(frozen=True)
class Place:
    ranking: list[str]  # the usable channels, the likeliest first
    standing_out: list[list[str]] | None  # the channels of each sensor that does; None: too few to compare

    @property
    def suspect(self) -> str | None:
        return self.ranking[0] if self.standing_out else None

    def words(self) -> str | None:
        if self.standing_out:
            return f"look first near {', then '.join(map('/'.join, self.standing_out))}"
        return None if self.standing_out is None else "no sensor stands out"


class Locator:
    """Channels at one position are one sensor, and are ranked together."""

    def __init__(self, channels: Channels) -> None:
        self._names = np.array(channels.used)
        places, self._sensors = np.unique(channels.places, return_inverse=True)
        self._nearness = np.eye(len(places))
        if channels.positions_m and len(places) > 2:
            self._nearness = _NEIGHBOUR ** ((places[:, None] - places) / np.median(np.diff(places))) ** 2
        self._hints: deque[Hint | None] = deque([None], _REMEMBERED)

    def add(self, hint: Hint | None) -> None:
        self._hints.append(hint)

    def place(self) -> Place:
        ranked = self._ranked()
        standing_out = [np.sort(channels) for channels, energy in ranked[:_NAMED] if energy > _STANDS_OUT]
        return Place(
            [str(self._names[c]) for channels, _ in ranked for c in channels],
            [self._names[channels].tolist() for channels in standing_out] if len(ranked) > 1 else None,
        )

    def _ranked(self) -> list[tuple[Indices, float]]:
        """Each sensor's channels, and the energy that it has beyond healthy scatter."""
        if (latest := self._hints[-1]) is None:
            return []
        alike = [hint.values for hint in self._hints if hint and np.array_equal(hint.usable, latest.usable)]
        energy = (np.mean(alike, axis=0) ** 2).sum(axis=1) * len(alike) - 1
        channels = np.flatnonzero(latest.usable)
        live, sensors = np.unique(self._sensors[channels], return_inverse=True)
        nearness = self._nearness[np.ix_(live, live)]
        shared = (
            nearness
            @ (np.bincount(sensors, energy) / np.bincount(sensors))
            / np.linalg.norm(nearness, axis=1)
        )
        order = np.argsort(-energy)
        return [(channels[order][sensors[order] == s], float(shared[s])) for s in np.argsort(-shared)]
