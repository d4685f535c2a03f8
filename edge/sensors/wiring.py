"""Faults that show only between channels: a copy, a loose sensor, a swap, a turned axis, a changed gain.

Damage also changes how channels relate, so a fault is named only if undoing it brings the
baseline's cross-spectra back.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.sensors.faults import Fault, FaultKind

COPY_COHERENCE = 0.998

_SUSPECTS = 4
_ODD = 1.6  # a channel's mean squared deviation; the baseline's is about 1
_RESTORED, _MOST_LEFT = 0.5, 5.0  # how much of it may remain once the fault is undone: as a share, and in all
_UNRELATED, _RELATED = 0.4, 0.7  # of the coherence that a channel had with the others in the baseline
_LEAST_COHERENCE = 0.15
_LEAST_GAIN = 1.35
_TURNS_DEG = (30, 45, 60, 90, 135, 180, -135, -90, -60, -45, -30)


@dataclass(frozen=True, eq=False)
class Wiring:
    """The baseline's `signature` and its scatter."""

    mean: Floats
    spread: Floats


@dataclass(frozen=True)
class Miswiring:
    channels: tuple[int, ...]
    fault: Fault  # no feature depends on a channel's sign or gain, so those faults set nothing aside


def signature(cross: Floats) -> Floats:
    """Coherence off the diagonal; on it, log power relative to the band's other channels."""
    power = np.einsum("...cc->...c", cross) + 1e-30
    result = cross / np.sqrt(power[..., :, None] * power[..., None, :])
    np.einsum("...cc->...c", result)[...] = np.log(power) - np.log(power).mean(axis=-1, keepdims=True)
    return result


def diagnose(wiring: Wiring, cross: Floats, usable: Mask) -> list[Miswiring]:
    live = np.flatnonzero(usable)
    if len(live) < 2:
        return []
    mean, spread = wiring.mean, wiring.spread
    if not usable.all():
        cross, mean, spread = (matrix[:, live][:, :, live] for matrix in (cross, mean, spread))
    seen = signature(cross)
    alike = 2 * (np.abs(seen) > COPY_COHERENCE).sum(axis=0) >= len(seen)
    np.fill_diagonal(alike, False)
    if alike.any() and len(copies := np.argwhere(np.triu(alike & (np.abs(mean).mean(axis=0) < 0.98)))):
        return [Miswiring((int(a), int(b)), Fault(FaultKind.COPIED)) for a, b in live[copies]]
    if (loose := _unrelated(seen, mean)) is not None:
        return [Miswiring((int(live[loose]),), Fault(FaultKind.LOOSE))]
    before = _misfit(seen, mean, spread)
    if before.max() < _ODD:
        return []
    suspects = np.argsort(-before)[:_SUSPECTS].tolist()
    level = _deviation(seen, mean).diagonal(axis1=1, axis2=2) * (2 if len(live) == 2 else 1)
    guesses = list(_guesses(suspects, np.exp(np.median(level, axis=0) / 2), len(live)))
    undo = np.array([matrix for matrix, _ in guesses])[:, None]
    after = _misfit(signature(undo @ cross @ undo.swapaxes(-1, -2)), mean, spread)
    # Undoing a fault in two channels can always fit a little better than in one, so it must earn more.
    cost = after.sum(axis=-1) + [0.5 * len(guess.channels) for _, guess in guesses]
    best = int(cost.argmin())
    guess = guesses[best][1]
    involved = list(guess.channels)
    remaining, original = after[best, involved].mean(), before[involved].mean()
    if original < _ODD or remaining > _RESTORED * original or remaining > _MOST_LEFT:
        return []
    if len(live) == 2 and len(involved) == 1:  # with no third channel, either may be the one
        return [Miswiring(tuple(live.tolist()), guess.fault)]
    return [Miswiring(tuple(sorted(live[involved].tolist())), guess.fault)]


def _unrelated(seen: Floats, mean: Floats) -> int | None:
    """The one channel, if any, that has lost its coherence with the rest while they have kept theirs."""
    others = ~np.eye(seen.shape[-1], dtype=bool)
    now, usual = ((matrix**2).mean(axis=0) for matrix in (seen, mean))
    c = int(np.argmin(now.sum(axis=1, where=others) / (usual.sum(axis=1, where=others) + 1e-9)))
    own = others[c].copy()
    others[c] = others[:, c] = False
    if not others.any() or min(usual[c, own].mean(), usual[others].mean()) < _LEAST_COHERENCE**2:
        return None
    lost = now[c, own].sum() < _UNRELATED**2 * usual[c, own].sum()
    return c if lost and now[others].sum() > _RELATED**2 * usual[others].sum() else None


def _deviation(seen: Floats, mean: Floats) -> Floats:
    deviation = seen - mean
    level = np.einsum("...cc->...c", deviation)
    ordered, middle = np.sort(level), level.shape[-1] // 2
    level -= (ordered[..., middle, None] + ordered[..., -1 - middle, None]) / 2
    return deviation


def _misfit(seen: Floats, mean: Floats, spread: Floats) -> Floats:
    """For each channel: its level and its coherences count half each."""
    squares = ((_deviation(seen, mean) / spread) ** 2).mean(axis=-3)
    level = np.einsum("...cc->...c", squares)
    return (level + (squares.sum(axis=-1) - level) / (squares.shape[-1] - 1)) / 2


def _guesses(suspects: list[int], gains: Floats, count: int) -> Iterator[tuple[Floats, Miswiring]]:
    """Each possible fault, with the matrix that undoes it."""

    def undo(channels: list[int], block: ArrayLike) -> Floats:
        matrix = np.eye(count)
        matrix[np.ix_(channels, channels)] = block
        return matrix

    for c in suspects:
        yield undo([c], -1), Miswiring((c,), Fault(FaultKind.REVERSED, set_aside=False))
        if max(gains[c], 1 / gains[c]) > _LEAST_GAIN:
            changed = Fault(FaultKind.GAIN, (float(gains[c]),), set_aside=False)
            yield undo([c], 1 / gains[c]), Miswiring((c,), changed)
    for a, b in itertools.combinations(suspects, 2):
        yield undo([a, b], [[0, 1], [1, 0]]), Miswiring((a, b), Fault(FaultKind.SWAPPED))
        for degrees in _TURNS_DEG:
            cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
            turned = Miswiring((a, b), Fault(FaultKind.TURNED, (abs(degrees),), set_aside=degrees != 180))
            yield undo([a, b], [[cos, -sin], [sin, cos]]), turned
