"""Slow, obvious twins of the kernels, and signals whose dimensions are known."""

import math

import numpy as np
from scipy.special import binom


def gl_derivative(x, rate_hz, order, memory):
    return np.array(
        [
            rate_hz**order * sum((-1) ** k * binom(order, k) * x[i - k] for k in range(min(i, memory) + 1))
            for i in range(len(x))
        ]
    )


def fractal_dimensions(x, rate_hz):
    n = len(x)
    length = np.abs(np.diff(x)).sum()
    mean_step = length / (n - 1)
    curves = [
        np.mean([np.abs(np.diff(x[m::k])).mean() * (n - 1) / k**2 for m in range(k)]) for k in range(1, 11)
    ]
    crossings = np.count_nonzero(np.diff(x > x.mean()))
    in_unit_square = np.hypot(np.diff(x) / np.ptp(x), 1 / (n - 1)).sum()
    return [
        math.log(length / mean_step) / math.log(np.abs(x - x[0]).max() / mean_step),
        np.polyfit(-np.log(np.arange(1, 11)), np.log(curves), 1)[0],
        math.log(n) / (math.log(n) + math.log(n / (n + 0.4 * crossings))),
        1 + math.log(in_unit_square) / math.log(2 * (n - 1)),
        math.log(length / mean_step) / math.log(np.ptp(x) / mean_step),
        math.log(length * rate_hz) / math.log(rate_hz),
    ]


def mfdfa(x, scales, orders):
    profile = np.cumsum(x - x.mean())
    rows = []
    for size in scales:
        t, count = np.arange(size), len(x) // size
        starts = [i * size for i in range(count)] + [len(x) - (i + 1) * size for i in range(count)]
        segments = [profile[start : start + size] for start in starts]
        variances = np.array([np.mean((y - np.polyval(np.polyfit(t, y, 1), t)) ** 2) for y in segments])
        rows.append(
            [
                np.mean(variances ** (q / 2)) ** (1 / q) if q else np.exp(np.log(variances).mean() / 2)
                for q in orders
            ]
        )
    return np.array(rows)


def multifractal_features(x):
    scales, q = [16, 32, 64, 128], np.arange(-5, 6)
    hurst = np.polyfit(np.log(scales), np.log(mfdfa(x, scales, q)), 1)[0]
    alpha = np.gradient(q * hurst - 1, q)
    left, right = alpha[5] - alpha.min(), alpha.max() - alpha[5]
    return [left + right, alpha[5], (left - right) / (left + right), left, right]


def fractional_noise(hurst, size, rng):
    """Exact, by circulant embedding. Its running sum is fractional Brownian motion."""
    lags = np.arange(size + 1.0)
    covariance = (np.abs(lags - 1) ** (2 * hurst) - 2 * lags ** (2 * hurst) + (lags + 1) ** (2 * hurst)) / 2
    power = np.fft.rfft(np.r_[covariance, covariance[-2:0:-1]]).real
    return np.fft.irfft(np.sqrt(power) * np.fft.rfft(rng.standard_normal(2 * size)))[:size]


def weierstrass(dimension, size):
    t = np.linspace(0, 1, size)
    return sum(1.5 ** ((dimension - 2) * k) * np.cos(2 * np.pi * 1.5**k * t + k**2) for k in range(60))


def binomial_cascade(share, levels):
    ones = np.array([i.bit_count() for i in range(2**levels)])
    return share**ones * (1 - share) ** (levels - ones)
