"""What the studies share: arrays in, models and verdicts out."""

import numpy as np

from kingpost.edge.model.detector import Detector
from kingpost.edge.monitor import Monitor
from kingpost.hw.recordings import in_memory
from kingpost.hw.samples import Block
from kingpost.train.pipeline import Settings, train


def recording(samples, rate_hz):
    return in_memory([Block(np.asarray(samples, np.float32).reshape(len(samples), -1), rate_hz, 0)])


def fit(recordings, **settings):
    return Detector(train(recordings, Settings(**settings)).bundle)


def verdicts(detector, recordings):
    monitor = Monitor(detector)
    return [verdict for item in recordings for verdict in monitor.score(item)]


def scores(found):
    return np.array([verdict.score for verdict in found if verdict.score is not None])


def share(found, state):
    return float(np.mean([verdict.state == state for verdict in found]))


def windows_to_damage(found):
    return next((count for count, verdict in enumerate(found, 1) if verdict.state == "damage"), None)
