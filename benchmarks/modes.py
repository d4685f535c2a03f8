"""The modes that training finds, beside pyOMA2's covariance SSI on the same samples. See docs/results.md.

python benchmarks/modes.py DATA_FOLDER [Z24_FOLDER]
"""

import logging
import sys
from pathlib import Path

import numpy as np
from datasets import z24_setups
from pyoma2.algorithms import SSI
from pyoma2.setup import SingleSetup
from scipy.signal import resample_poly

from kingpost import Recording, fit
from kingpost.train.simulator import laboratory, response, truss

NEAR = 0.03  # SSI's stable poles within this share of a mode's frequency are taken to be that mode's
LEAST_POLES = 5


def stable_poles(samples, rate_hz):
    setup, ssi = SingleSetup(samples, rate_hz), SSI(name="ssi", method="cov", br=40, ordmax=60, step=2)
    setup.add_algorithms(ssi)
    setup.run_all()
    stable = ssi.result.Lab == 1
    return ssi.result.Fn_poles[stable], ssi.result.Xi_poles[stable], ssi.result.Phi_poles[stable]


def mac(a, b):
    return abs(np.vdot(a, b)) ** 2 / (np.vdot(a, a) * np.vdot(b, b)).real


def show(mode, hz, damping, agreement):
    print(
        f"  {mode.frequency_hz:7.3f} Hz, {mode.damping:.1%} | {hz:7.3f} Hz, {damping:.1%} | "
        f"{mode.frequency_hz / hz - 1:+.2%}, MAC {agreement:.2f}"
    )


def against_ssi(name, records, rate_hz, thinning):
    print(f"{name}: kingpost | pyOMA2, median of stable poles | difference")
    joined = np.concatenate([x - x.mean(axis=0) for x in records], dtype=np.float64)
    hz, damping, shapes = stable_poles(resample_poly(joined, 1, thinning), rate_hz / thinning)
    for mode in fit(records, rate_hz=rate_hz, unit="g", window_s=60).manifest.modes:
        if (near := np.abs(hz / mode.frequency_hz - 1) < NEAR).sum() < LEAST_POLES:
            print(f"  {mode.frequency_hz:7.3f} Hz, {mode.damping:.1%} | no stable pole")
        else:
            agreement = np.median([mac(mode.shape, shape) for shape in shapes[near]])
            show(mode, np.median(hz[near]), np.median(damping[near]), agreement)


def against_the_simulator():
    print("Simulated truss: kingpost | exact | difference")
    exact = truss.modes()
    for mode in fit([Recording.from_blocks(list(laboratory.shaker_tests(1800, seed=1)))]).manifest.modes:
        j = np.abs(exact.frequencies_hz - mode.frequency_hz).argmin()
        show(
            mode,
            exact.frequencies_hz[j],
            response.DAMPING,
            mac(mode.shape, exact.shapes[truss.sensor_nodes(truss.SENSOR_BAYS)[0], :, j]),
        )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    ambient = np.load(Path(sys.argv[1]) / "palisaden" / "ambient.npy")
    against_ssi("Palisaden, first hour", [ambient[:360_000].astype(np.float32)], 100, 4)
    for folder in sys.argv[2:]:
        against_ssi(
            "Z24, scenario 01", [item.to_array() for item in z24_setups(Path(folder), "01").values()], 100, 1
        )
    against_the_simulator()
