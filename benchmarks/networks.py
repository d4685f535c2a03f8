"""Size and time a window of the three classifiers, in turns, in the gateway's runtime on one thread.

python benchmarks/networks.py

Neither depends on the weights, so each network is trained for one round, on simulated signals.
"""

import timeit

import numpy as np
from common import recording
from scipy.signal import lfilter

from kingpost.edge.model.detector import Detector
from kingpost.train.classify.pipeline import Choices, train_classifier
from kingpost.train.pipeline import Settings

RATE_HZ, STATES, SECONDS = 100, 7, 200
KINDS = {
    "default": ("default", False),
    "dual-stream, compact": ("dual-stream", False),
    "dual-stream, printed": ("dual-stream", True),
}


def resonant(channels, state):
    noise = np.random.default_rng(state).standard_normal((SECONDS * RATE_HZ, channels))
    angle = 2 * np.pi * (20 + state) / RATE_HZ
    return recording(lfilter([1], [1, -1.96 * np.cos(angle), 0.96], noise, axis=0), RATE_HZ)


def calls(channels, method, printed):
    labelled = {str(state or "healthy"): [resonant(channels, state)] for state in range(STATES)}
    model = train_classifier(labelled, Settings(method, 10), Choices(printed, 1.3, rounds=1)).bundle
    detector = Detector(model)
    x = detector.classifier.spec.standardised(model.self_test_g)
    return (
        len(model.classifier_tflite),
        lambda: detector.classifier.network(x),
        lambda: detector.classifier.network(detector.classifier.spec.standardised(model.self_test_g)),
    )


def main():
    for channels in (5, 16):
        models = {name: calls(channels, *kind) for name, kind in KINDS.items()}
        rounds = [
            [[timeit.timeit(call, number=5) / 5 for call in two] for _, *two in models.values()]
            for _ in range(15)
        ]
        best = np.min(rounds, axis=0)
        print(f"{channels} channels, 10 s at {RATE_HZ} Hz: size; the network alone; with its inputs made")
        for (name, (size, *_)), seconds in zip(models.items(), best, strict=True):
            times = (
                f"{1000 * s:8.3f} ms ({printed / s:4.0f}x)"
                for s, printed in zip(seconds, best[-1], strict=True)
            )
            print(f"  {name:22}{size / 1000:6.0f} kB", *times, flush=True)


if __name__ == "__main__":
    main()
