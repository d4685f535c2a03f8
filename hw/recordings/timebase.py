"""The sample rate and the gaps that a column of time stamps implies."""

import math
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kingpost.hw import clock
from kingpost.hw.errors import RATE, InputError

Stamps = NDArray[np.float64]

UNIX_TIMES_S = (6e8, 4e9)  # 1989 to 2096: a first stamp in this range is a date
DAY_S = 86400
SPREADSHEET_1970, MATLAB_1970 = 25569, 719529  # as each counts days

_SLOWEST_STEP_TAKEN_AS_SECONDS = 0.1
_SHORTEST_RUN_S = 5.0  # stamps in whole seconds say nothing of a shorter one


@dataclass(frozen=True)
class Timebase:
    """In the stamps' own unit."""

    period: float
    longest_step: float  # rounding and jitter explain a step up to this; a longer one is a gap
    uncertainty: float  # of the period, relative

    def gaps(self, steps: Stamps) -> dict[int, int]:
        """The samples missing within each step that is a gap, by its position."""
        rows = np.flatnonzero(steps > self.longest_step)
        missing = np.maximum(1, np.rint(steps[rows] / self.period) - 1).astype(np.int64)
        return dict(zip(rows.tolist(), missing.tolist(), strict=True))

    def rate_hz(self, seconds_per_unit: float) -> float:
        """The shortest decimal that the stamps allow: 100, not 99.99999998."""
        exact = 1 / (self.period * seconds_per_unit)
        rounded = (round(exact, digits) for digits in range(7))
        return next((r for r in rounded if abs(r - exact) <= exact * self.uncertainty), exact)

    def seconds_per_unit(self, path: Path, given_hz: float | None, first: float) -> float | None:
        """For stamps with no stated unit. None: they only count samples."""
        # Phones write Unix time in these, and its size tells which. Only time since a boot could be as large,
        # and in the next finer unit, so the step must also give a likely rate.
        for seconds in () if given_hz else (1e-3, 1e-6, 1e-9):
            if UNIX_TIMES_S[0] < first * seconds < UNIX_TIMES_S[1] and 1e-3 <= self.period * seconds <= 0.1:
                return seconds
        if given_hz:
            for seconds in (1, 1e-3, 1e-6, 1e-9):
                if math.isclose(self.period * seconds * given_hz, 1, rel_tol=0.5):
                    return None if self.period == 1 else seconds
        if self.period <= _SLOWEST_STEP_TAKEN_AS_SECONDS:
            return 1
        if self.period == 1:
            return None
        raise InputError(
            f"{path}: the time column steps by {self.period:.6g} and has no unit; "
            "add one to its header, as in 'time [ms]', or give the matching ",
            RATE,
        )


class Drift:
    """The rate, minute by minute, where later stamps depart from what the first ones implied."""

    def __init__(self, rate_hz: float) -> None:
        self._stated_hz = self._rate_hz = rate_hz

    def rates(self, stamps_s: Stamps | None, count: int) -> list[tuple[int, int, float]]:
        """Start, stop and rate of each part of a gap-free run."""
        if stamps_s is None:
            return [(0, count, self._rate_hz)]
        parts: list[tuple[int, int, float]] = []
        edges = np.linspace(0, count, max(1, round(count / self._stated_hz / clock.SPAN_S)) + 1).astype(int)
        for start, stop in pairwise(edges.tolist()):
            found = clock.measure(np.arange(stop - start, dtype=np.float64), stamps_s[start:stop])
            if found and found.span_s > _SHORTEST_RUN_S and not found.allows(self._rate_hz):
                self._rate_hz = found.settled(self._stated_hz)
            same = parts and parts[-1][2] == self._rate_hz
            parts.append((parts.pop()[0] if same else start, stop, self._rate_hz))
        return parts


def measure(stamps: Stamps) -> Timebase | None:
    """From a recording's first stamps; None if they are too few to tell."""
    steps = np.diff(stamps)
    forward = steps[steps > 0]
    if not forward.size:
        return None
    # Rounded stamps step unevenly (1, 1, 0 ms at 1500 Hz), so a gap is judged against the usual long step.
    middle = float(np.median(forward))
    usual = float(np.quantile(forward[forward < 10 * middle], 0.95, method="lower"))
    longest_step = usual + 0.5 * middle
    kept = (steps >= 0) & (steps <= longest_step)
    if (steps == 0).mean() > 0.5:  # stamps much coarser than the samples: count between their ticks
        ticks = np.flatnonzero(steps > 0)
        kept[: ticks[0] + 1] = kept[ticks[-1] + 1 :] = False
    span = float(steps[kept].sum())
    if span <= 0:
        return None
    period = span / int(kept.sum())
    runs = 1 + np.count_nonzero(steps > longest_step)
    scatter = min(float(np.ptp(steps[kept])), period)
    return Timebase(period, longest_step, min(5e-4, max(1e-8, scatter * math.sqrt(runs) / span)))
