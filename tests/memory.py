"""Arrays through the gateway's own loop, in this process."""

import numpy as np

from kingpost.edge.monitor import Monitor
from kingpost.hw.recordings import in_memory
from kingpost.hw.samples import Block


def recording(samples, rate_hz=100):
    return in_memory([Block(np.asarray(samples, np.float32).reshape(len(samples), -1), rate_hz, 0)])


def judged(detector, samples):
    return list(Monitor(detector).score(recording(samples, detector.manifest.features.rate_hz)))


def share(verdicts, state):
    return np.mean([verdict.state == state for verdict in verdicts])


def samples_of(source):
    return np.concatenate([block.accel_g for block in source.blocks()])
