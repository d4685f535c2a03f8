"""What is ordinary for these sensors, and which of the baseline's own windows fall short of it."""

import logging
from collections import Counter

import numpy as np

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.features.spec import FeatureSpec, window_spectrum
from kingpost.edge.sensors.quality import (
    LEAST_SPIKE,
    LEAST_STUCK,
    Limits,
    Vitals,
    clipped_limit,
    contrast,
    fault,
)
from kingpost.edge.sensors.wiring import Wiring, signature
from kingpost.hw.errors import CHANNELS, InputError
from kingpost.train.data.baseline import Baseline, row
from kingpost.train.data.survey import LEAST_WINDOWS

_QUIETER, _MORE_HELD, _FLATTER = 30, 10, 0.65
_FEW_SEGMENTS, _NOISE_WINDOWS, _CLEAR_OF_NOISE = 4, 64, 1.25
_GRAVITY_G, _TILT_G = 0.5, 0.15
_LEAST_LEVEL_SPREAD, _LEAST_COHERENCE_SPREAD = 0.25, 0.08

log = logging.getLogger(__name__)


def fit_limits(spec: FeatureSpec, seen: Vitals) -> Limits:
    """A coarse converter repeats values and a footbridge takes sharp blows, so those limits can rise."""
    alive = (seen.not_finite == 0) & (seen.rms_g > 0) & np.isfinite(seen.stuck)

    def usual(values: Floats, q: float) -> Floats:
        return np.array(
            [np.quantile(v[ok], q) if ok.any() else 0 for v, ok in zip(values.T, alive.T, strict=True)]
        )

    gravity_g = usual(seen.mean_g, 0.5)
    return Limits(
        np.clip(3 * usual(seen.stuck, 0.75), LEAST_STUCK, max(LEAST_STUCK, spec.window / 4)),
        np.full(len(gravity_g), clipped_limit(spec.window)),
        np.maximum(LEAST_SPIKE, 2 * usual(seen.spike, 0.9)),
        usual(seen.rms_g, 0.05) / _QUIETER,
        usual(seen.lone, 0.05) / _MORE_HELD,
        _least_contrast(spec, usual(seen.contrast, 0.05)),
        gravity_g if np.abs(gravity_g).max() > _GRAVITY_G else None,
        np.maximum(_TILT_G, 3 * usual(np.abs(seen.mean_g - gravity_g), 0.9)),
    )


def _least_contrast(spec: FeatureSpec, low: Floats) -> Floats:
    """Well under the baseline's quiet windows, and near that of noise.

    In a window of few segments, noise alone has nearly as much contrast as resonances do.
    """
    rng = np.random.default_rng(0)
    if spec.window > _FEW_SEGMENTS * spec.segment:
        of_noise = contrast(spec, window_spectrum(spec, rng.standard_normal((_FEW_SEGMENTS, spec.window))))
        return np.minimum(_FLATTER * low, np.median(of_noise) * _CLEAR_OF_NOISE**2)
    of_noise = contrast(spec, window_spectrum(spec, rng.standard_normal((_NOISE_WINDOWS, spec.window))))
    separable = low > _CLEAR_OF_NOISE * np.median(of_noise)
    return np.maximum(_FLATTER * low, separable * np.minimum(of_noise.max(), low / _CLEAR_OF_NOISE**0.5))


def soundness(baseline: Baseline, limits: Limits, names: tuple[str, ...]) -> tuple[Mask, Counter[str]]:
    """The windows with no fault in any channel, and a count of each fault."""
    features = baseline.features
    measurable = np.isfinite(features.fractal.sum(axis=-1) + features.multifractal.sum(axis=-1))
    sound = np.ones(len(baseline), bool)
    causes: Counter[str] = Counter()
    for index in range(len(baseline)):
        seen = row(baseline.vitals, index)
        for channel, name in enumerate(names):
            if found := fault(seen, limits, channel, measurable[index, channel]):
                sound[index] = False
                # Readings differ from window to window, so a fault that has them is counted by its name.
                words = found.name if found.values else found.description
                causes[f"{name}: {words}"] += not baseline.straddling[index]
    return sound, causes


def sound_windows(baseline: Baseline, limits: Limits, names: tuple[str, ...]) -> Baseline:
    sound, causes = soundness(baseline, limits, names)
    total, left = (~baseline.straddling).sum(), (sound & ~baseline.straddling).sum()
    why = ", ".join(f"{cause} in {count}" for cause, count in causes.most_common(3) if count)
    if left < LEAST_WINDOWS:
        advice = ("; ", CHANNELS, " leaves a bad channel out") if why and len(names) > 1 else ()
        raise InputError(
            f"too little data: {left} of {total} windows are usable and training needs {LEAST_WINDOWS}"
            + f" ({why})" * bool(why),
            *advice,
        )
    if left < total:
        log.warning("%d of the baseline's %d windows are left out (%s)", total - left, total, why)
    return baseline.rows(sound)


def fit_wiring(cross: Floats) -> Wiring:
    signatures = signature(cross)
    least = np.where(np.eye(cross.shape[-1]), _LEAST_LEVEL_SPREAD, _LEAST_COHERENCE_SPREAD)
    return Wiring(signatures.mean(axis=0).round(4), np.hypot(signatures.std(axis=0), least).round(4))
