"""Time each kernel beside its fastest peer, on one thread, in one run."""

import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"

import platform  # noqa: E402
import timeit  # noqa: E402

import antropy  # noqa: E402
import numpy as np  # noqa: E402
from MFDFA import MFDFA  # noqa: E402
from scipy.signal import lfilter  # noqa: E402

from kingpost.edge.features import fractal_dimensions, gl_derivative, mfdfa  # noqa: E402

SCALES, Q = np.array([16, 32, 64, 128]), np.arange(-5, 6)
ROUNDS = 9


def gl_case(x):
    weights = gl_derivative(np.eye(1, 65, dtype=x.dtype)[0], 100)
    return lambda: gl_derivative(x, 100), {
        "np.convolve": lambda: [np.convolve(row, weights)[: len(row)] for row in x],
        "lfilter": lambda: lfilter(weights, 1, x),
    }


def mfdfa_case(x):
    return lambda: mfdfa(x, SCALES, Q), {"MFDFA": lambda: [MFDFA(row, lag=SCALES, q=Q, order=1) for row in x]}


def fractal_case(x):
    def three():
        return antropy.katz_fd(x), antropy.petrosian_fd(x), [antropy.higuchi_fd(row) for row in x]

    return lambda: fractal_dimensions(x, 200), {"antropy's three": three}


def race(calls):
    """Best seconds a call. The calls take turns, so a slow spell of the machine hits them all."""
    timers = [timeit.Timer(call) for call in calls]
    repeats = [max(1, int(0.03 / min(timer.repeat(2, 1)))) for timer in timers]
    rounds = [[timer.timeit(n) / n for timer, n in zip(timers, repeats, strict=True)] for _ in range(ROUNDS)]
    return np.min(rounds, axis=0)


def main():
    print(f"{platform.machine()}, Python {platform.python_version()}, NumPy {np.__version__}, one thread\n")
    print(f"{'kernel':15}{'shape':>12}{'dtype':>9}{'kingpost':>13}{'peer':>14}  {'':16}{'ratio':>7}  target")
    rng = np.random.default_rng(0)
    for name, case, papers_shape, target in [
        ("GL", gl_case, (16, 1000), 3),
        ("MF-DFA", mfdfa_case, (16, 1000), 100),
        ("six dimensions", fractal_case, (60, 200), 3),
    ]:
        for shape, dtype, goal in [
            (papers_shape, "float64", target),
            (papers_shape, "float32", 2),
            ((1, 300), "float64", 2),
            ((3, 50_000), "float64", 2),
        ]:
            ours, peers = case(rng.standard_normal(shape).astype(dtype))
            own_s, *peer_s = race([ours, *peers.values()])
            best_s, peer = min(zip(peer_s, peers, strict=True))
            ratio = best_s / own_s
            print(
                f"{name:15}{f'{shape[0]} x {shape[1]}':>12}{dtype:>9}{own_s * 1e6:10.1f} us"
                f"{best_s * 1e6:11.1f} us  {peer:16}{ratio:6.1f}x  "
                f"{goal}x {'met' if ratio >= goal else 'MISSED'}"
            )


if __name__ == "__main__":
    main()
