import antropy
import naive
import neurokit2
import numpy as np
import pytest

from kingpost.edge.features import fractal_dimensions

KATZ, HIGUCHI, PETROSIAN, SEVCIK, CASTIGLIONI, BOX = range(6)


@pytest.mark.parametrize("size", [20, 21, 200, 2521, 6000])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-4)])
def test_equals_its_twin(rng, size, dtype, tolerance):
    x = (1 + rng.standard_normal((2, 2, size)).cumsum(axis=-1)).astype(dtype)
    expected = np.apply_along_axis(naive.fractal_dimensions, -1, x.astype(float), 200)
    assert fractal_dimensions(x, 200) == pytest.approx(expected, rel=tolerance)


def test_equals_the_peers(rng):
    x = rng.standard_normal(500)
    found = fractal_dimensions(x, 200)
    assert found[KATZ] == pytest.approx(antropy.katz_fd(x))
    assert found[HIGUCHI] == pytest.approx(antropy.higuchi_fd(x, kmax=10))
    assert found[PETROSIAN] == pytest.approx(neurokit2.fractal_petrosian(x, symbolize="A")[0])
    assert found[SEVCIK] == pytest.approx(neurokit2.fractal_sevcik(x)[0])


@pytest.mark.parametrize("hurst", [0.2, 0.5, 0.8])
def test_fractional_brownian_motion(rng, hurst):
    motion = naive.fractional_noise(hurst, 20_000, rng).cumsum()
    assert fractal_dimensions(motion, 100)[HIGUCHI] == pytest.approx(2 - hurst, abs=0.03)


def test_weierstrass():
    known = [1.3, 1.5, 1.7]
    found = fractal_dimensions([naive.weierstrass(dimension, 20_000) for dimension in known], 100)
    assert found[:, HIGUCHI] == pytest.approx(known, abs=0.05)
    assert (np.diff(found, axis=0) > 0).all()


def test_a_ramp_is_a_line():
    assert fractal_dimensions(np.arange(200), 200)[[KATZ, HIGUCHI, CASTIGLIONI]] == pytest.approx(1)


def test_only_box_depends_on_the_unit(rng):
    x = rng.standard_normal(200)
    in_g, in_mg = fractal_dimensions([x, 1000 * x], 200)
    assert in_mg[:BOX] == pytest.approx(in_g[:BOX])
    assert in_mg[BOX] > in_g[BOX] + 1


def test_too_short_names_the_shortest():
    with pytest.raises(ValueError, match="at least 20 samples"):
        fractal_dimensions(np.arange(5), 200)


@pytest.mark.parametrize("bad", [np.nan, np.inf, None])
def test_a_flat_or_broken_row_gives_nan_and_spares_the_others(rng, bad):
    x = rng.standard_normal((2, 100))
    x[0, slice(None) if bad is None else 50] = bad or 1
    assert np.isnan(fractal_dimensions(x, 100)).tolist() == [[True] * 6, [False] * 6]
