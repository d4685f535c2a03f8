"""Which sensors the latest windows point to."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.channels import Channels

_REMEMBERED = 27  # windows
_STANDS_OUT = 4.0  # times the energy that healthy scatter would give
_NAMED = 3


@dataclass(frozen=True, eq=False)
class Hint:
    """One window's evidence of place. Each row of healthy windows has a mean of 0 and an energy of 1."""

    usable: Mask
    values: Floats  # usable channels x anything


class Locator:
    """Channels at one position are one sensor, and are ranked together."""

    def __init__(self, channels: Channels) -> None:
        self._names = np.array(channels.used)
        self._sensors = np.unique(channels.places, return_inverse=True)[1]
        self._hints: deque[Hint | None] = deque([None], _REMEMBERED)

    def add(self, hint: Hint | None) -> None:
        self._hints.append(hint)

    def ranking(self) -> list[str] | None:
        """The usable channels, the likeliest first."""
        return [name for names, _ in self._ranked() for name in names] or None

    def words(self) -> str | None:
        ranked = self._ranked()
        if len(ranked) < 2:
            return None
        named = ["/".join(sorted(names)) for names, energy in ranked[:_NAMED] if energy > _STANDS_OUT]
        return f"look first near {', then '.join(named)}" if named else "no sensor stands out"

    def _ranked(self) -> list[tuple[list[str], float]]:
        if (latest := self._hints[-1]) is None:
            return []
        alike = [hint.values for hint in self._hints if hint and np.array_equal(hint.usable, latest.usable)]
        energy = (np.mean(alike, axis=0) ** 2).sum(axis=1) * len(alike)
        order = np.argsort(-energy)
        energy, names, sensors = (
            energy[order],
            self._names[latest.usable][order],
            self._sensors[latest.usable][order],
        )
        found = [
            (names[sensors == s].tolist(), float(energy[sensors == s].mean())) for s in np.unique(sensors)
        ]
        return sorted(found, key=lambda sensor: -sensor[1])
