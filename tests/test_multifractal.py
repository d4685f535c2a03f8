import naive
import numpy as np
import pytest
from MFDFA import MFDFA

from kingpost.edge.features import mfdfa, multifractal_features

SCALES, Q = np.array([16, 32, 64, 128]), np.arange(-5, 6)
WIDTH, ALPHA_0 = 0, 1


def slopes(x, scales, q):
    return np.polyfit(np.log(scales), np.log(mfdfa(x, scales, q)), 1)[0]


@pytest.mark.parametrize("size", [128, 1000, 1024])
@pytest.mark.parametrize("q", [Q, [-7.5, 0.5, 12]])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_equals_its_twin(rng, size, q, dtype):
    x = (1 + 0.01 * rng.standard_normal((2, 1, size))).astype(dtype)
    found = mfdfa(x, [5, 16, 128], q)
    assert found.shape == (2, 1, 3, len(q))
    assert found[1, 0] == pytest.approx(naive.mfdfa(x[1, 0].astype(float), [5, 16, 128], q), rel=1e-7)


def test_features_equal_their_twin(rng):
    x = rng.standard_t(3, (3, 1000))
    assert multifractal_features(x) == pytest.approx(
        np.array([naive.multifractal_features(row) for row in x])
    )


def test_equals_the_mfdfa_package(rng):
    x = rng.standard_normal(1000)
    assert mfdfa(x, SCALES, Q)[:, Q != 0] == pytest.approx(MFDFA(x, lag=SCALES, q=Q, order=1)[1])


def test_q_zero_lies_between_its_neighbours(rng):
    found = mfdfa(rng.standard_normal(1000), SCALES, Q)
    assert found.shape == (4, 11)
    assert (np.diff(found) > 0).all()


@pytest.mark.parametrize("hurst", [0.3, 0.5, 0.8])
def test_fractional_noise(rng, hurst):
    x = naive.fractional_noise(hurst, 50_000, rng)
    assert slopes(x, SCALES, [2]) == pytest.approx(hurst, abs=0.03)
    assert multifractal_features(x)[ALPHA_0] == pytest.approx(hurst, abs=0.04)


def test_binomial_cascade(rng):
    x, q = naive.binomial_cascade(0.75, 16), Q[Q != 0]
    exact = (1 - np.log2(0.75**q + 0.25**q)) / q
    assert slopes(x, 2 ** np.arange(7, 13), q) == pytest.approx(exact, abs=0.05)
    assert (
        multifractal_features(x)[WIDTH]
        > 1.3
        > 0.3
        > multifractal_features(rng.standard_normal(len(x)))[WIDTH]
    )


def test_a_stuck_stretch_does_not_explode_the_spectrum(rng):
    x = rng.standard_normal(1000)
    x[320:352] = x[320]
    assert multifractal_features(x)[WIDTH] < 0.6


def test_flat_or_broken_rows_give_nan(rng):
    x = np.array([np.ones(300), np.r_[np.nan, np.arange(299)], rng.standard_normal(300)])
    assert np.isnan(multifractal_features(x)).all(axis=1).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("scales", "named"), [([2], "at least 3"), ([16.5], "whole"), ([128], "at least 128")]
)
def test_bad_scales_are_named(scales, named):
    with pytest.raises(ValueError, match=named):
        mfdfa(np.arange(100), scales, Q)
