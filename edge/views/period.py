"""A stretch of verdicts, from a store or from scoring, reduced to what a page can show."""

from array import array
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kingpost.edge.alarm.constants import PERSISTENCE
from kingpost.edge.arrays import Floats, Indices
from kingpost.edge.causes import Cause
from kingpost.edge.model.bundle import AnyManifest
from kingpost.edge.state.status import STATES
from kingpost.edge.state.store import Row
from kingpost.edge.verdict import FEATURES

LATEST = PERSISTENCE  # windows that stand for "now"
BINS = 300


@dataclass(frozen=True, eq=False)
class Period:
    dated: bool
    span_s: tuple[float, float]
    time_s: Floats  # of each window's end, in order
    lasted_s: Floats  # the time that each stands for
    windows: int  # those thinned away too
    state: Indices  # in `STATES`
    score: Floats
    temperature_c: Floats
    frequencies_hz: Floats  # windows x modes
    features: Floats | None  # channels x `FEATURES`, of the latest usable windows
    last: Row | None
    flagged: Row | None  # where the latest flag began
    suspect: str | None  # a channel that stands out

    def share(self, *states: str) -> float:
        """Of the whole span."""
        chosen = np.isin(self.state, [STATES.index(state) for state in states])
        return float(self.lasted_s[chosen].sum() / (self.span_s[1] - self.span_s[0]))

    @property
    def edges_s(self) -> Floats:
        return np.linspace(*self.span_s, BINS + 1)

    def shares(self, state: str) -> Floats:
        """Of each bin."""
        lasted_s = self.lasted_s * (self.state == STATES.index(state))
        times_s = np.column_stack([self.time_s - self.lasted_s, self.time_s]).ravel()
        so_far_s = np.column_stack([np.cumsum(lasted_s) - lasted_s, np.cumsum(lasted_s)]).ravel()
        return np.diff(np.interp(self.edges_s, times_s, so_far_s)) / np.diff(self.edges_s)

    def binned(self, values: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Times, medians, lows and highs; NaN where a line through them should break."""
        groups = np.flatnonzero(np.diff(np.searchsorted(self.edges_s, self.time_s))) + 1
        points: list[tuple[float, float, float, float]] = []
        for start, stop in zip([0, *groups], [*groups, len(values)], strict=True):
            if (
                start
                and self.time_s[start] - self.time_s[start - 1]
                > self.lasted_s[start] + 2 * np.diff(self.edges_s)[0]
            ):
                points.append((self.time_s[start], np.nan, np.nan, np.nan))
            seen = np.sort(values[start:stop][np.isfinite(values[start:stop])])
            seen = seen if seen.size else np.array([np.nan])
            points.append((self.time_s[(start + stop) // 2], seen[len(seen) // 2], seen[0], seen[-1]))
        times_s, medians, lows, highs = np.array(points).T
        return times_s, medians, lows, highs


def period(
    rows: Iterable[Row],
    manifest: AnyManifest,
    model_id: str,
    dated: bool,
    span_s: tuple[float, float] | None = None,
) -> Period:
    """Frequencies and features count only from this model's rows; another's would mean something else."""
    labels, window_s = manifest.alarm.labels, manifest.alarm.window_s
    numbers, frequencies = array("d"), bytearray()
    unseen = np.full(len(labels.frequencies_hz), np.nan, "<f4").tobytes()
    latest: deque[bytes] = deque(maxlen=LATEST)
    last = flagged = suspect = None
    for row in rows:
        ours = row.model_id == model_id
        state = STATES.index(row.state if row.state in STATES else "unknown")
        score, celsius = (np.nan if value is None else value for value in (row.score, row.temperature_c))
        numbers.extend((row.stamp.time_s, state, score, celsius, row.stands_for))
        frequencies += row.frequencies_hz if ours and len(row.frequencies_hz) == len(unseen) else unseen
        if ours and row.features:
            latest.append(row.features)
        if row.state == "damage" and (last is None or last.state != "damage"):
            flagged = row
        if ours and row.score is not None and row.cause != Cause.LATCHED:
            suspect = row.suspect
        last = row
    table = np.reshape(numbers, (-1, 5))
    order = np.argsort(table[:, 0], kind="stable")
    time_s, states, scores, temperatures_c, counts = table[order].T
    steps_s = np.diff(time_s)
    usual_s = float(np.median(steps_s / counts[1:])) if steps_s.size else window_s
    unbroken = steps_s <= (counts[1:] + 0.5) * max(usual_s, window_s)
    lasted_s = np.r_[min(usual_s, window_s), np.where(unbroken, steps_s, counts[1:] * window_s)]
    start_s, end_s = span_s or (-np.inf, np.inf)
    start_s = start_s if np.isfinite(start_s) else time_s[0] - lasted_s[0] if last else 0
    end_s = end_s if np.isfinite(end_s) else time_s[-1] if last else 0
    return Period(
        dated,
        (start_s, max(end_s, start_s + 1)),
        time_s,
        lasted_s[: len(time_s)],
        int(counts.sum()),
        states.astype(int),
        scores,
        temperatures_c,
        np.frombuffer(frequencies, "<f4").reshape(len(order), len(labels.frequencies_hz))[order],
        _typical(latest, len(labels.channels)),
        last,
        flagged,
        suspect,
    )


def _typical(packed: deque[bytes], channels: int) -> Floats | None:
    if not packed:
        return None
    values = np.frombuffer(b"".join(packed), "<f4").reshape(-1, channels, len(FEATURES))
    return np.ma.median(np.ma.masked_invalid(values), axis=0).filled(np.nan)  # type: ignore[no-untyped-call]
