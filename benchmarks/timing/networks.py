"""The three classifiers in the gateway's runtime: size, and time a window.

Neither depends on the weights, so each network is trained for one round, on simulated signals.
"""

import functools

import numpy as np
from scipy.signal import lfilter

from kingpost import Recording, fit
from kingpost.edge.model.detector import Detector
from timing.race import least_s, show

RATE_HZ, STATES, SECONDS = 100, 7, 200
KINDS = {
    "default": ("default", False),
    "dual-stream, compact": ("dual-stream", False),
    "dual-stream, printed": ("dual-stream", True),
}


def resonant(channels, state):
    noise = np.random.default_rng(state).standard_normal((SECONDS * RATE_HZ, channels))
    angle = 2 * np.pi * (20 + state) / RATE_HZ
    return Recording.from_array(lfilter([1], [1, -1.96 * np.cos(angle), 0.96], noise, axis=0), RATE_HZ, "g")


@functools.cache
def trained(channels, method, printed):
    labelled = {str(state or "healthy"): [resonant(channels, state)] for state in range(STATES)}
    size = "printed" if printed else None
    return fit(labels=labelled, method=method, window_s=10, size=size, order=1.3, epochs=1).contents


def network_and_inputs(model):
    classifier = Detector(model).classifier
    return classifier.network, functools.partial(classifier.spec.standardised, model.self_test_g)


def printed(channels):
    network, inputs = network_and_inputs(trained(channels, "dual-stream", True))
    return network, inputs()


def calls(model):
    network, inputs = network_and_inputs(model)
    return functools.partial(network, inputs()), lambda: network(inputs())


def run(_):
    for channels in (5, 16):
        models = {name: trained(channels, *kind) for name, kind in KINDS.items()}
        best_s = least_s([call for model in models.values() for call in calls(model)]).reshape(-1, 2)
        for (name, model), (alone_s, whole_s) in zip(models.items(), best_s, strict=True):
            case = f"{name}, {channels} x 10 s, {len(model.classifier_tflite) / 1000:.0f} kB"
            show(case, alone_s, best_s[-1, 0], "the printed network")
            show("  with its inputs made", whole_s, best_s[-1, 1], "the printed network")
