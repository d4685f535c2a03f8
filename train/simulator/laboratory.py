"""The paper's experiment: white noise from one shaker, in 20 s tests."""

import itertools
from collections.abc import Iterator

import numpy as np

from kingpost.hw.samples import Block
from kingpost.train.simulator import truss
from kingpost.train.simulator.response import MEMORY, RATE_HZ, acceleration_g, digitise, receptance

TEST_S = 20.0

_LEVEL_SCATTER = 0.1


def shaker_tests(
    seconds: float,
    seed: int,
    corrosion: truss.Corrosion | None = None,
    after_s: float = 0,
    bays: tuple[int, ...] = truss.SENSOR_BAYS,
) -> Iterator[Block]:
    """One unbroken recording. The bar is corroded from the first test that starts at or past `after_s`."""
    rng = np.random.default_rng(seed)
    healthy, corroded = (
        receptance(truss.modes(state), [truss.SHAKER_NODE], bays) for state in (None, corrosion)
    )
    size, total = round(TEST_S * RATE_HZ), round(seconds * RATE_HZ)
    force = rng.standard_normal(MEMORY)
    for index in itertools.takewhile(lambda start: start < total, itertools.count(0, size)):
        force = np.concatenate(
            [force[1 - MEMORY :], rng.normal(1, _LEVEL_SCATTER) * rng.standard_normal(size)]
        )
        responses = corroded if index >= after_s * RATE_HZ else healthy
        yield Block(digitise(acceleration_g(responses, force[None]), rng)[: total - index], RATE_HZ, index)
