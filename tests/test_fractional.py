import math

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.edge.features import GLStream, gl_derivative


@pytest.mark.parametrize("size", [1, 8, 64, 65, 1024, 1100])
@pytest.mark.parametrize(("order", "memory"), [(1.3, 64), (0.5, 7), (2, 20), (-0.5, 33), (1, 0)])
def test_equals_its_twin(rng, size, order, memory):
    x = rng.standard_normal(size)
    expected = naive.gl_derivative(x, 100, order, memory)
    assert gl_derivative(x, 100, order, memory) == pytest.approx(expected, rel=1e-9, abs=1e-9)


def test_order_one_is_the_backward_difference(rng):
    x = rng.standard_normal(100)
    assert gl_derivative(x, 50, 1) == pytest.approx(50 * np.diff(x, prepend=0))


def test_half_derivative_of_a_ramp():
    t = np.arange(1001) / 1000
    assert gl_derivative(t, 1000, 0.5, 1000)[-1] == pytest.approx(2 / math.sqrt(math.pi), rel=1e-3)


def test_nothing_comes_before_an_impulse():
    assert gl_derivative([0] * 7 + [1], 1).tolist() == [0] * 7 + [1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_any_leading_shape_and_layout(rng, dtype):
    x = rng.standard_normal((200, 3, 2)).astype(dtype).T
    found = gl_derivative(x, 100)
    assert (found.shape, found.dtype) == (x.shape, dtype)
    assert found[1, 2] == pytest.approx(naive.gl_derivative(x[1, 2].astype(float), 100, 1.3, 64), abs=1e-3)


def test_nan_spoils_only_the_samples_that_remember_it(rng):
    x = rng.standard_normal(300)
    x[100] = np.nan
    assert np.flatnonzero(np.isnan(gl_derivative(x, 100))).tolist() == list(range(100, 165))


@given(st.lists(st.integers(0, 400), max_size=8))
def test_a_stream_cut_anywhere_equals_the_whole(cuts):
    x = np.random.default_rng(0).standard_normal((2, 400))
    stream = GLStream(100)
    joined = np.concatenate([stream(piece) for piece in np.split(x, sorted(cuts), axis=1)], axis=1)
    assert joined == pytest.approx(gl_derivative(x, 100))


def test_a_reset_stream_forgets(rng):
    x, stream = rng.standard_normal(100), GLStream(100)
    stream(x)
    stream.reset()
    assert stream(x) == pytest.approx(gl_derivative(x, 100))


@pytest.mark.parametrize(
    ("arguments", "named"), [((0,), "rate_hz"), ((100, math.nan), "order"), ((100, 1.3, -1), "memory")]
)
def test_bad_settings_are_named(arguments, named):
    with pytest.raises(ValueError, match=named):
        gl_derivative(np.ones(10), *arguments)
