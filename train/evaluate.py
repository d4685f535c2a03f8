"""A model's performance on recordings whose state is known, with intervals, beside plain baselines."""

import dataclasses
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import stats

from kingpost.edge.arrays import Floats
from kingpost.edge.causes import Cause
from kingpost.edge.durations import YEAR_S, duration
from kingpost.edge.features.levels import unit_rms
from kingpost.edge.features.spec import window_spectrum
from kingpost.edge.features.spectrum import whiten
from kingpost.edge.model.detector import Detector
from kingpost.edge.verdict import Verdict
from kingpost.edge.windows import Window
from kingpost.edge.workers import all_cores, spread
from kingpost.hw.errors import InputError
from kingpost.hw.recordings import Recording
from kingpost.train.data.baseline import windows_of

_RESAMPLES = 500
_PLAIN = ("RMS level", "spectrum distance", "highest peak")


@dataclass(frozen=True)
class Estimate:
    """With its 95 % interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Evaluation:
    healthy_s: float
    normal_share: float
    false_alarms: int
    false_alarms_per_year: Estimate
    auc: dict[str, Estimate]  # of single windows: the model's, then the plain baselines'
    detection_rate: Estimate | None  # of damaged recordings that reach `damage`
    delays_s: dict[str, float | None]  # for each of them, from its start


def auc(healthy: Floats, damaged: Floats) -> float:
    ranks = stats.rankdata(np.concatenate([healthy, damaged]))
    return float((ranks[len(healthy) :].mean() - (len(damaged) + 1) / 2) / len(healthy))


def evaluate(
    healthy: Iterable[Verdict],
    damaged: list[tuple[str, Iterator[Verdict]]],
    window_s: float,
    plain: list[Floats] | None,
) -> Evaluation:
    """`healthy` is one sequence with the latch off. Each of `damaged` has a name, and met a new alarm.

    `plain` holds the `plain_scores` of the healthy and of the damaged recordings, if they have samples.
    """
    calm, names = list(map(_lean, healthy)), Counter(name for name, _ in damaged)
    runs = {
        name if names[name] == 1 else f"{name} {number}": list(map(_lean, verdicts))
        for number, (name, verdicts) in enumerate(damaged, 1)
    }
    scores = [
        np.array([v.score for v in verdicts if v.score is not None]) for verdicts in (calm, *runs.values())
    ]
    for name, values in zip(("the healthy recordings", *runs), scores, strict=True):
        if not values.size:
            raise InputError(f"{name}: no window could be scored")
    healthy_s = len(scores[0]) * window_s
    count = sum(verdict.onset for verdict in calm)
    interval = stats.chi2.ppf([0.025, 0.975], [2 * count, 2 * count + 2]) / 2
    per_year = Estimate(*(float(n) * YEAR_S / healthy_s for n in (count, *np.nan_to_num(interval))))
    delays_s = {name: next((v.end_s for v in run if v.state == "damage"), None) for name, run in runs.items()}
    aucs, rate = {}, None
    if damaged:
        aucs["model"] = _auc_estimate(scores[0], np.concatenate(scores[1:]))
        if plain:
            aucs |= {name: _auc_estimate(*pair) for name, *pair in zip(_PLAIN, *plain, strict=True)}
        test = stats.binomtest(sum(delay is not None for delay in delays_s.values()), len(delays_s))
        rate = Estimate(test.statistic, *map(float, test.proportion_ci()))
    normal_share = float(
        np.mean([verdict.state == "normal" for verdict in calm if verdict.cause != Cause.GAP])
    )
    return Evaluation(healthy_s, normal_share, count, per_year, aucs, rate, delays_s)


def describe(found: Evaluation) -> list[str]:
    def show(estimate: Estimate, form: str) -> str:
        return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"

    lines = [
        "Intervals are 95 %.",
        f"False alarms    {found.false_alarms} in {duration(found.healthy_s)}",
        f"  normal        {found.normal_share:.1%} of healthy windows",
        f"  a year        {show(found.false_alarms_per_year, ',.1f')}",
    ]
    if found.detection_rate:
        lines.append(
            f"Detection rate  {show(found.detection_rate, '.0%')} of {len(found.delays_s)} damaged recordings"
        )
    if delays_s := [delay for delay in found.delays_s.values() if delay is not None]:
        usual, least, most = (duration(pick(delays_s)) for pick in (statistics.median, min, max))
        lines.append(f"Delay           {usual} (from {least} to {most})")
    return lines + [
        f"AUC             {show(estimate, '.3f')}  {name}" for name, estimate in found.auc.items()
    ]


def _lean(verdict: Verdict) -> Verdict:
    """Or a list of verdicts would hold the whole recording."""
    return dataclasses.replace(verdict, samples=None, features=None, remembered=None)


def _auc_estimate(healthy: Floats, damaged: Floats) -> Estimate:
    """Neighbouring windows are alike, so the bootstrap draws whole blocks of them."""
    rng = np.random.default_rng(0)

    def resampled(values: Floats) -> Floats:
        block = max(1, round(np.sqrt(len(values))))
        starts = rng.integers(len(values), size=min(-(-len(values) // block), 50))
        return values[(starts[:, None] + np.arange(block)).ravel() % len(values)]

    low, high = np.quantile(
        [auc(resampled(healthy), resampled(damaged)) for _ in range(_RESAMPLES)], [0.025, 0.975]
    )
    return Estimate(auc(healthy, damaged), float(low), float(high))


def plain_scores(detector: Detector, recordings: list[Recording]) -> Floats:
    """The three plain baselines x windows."""
    manifest, spec = detector.manifest, detector.manifest.features
    usual = manifest.mean_spectrum[:, spec.first_bin :]

    def plain(window: Window) -> tuple[float, float, float] | None:
        if not (rms_g := unit_rms(window.accel_g)[1]).all():
            return None
        spectrum = whiten(window_spectrum(spec, window.accel_g))[:, spec.first_bin :]
        level = np.abs(np.log(rms_g / manifest.usual_rms_g)).mean()
        peaks = (spectrum.argmax(axis=1) + spec.first_bin) / (usual.argmax(axis=1) + spec.first_bin)
        return level, ((spectrum - usual) ** 2).mean(), np.abs(np.log(peaks)).mean()

    windows = ((None, window) for *_, window in windows_of(recordings, manifest.channels, spec))
    rows = [row for _, row in spread(plain, windows, all_cores()) if row]
    if not rows:
        raise InputError(
            f"{recordings[0].path}: no window has every channel alive, which the plain baselines need"
        )
    return np.array(rows).T
