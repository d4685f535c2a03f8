"""The alarm: each window's evidence in, a state and its reason out."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from kingpost.edge.alarm import checks, wording
from kingpost.edge.alarm.drift import YEAR_S
from kingpost.edge.alarm.history import History, Stretch
from kingpost.edge.alarm.spec import AlarmSpec, Evidence
from kingpost.edge.alarm.votes import UNLIKE
from kingpost.edge.arrays import Floats
from kingpost.edge.causes import Cause
from kingpost.edge.sensors.faults import Fault, stuck_thermometer

State = Literal["normal", "watch", "damage", "unknown"]

# Medians over this many windows. A gross change tips the shortest after five; a subtle one needs the longest.
HORIZONS = (9, 15, 27, 81, 243)
_STEP_HORIZONS = (9, 27, 81)
_VOTE_HORIZONS = HORIZONS[:3]
_WORTH_WATCHING = 3.0
_GLANCE = 3  # windows that can raise `watch`, and no more
_TESTS = 2 * len(HORIZONS) + len(_STEP_HORIZONS)
_RELEASE = 2.0  # an episode ends only this far below the threshold, so one change is one event


@dataclass(frozen=True)
class Judgement:
    state: State
    cause: Cause
    reason: str
    alarming: bool = False  # the evidence is there now, whatever is latched
    onset: bool = False  # this window began an episode
    faults: tuple[Fault, ...] = ()  # of the thermometer; the reason has them already


_Change = tuple[Cause, str]  # with its words


@dataclass(frozen=True, eq=False)
class _Step:
    before: Floats
    change: Floats
    reason: str


@functools.lru_cache(maxsize=256)
def _threshold(false_alarms_per_year: float, looks_per_year: int) -> float:
    return -NormalDist().inv_cdf(min(1e-3, false_alarms_per_year / (_TESTS * looks_per_year)))


def threshold(spec: AlarmSpec, windows: int, spacing_s: float) -> float:
    """The budget, shared among the tests and their independent looks in a year.

    Overlapping medians are far from independent: each horizon gets about two looks in its own length.
    """
    looks = 2 * YEAR_S / (windows * max(spacing_s, spec.window_s))
    return _threshold(spec.false_alarms_per_year, 2 ** max(0, math.ceil(math.log2(looks))))


class Alarm:
    def __init__(self, spec: AlarmSpec) -> None:
        self.spec = spec
        self.history = History(spec.weather)
        self._step: _Step | None = None
        self._alarming = False
        self._limits: dict[int, float] = {}  # by the windows in a stretch
        self.latched: str | None = None  # the reason for `damage`; only a new Alarm is without it again

    def blind(self, cause: Cause, reason: str) -> Judgement:
        """There is no usable window. Evidence is kept, neither growing nor fading."""
        if self.latched:
            return Judgement("damage", cause, f"{self.latched}; now blind: {reason}", self._alarming)
        return Judgement("unknown", cause, reason)

    def judge(self, evidence: Evidence, place: Callable[[], str | None] = lambda: None) -> Judgement:
        """`place` words where the change lies; it is asked only for a flag."""
        spec, history = self.spec, self.history
        history.add(evidence)
        stretches = [history.stretch(windows) for windows in HORIZONS if windows <= len(history)]
        glance = history.stretch(min(_GLANCE, len(history)))
        spacing_s = history.spacing_s
        self._limits = {now.windows: threshold(spec, now.windows, spacing_s) for now in (*stretches, glance)}
        departures = [(now, checks.departure(spec, history, now)) for now in (*stretches, glance)]
        departed = [(now, found) for now, found in departures if found.z > self._limit(now, self._alarming)]
        # Frost widens what counts as usual so far that a drop can hide inside it.
        in_doubt = (
            bool(departed) or history.frost or spec.weather.frozen or history.scatter.directions.size > 0
        )
        change = self._gross_or_lasting(evidence, stretches, [now for now, _ in departed])
        if not change and (sudden := self._sudden(stretches, in_doubt)):
            change = Cause.FREQUENCY_SHIFT, sudden
        like, believed = self._like_known_damage(stretches, glance)
        alarming = bool(change) or believed
        onset, self._alarming = alarming and not self._alarming, alarming
        conditions = wording.conditions(spec, history.temperature_c, evidence.temperature_c)
        stuck_c = evidence.temperature_c if history.temperature_c is None else None
        judgement = functools.partial(
            Judgement, faults=() if stuck_c is None else (stuck_thermometer(stuck_c),)
        )
        if alarming:
            cause, words = change or (Cause.CLASSIFIER, None)
            self.latched = wording.join(like, words, place(), conditions)
            return judgement("damage", cause, self.latched, True, onset)
        if self.latched:
            return judgement("damage", Cause.LATCHED, f"latched: {self.latched}")
        if departed:
            now, found = departed[0]
            advice = wording.ASK_FOR_BASELINE if now is not glance and spec.provisional else wording.WAITING
            change = Cause.FREQUENCY_SHIFT, wording.join(wording.modes(spec, found.moved, now.shifts), advice)
        change = change or self._changed_otherwise(evidence, stretches, glance)
        if change or like:
            cause, words = change or (Cause.CLASSIFIER, None)
            return judgement("watch", cause, wording.join(like, words, place(), conditions))
        usual = wording.join("like the baseline", conditions, wording.provisional(spec))
        return judgement("normal", Cause.LIKE_BASELINE, usual)

    def _changed_otherwise(
        self, evidence: Evidence, stretches: list[Stretch], glance: Stretch
    ) -> _Change | None:
        """What is worth watching, though no mode has moved."""
        spec = self.spec
        if evidence.shifts.size and self.history.modes_missing().all():
            return Cause.MODES_LOST, wording.MODES_LOST
        for now in (*stretches, glance):
            for wander, excess in ((spec.broad, now.broad), (spec.worst, now.worst)):
                if checks.network_departure(spec, wander, excess, now.windows) > self._limit(now, False):
                    return Cause.VIBRATION_PATTERN, wording.pattern(
                        spec, evidence.excess, excess - wander.centre, wander is spec.broad
                    )
        for now in stretches:
            usual = spec.shapes
            if usual and checks.beyond_wander(usual, now.shape_error, now.windows) > self._limit(now, False):
                return Cause.MODE_SHAPES, wording.shapes(now.shape_error - usual.centre)
        return None

    def _like_known_damage(self, stretches: list[Stretch], glance: Stretch) -> tuple[str | None, bool]:
        """What a classifier makes of the latest windows, and whether that alone is enough for `damage`."""
        states, history, like = self.spec.states, self.history, None
        if states is None:
            return None, False
        for now in (*stretches[: len(_VOTE_HORIZONS)], glance):
            z = checks.beyond_wander(states.healthy, now.margin, now.windows)
            state = None if now is glance else history.votes.damage(now.windows)
            if (
                state
                and states.vouches(state, now.margin, history.temperature_c)
                and z > self._limit(now, self._alarming)
            ):
                return wording.like(states.labels[state]), True
            if z > _WORTH_WATCHING and (state := history.votes.not_healthy(now.windows)):
                like = like or (wording.UNLIKE if state == UNLIKE else wording.nearest(states.labels[state]))
        return like or (wording.UNLIKE if history.votes.unlike(_VOTE_HORIZONS[0]) else None), False

    def _limit(self, now: Stretch, holding: bool) -> float:
        return self._limits[now.windows] - _RELEASE * holding

    def _gross_or_lasting(
        self, evidence: Evidence, stretches: list[Stretch], departed: list[Stretch]
    ) -> _Change | None:
        spec, history = self.spec, self.history
        for now in stretches:
            if now in departed:
                found = checks.beyond_weather(spec, history, now)
                if found.z > self._limit(now, self._alarming):
                    return Cause.FREQUENCY_SHIFT, wording.modes(spec, found.moved, now.shifts)
        for now in stretches:
            if checks.network_beyond_weather(spec, history, now) > self._limit(now, self._alarming):
                return Cause.VIBRATION_PATTERN, wording.pattern(
                    spec, evidence.excess, now.broad - spec.broad.centre, True
                )
        return None

    def _sudden(self, stretches: list[Stretch], in_doubt: bool) -> str | None:
        """A drop too quick for weather. Its episode lasts until half of the drop has come back."""
        if self._step is not None:
            remaining = stretches[0].shifts - self._step.before
            seen = np.isfinite(remaining)
            change = self._step.change[seen]
            if remaining[seen] @ change >= change @ change / 2:
                return self._step.reason
            self._step = None
        for now in stretches:
            if in_doubt and now.windows in _STEP_HORIZONS and len(self.history) >= 2 * now.windows:
                before = self.history.before(now)
                found = checks.sudden_drop(self.spec, self.history, before, now)
                if found.z > self._limit(now, False):
                    drop = np.minimum(np.nan_to_num(found.moved), 0)
                    within = wording.duration(now.age_s - before.age_s)
                    reason = f"{wording.modes(self.spec, drop, now.shifts)} within {within}"
                    self._step = _Step(before.shifts, drop, reason)
                    return reason
        return None
