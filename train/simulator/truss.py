"""A finite-element model of the nine-bay space truss, with pin-jointed bars."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from kingpost.edge.arrays import Floats
from kingpost.hw.errors import InputError

BAYS, BAY_M = 9, 0.70
DIAMETER_M = 0.019
MODULUS_PA, DENSITY_KG_M3 = 68.9e9, 2700.0  # aluminium 6061-T6
AREA_M2 = np.pi * DIAMETER_M**2 / 4

# Diameter lost, and the share of the bar's length that gives the paper's loss of mass.
LEVELS = {"incipient": (0.001, 0.43), "moderate": (0.004, 0.30), "severe": (0.008, 0.29)}

_CORNERS = ((0, 0), (1, 0), (1, 1), (0, 1))  # across and up; the first two are the lower ones


def node(frame: int, corner: int) -> int:
    return 4 * frame + corner % 4


def _bars() -> list[tuple[int, int]]:
    """Twelve a bay (four chords, eight face diagonals), then the ten cross frames."""
    bars = []
    for bay in range(BAYS):
        bars += [(node(bay, c), node(bay + 1, c)) for c in range(4)]
        bars += [
            (node(bay, c + a), node(bay + 1, c + 1 - a)) for c, a in itertools.product(range(4), range(2))
        ]
    for frame in range(BAYS + 1):
        bars += [(node(frame, c), node(frame, c + 1)) for c in range(4)]
        bars += [(node(frame, c), node(frame, c + 2)) for c in range(1 if frame % 3 else 2)]
    return bars


NODES_M = BAY_M * np.array([(frame, *corner) for frame in range(BAYS + 1) for corner in _CORNERS], float)
BARS = np.array(_bars())
# Counted from 1. A cross frame goes with the bay that it ends, and the first frame with the first bay.
BAR_BAYS = np.maximum(1, BARS.max(axis=1) // len(_CORNERS))
SUPPORTS = [node(frame, corner) for frame in (0, BAYS) for corner in (0, 1)]
SENSOR_BAYS = (4,)  # counted from 1, as the paper does
SHAKER_NODE = node(6, 0)  # it pushes vertically
DECK_BARS = (NODES_M[BARS, 2] == 0).all(axis=1)


def sensor_nodes(bays: tuple[int, ...]) -> list[int]:
    """A triaxial sensor sits on top, at the far end of its bay."""
    if outside := [bay for bay in bays if not 1 <= bay <= BAYS]:
        raise InputError(f"there is no bay {outside[0]}; they are numbered 1 to {BAYS}")
    return [node(bay, 2) for bay in bays]


@dataclass(frozen=True)
class Corrosion:
    bar: int
    level: str

    def __post_init__(self) -> None:
        if not 0 <= self.bar < len(BARS):
            raise InputError(f"there is no bar {self.bar}; they are numbered 0 to {len(BARS) - 1}")

    @property
    def factors(self) -> tuple[float, float]:
        """On the bar's stiffness and on its mass. The thinned ends and the sound middle act in series."""
        lost_m, share = LEVELS[self.level]
        area = (1 - lost_m / DIAMETER_M) ** 2
        return 1 / (1 - share + share / area), 1 - share + share * area


@dataclass(frozen=True, eq=False)
class Modes:
    frequencies_hz: Floats
    shapes: Floats  # nodes x axes x modes, with unit modal mass


def modes(corrosion: Corrosion | None = None, stiffening: Floats | float = 1.0) -> Modes:
    """All of them. Masses are lumped at the nodes; `stiffening` multiplies each bar's stiffness."""
    spans = NODES_M[BARS[:, 1]] - NODES_M[BARS[:, 0]]
    lengths = np.linalg.norm(spans, axis=1)
    stiffness, mass = stiffening * MODULUS_PA * AREA_M2 / lengths, DENSITY_KG_M3 * AREA_M2 * lengths
    if corrosion:
        stiffness[corrosion.bar] *= corrosion.factors[0]
        mass[corrosion.bar] *= corrosion.factors[1]
    stretch = np.zeros((len(BARS), len(NODES_M), 3))  # of each bar, for a unit movement of each node
    stretch[np.arange(len(BARS)), BARS[:, 0]] = -spans / lengths[:, None]
    stretch[np.arange(len(BARS)), BARS[:, 1]] = spans / lengths[:, None]
    free = np.setdiff1d(np.arange(len(NODES_M)), SUPPORTS)
    compatibility = stretch[:, free].reshape(len(BARS), -1)
    nodal_mass = np.bincount(BARS.ravel(), np.repeat(mass / 2, 2))[free]
    squares, vectors = eigh(compatibility.T * stiffness @ compatibility, np.diag(np.repeat(nodal_mass, 3)))
    shapes = np.zeros((len(NODES_M), 3, len(squares)))
    shapes[free] = vectors.reshape(len(free), 3, -1)
    return Modes(np.sqrt(squares) / (2 * np.pi), shapes)
