"""Setting the alarm from held-out healthy evidence and a false-alarm budget."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kingpost.edge.alarm import checks
from kingpost.edge.alarm.distance import as_chi_squared
from kingpost.edge.alarm.drift import DAY_S, YEAR_S
from kingpost.edge.alarm.history import History, network_excess
from kingpost.edge.alarm.machine import HORIZONS, threshold
from kingpost.edge.alarm.spec import AlarmSpec, Evidence, Labels, Wander
from kingpost.edge.arrays import Floats
from kingpost.train.fit.weather import fit_weather, noise_and_slow

_MARGIN = 1.0  # the baseline's own worst stretch must lie this many deviates under the threshold


@dataclass(frozen=True, eq=False)
class Series:
    """Evidence of many windows, one row each, in time order."""

    time_s: Floats
    shifts: Floats
    excess: Floats
    temperature_c: Floats  # NaN where there is none

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice) -> "Series":
        return Series(*(values[rows] for values in vars(self).values()))

    def evidence(self, since_s: float) -> Iterator[Evidence]:
        for time_s, shifts, excess, celsius in zip(*vars(self).values(), strict=True):
            yield Evidence(
                float(time_s - since_s), shifts, excess, None if np.isnan(celsius) else float(celsius)
            )


def calibrate(
    series: Series, window_s: float, false_alarms_per_year: float, labels: Labels, dated: bool
) -> AlarmSpec:
    broad, worst = np.array([network_excess(excess) for excess in series.excess]).T
    first_s, last_s = float(series.time_s[0] - window_s), float(series.time_s[-1])
    spec = AlarmSpec(
        false_alarms_per_year,
        window_s,
        _covered_s(series.time_s, window_s),
        (first_s, last_s) if dated else None,
        fit_weather(series.time_s, series.shifts, series.temperature_c),
        wander(broad, series.time_s),
        wander(worst, series.time_s),
        {},
        {},
        labels,
    )
    return _fit_tails(spec, series)


def _covered_s(time_s: Floats, window_s: float) -> float:
    """Two weeks recorded a year apart are not a year's baseline: a long pause counts as a week."""
    return window_s + float(np.minimum(np.diff(time_s), 7 * DAY_S).sum())


def wander(values: Floats, time_s: Floats) -> Wander:
    if np.isnan(values).all():
        return Wander(0, 0, 0)
    centre = float(np.median(values))
    return Wander(centre, *noise_and_slow(values - centre, time_s))


def _fit_tails(spec: AlarmSpec, series: Series) -> AlarmSpec:
    """Real wander has longer tails than a Gaussian's. Widen each test until the baseline keeps the budget."""
    history = History(spec.weather)
    days = ((series.time_s - series.time_s[0]) // DAY_S).astype(int)
    needed = np.ones((2, len(HORIZONS), days[-1] + 1))
    for count, (day, evidence) in enumerate(zip(days, series.evidence(series.time_s[0]), strict=True)):
        history.add(evidence)
        for h, windows in enumerate(HORIZONS):
            if windows <= len(history) and not count % (windows // 4):
                now = history.stretch(windows)
                limit = threshold(spec, windows, history.spacing_s) - _MARGIN
                found = checks.departure(spec, history, now)
                network_z = checks.network_departure(spec, spec.broad, now.broad, windows)
                ratios = (
                    found.squared / as_chi_squared(limit, found.modes),
                    (max(network_z, 0) / limit) ** 2,
                )
                needed[:, h, day] = np.maximum(needed[:, h, day], ratios)
    allowed = min(int(spec.false_alarms_per_year * spec.span_s / YEAR_S / 2), days[-1])
    modal, network = (
        dict(zip(HORIZONS, row, strict=True)) for row in np.sort(needed)[..., -1 - allowed].tolist()
    )
    return dataclasses.replace(spec, modal_inflation=modal, network_inflation=network)
