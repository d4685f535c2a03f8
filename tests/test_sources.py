"""The contract that every source keeps, in real time, with a sensor clock that is 2 % fast."""

import contextlib
from itertools import pairwise

import numpy as np
import pytest
from command import eventually
from devices import CLOCK, KINDS, RATE_HZ, TURNS_HZ, device, gather, steps_s

from kingpost.hw.errors import InputError
from kingpost.hw.sources.address import make_source
from kingpost.hw.sources.timed import Timed

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", KINDS)
def test_the_contract(kind, tmp_path):
    with (
        contextlib.closing(device(kind, tmp_path)) as sensor,
        contextlib.closing(Timed(make_source(sensor.address))) as source,
    ):
        with pytest.raises(InputError, match=r"plugged in|cannot be reached"):
            source.open()
        sensor.plug()
        source.open()
        before = gather(source, 3)
        sensor.unplug()
        empty_reads = 0
        while empty_reads < 5:
            before += (blocks := source.read())
            empty_reads = 0 if blocks else empty_reads + 1
        assert eventually(lambda: not source.read() and source.trouble)
        sensor.plug()
        after = gather(source, 1)
        source.close()

    blocks = before + after
    assert before[0].index == 0
    assert all(b.index == a.end + b.lost for a, b in pairwise(blocks))
    assert after[0].lost > RATE_HZ / 2
    assert all(block.accel_g.dtype == np.float32 and block.rate_fault is None for block in blocks)
    assert before[-1].rate_hz == pytest.approx(RATE_HZ * CLOCK, rel=0.008)

    accel_g = np.concatenate([block.accel_g for block in blocks])
    assert np.hypot(accel_g[:, 0], accel_g[:, 1]) == pytest.approx(0.5, abs=0.002)
    assert accel_g[:, 2] == pytest.approx(1, abs=0.002)
    steps = steps_s(accel_g) * RATE_HZ * CLOCK
    counted = np.diff(np.concatenate([np.arange(block.index, block.end) for block in blocks]))
    assert steps[counted == 1] == pytest.approx(1, abs=0.25)
    if kind in ("serial", "tcp"):
        gap = len(accel_g) - sum(len(block.accel_g) for block in after) - 1
        turn = RATE_HZ * CLOCK / TURNS_HZ
        assert abs((steps[gap] - counted[gap] + turn / 2) % turn - turn / 2) < 0.25
