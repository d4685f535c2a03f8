"""A sensor's samples with the times at which they reach a gateway."""

import dataclasses

import numpy as np

from kingpost import Recording
from kingpost.hw.samples import Block
from kingpost.hw.sources.timed import HOLD_S, RateMeter


def arriving(samples, stated_hz, clock, rng, times_s=None, counted=True):
    """As the gateway times a live sensor: frames of 0.1 s, each held up to 16 ms by a USB adapter."""
    meter, size, blocks = RateMeter(stated_hz), round(stated_hz / 10), []
    times_s = np.arange(len(samples)) / (stated_hz * clock) if times_s is None else times_s
    for start in range(0, len(samples) - size + 1, size):
        meter.add(start + size, times_s[start + size - 1] + rng.uniform(0, 0.016))
        timing = {"rate_fault": meter.fault, "expected_hz": None if counted else stated_hz}
        blocks.append(Block(samples[start : start + size], meter.rate_hz, start, **timing))
    held = round(10 * HOLD_S) + 5
    blocks[:held] = [dataclasses.replace(block, rate_hz=blocks[held].rate_hz) for block in blocks[:held]]
    return Recording.from_blocks(blocks)
