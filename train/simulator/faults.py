"""Sensor faults, injected into any samples (samples x channels), simulated or real."""

import dataclasses
from collections.abc import Callable, Iterator

import numpy as np

from kingpost.hw.errors import InputError
from kingpost.hw.samples import Block, Samples

_EVERY = 1000  # samples between stuck stretches, and between spikes


def _dead(x: Samples, c: int, other: int) -> None:
    x[:, c] = 0


def _noise(x: Samples, c: int, other: int) -> None:
    x[:, c] = np.random.default_rng(len(x)).normal(x[:, c].mean(), x[:, c].std() / 2, len(x))


def _stuck(x: Samples, c: int, other: int) -> None:
    for start in range(_EVERY // 10, len(x), _EVERY):
        x[start : start + 64, c] = x[start, c]


def _clipping(x: Samples, c: int, other: int) -> None:
    x[:, c] = np.clip(x[:, c], *np.quantile(x[:, c], [0.2, 0.8]))


def _spikes(x: Samples, c: int, other: int) -> None:
    x[_EVERY // 10 :: _EVERY, c] += 30 * x[:, c].std()


def _gain(x: Samples, c: int, other: int) -> None:
    x[:, c] *= 3


def _reversed(x: Samples, c: int, other: int) -> None:
    x[:, c] *= -1


def _turned(x: Samples, c: int, other: int) -> None:
    x[:, [c, other]] = x[:, [c, other]] @ (np.array([[1, -1], [1, 1]]) / np.sqrt(2))


def _swapped(x: Samples, c: int, other: int) -> None:
    x[:, [c, other]] = x[:, [other, c]]


def _copied(x: Samples, c: int, other: int) -> None:
    x[:, c] = x[:, other]


FAULTS: dict[str, Callable[[Samples, int, int], None]] = {
    fault.__name__[1:]: fault
    for fault in (_dead, _noise, _stuck, _clipping, _spikes, _gain, _reversed, _turned, _swapped, _copied)
}


def from_then_on(blocks: Iterator[Block], name: str, after_s: float) -> Iterator[Block]:
    """`name` is a fault and a channel's number, as in `spikes:2`."""
    fault, _, channel = name.partition(":")
    for block in blocks:
        if fault not in FAULTS or channel not in map(str, range(block.accel_g.shape[1])):
            raise InputError(
                f"'{name}' is not KIND:CHANNEL, such as spikes:2; the kinds are {', '.join(FAULTS)}, "
                f"and the channels 0 to {block.accel_g.shape[1] - 1}"
            )
        begun = block.index >= after_s * block.rate_hz
        yield (
            dataclasses.replace(block, accel_g=with_fault(block.accel_g, fault, int(channel)))
            if begun
            else block
        )


def with_fault(accel_g: Samples, fault: str, channel: int) -> Samples:
    """A faulty copy. A fault of two channels takes the next one as its partner."""
    faulty = np.array(accel_g, np.float32)
    FAULTS[fault](faulty, channel, (channel + 1) % faulty.shape[1])
    return faulty
