"""The public kernels: at the papers' sizes, then on a grid of others."""

import itertools

import antropy
import numpy as np
from MFDFA import MFDFA
from scipy.signal import lfilter, oaconvolve

from kingpost.edge.features import GLStream, fractal_dimensions, gl_derivative, mfdfa, multifractal_features
from timing.race import race

Q = np.arange(-5, 6)
SHAPES = ((1, 100), (64, 100), (3, 777), (7, 6001), (1, 100_000), (64, 100_000))


def gl(x):
    weights = gl_derivative(np.eye(1, 65, dtype=x.dtype)[0], 100)
    one = {"np.convolve alone": lambda: np.convolve(x[0], weights)} if len(x) == 1 else {}
    return lambda: gl_derivative(x, 100), one | {
        "np.convolve": lambda: [np.convolve(row, weights)[: len(row)] for row in x],
        "lfilter": lambda: lfilter(weights, 1, x),
        "oaconvolve": lambda: oaconvolve(x, weights[None], axes=1),
    }


def gl_stream(x):
    stream, weights = GLStream(100), gl_derivative(np.eye(1, 65, dtype=x.dtype)[0], 100)
    history = np.zeros((len(x), 64), x.dtype)
    return lambda: stream(x), {"lfilter with its state": lambda: lfilter(weights, 1, x, zi=history)}


def fluctuations(x):
    scales = np.array([16, 32, 64, 128]) // (1 if x.shape[1] >= 256 else 4)
    return lambda: mfdfa(x, scales, Q), {"MFDFA": lambda: [MFDFA(row, lag=scales, q=Q, order=1) for row in x]}


def multifractal(x):
    return lambda: multifractal_features(x), fluctuations(x)[1]


def dimensions(x):
    def three():
        rows = np.ascontiguousarray(x)  # its Higuchi takes no other
        return antropy.katz_fd(x), antropy.petrosian_fd(x), [antropy.higuchi_fd(row) for row in rows]

    return lambda: fractal_dimensions(x, 200), {"antropy's three": three}


def run(_):
    rng = np.random.default_rng(0)
    for name, case, papers_shape, goal in (
        ("gl_derivative", gl, (16, 1000), 4),
        ("mfdfa", fluctuations, (16, 1000), 150),
        ("fractal_dimensions", dimensions, (60, 200), 5),
    ):
        for dtype in ("float64", "float32"):
            race(f"{name} {papers_shape} {dtype}", *case(rng.standard_normal(papers_shape, dtype)), goal)
    for (name, case), shape, (dtype, strided) in itertools.product(
        {
            "gl_derivative": gl,
            "GLStream": gl_stream,
            "mfdfa": fluctuations,
            "multifractal_features": multifractal,
            "fractal_dimensions": dimensions,
        }.items(),
        SHAPES,
        (("float64", False), ("float32", False), ("float64", True)),
    ):
        # Strided, as the columns of a table with a time stamp are.
        table = rng.standard_normal((shape[1], shape[0] + 1), dtype)
        x = table[:, 1:].T if strided else table[:, 1:].T.copy()
        race(f"{name} {shape} {'strided' if strided else dtype}", *case(x), 2)
