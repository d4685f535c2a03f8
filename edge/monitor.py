"""Blocks in, verdicts out. `score` and `run` are both this, fed from a file or from a port."""

import dataclasses
import functools
import statistics
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from kingpost.edge.alarm import wording
from kingpost.edge.alarm.constants import PERSISTENCE
from kingpost.edge.alarm.latch import Latch
from kingpost.edge.alarm.spec import Observation
from kingpost.edge.alarm.step import Alarm
from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.causes import Cause
from kingpost.edge.durations import duration
from kingpost.edge.model.classifier import HEALTHY, UNLIKE, Opinion
from kingpost.edge.model.detector import Assessment, Detector
from kingpost.edge.model.location import Hint, Locator
from kingpost.edge.observer import Observer
from kingpost.edge.sensors.faults import Fault
from kingpost.edge.sensors.shortfall import Shortfall
from kingpost.edge.timeline import Moment
from kingpost.edge.verdict import Classified, Verdict, rounded
from kingpost.edge.windows import Gap, Window, Windower
from kingpost.edge.workers import spread
from kingpost.hw.recordings import Recording
from kingpost.hw.samples import Block

Dater = Callable[[float], float | None]  # seconds into a stream give Unix time, if it is known


@dataclass(frozen=True, eq=False)
class Remembered:
    """All that one window leaves in the monitor."""

    observation: Observation | None  # None: it was kept from the alarm
    shifts: Floats
    beside_tone: Mask
    miswired: Mask
    hint: Hint | None
    label: str | None


class Monitor:
    """Evidence carries over from one stream to the next; windows do not."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self._manifest = detector, detector.manifest
        self.window_s = self._manifest.features.window_s
        self.alarm, self.latch = Alarm(self._manifest.alarm), Latch(self._manifest.alarm)
        self.state = self.alarm.start()
        self.moment = Moment()
        self.date_is_true = True  # or else the hour and the weekday are not used
        self._observer = Observer(len(self._manifest.modes), len(self._manifest.channels.used))
        self._locator = Locator(self._manifest.channels)
        self._shortfall = Shortfall()
        self._labels: deque[str | None] = deque(maxlen=PERSISTENCE)
        self.begin([], _dater(None))

    def recall(self, window: Remembered, in_state: bool) -> None:
        """Go through a window from before a restart. `in_state`: the alarm's state holds it already."""
        self._observer.tones.after(window.beside_tone)
        self._observer.miswirings.after(window.miswired)
        self._shortfall.explains(window.shifts, 0)
        self._locator.add(window.hint)
        self._labels.append(window.label)
        if window.observation and not in_state:
            self.state, _ = self.alarm.step(self.state, window.observation)

    def columns(self, origin: object, names: tuple[str, ...], rate_hz: float) -> list[int]:
        return self._manifest.channels.columns(origin, names, rate_hz, "the model")

    def begin(self, columns: list[int], dater: Dater, start_s: float = 0.0) -> None:
        self._windower = self._new_windower(columns)
        self._dater = dater
        self._judged_s = start_s
        self._gap_told_s = -np.inf

    def feed(self, block: Block) -> Iterator[Verdict]:
        for item in self._windower.feed(block):
            yield from self._verdicts(item, self._assess(item))

    def score_all(self, recordings: list[Recording], cores: int = 1) -> Iterator[tuple[int, Verdict]]:
        """Each verdict with its recording's number. They are the same on any number of cores."""
        # A mismatch is told before any verdict.
        columns = [self.columns(item.path, item.channels, item.rate_hz) for item in recordings]
        items = (
            ((number, item), item)
            for number, recording in enumerate(recordings)
            for item in self._new_windower(columns[number]).cut(recording.blocks())
        )
        current = None
        for (number, item), seen in spread(self._assess, items, cores):
            if number != current:
                current = number
                self.begin(columns[number], _dater(recordings[number].started_s))
            for verdict in self._verdicts(item, seen):
                file, time_s = str(recordings[number].path), self._dater(verdict.end_s)
                yield number, dataclasses.replace(verdict, file=file, time_s=time_s)

    def silence(self, cause: Cause, reason: str) -> Verdict:
        return self._blind(self._windower.received_s, self._windower.received_s, cause, reason)

    def _new_windower(self, columns: list[int]) -> Windower:
        return Windower(self._manifest.features.window, self._manifest.features.rate_hz, columns)

    def _assess(self, item: Window | Gap) -> Assessment | None:
        if isinstance(item, Gap) or item.rate_fault:
            return None
        return self._detector.assess(item.accel_g, item.temperature_c, item.sensed)

    def _verdicts(self, item: Window | Gap, seen: Assessment | None) -> Iterator[Verdict]:
        if isinstance(item, Window):
            yield self._judge(item, seen)
        elif item.end_s - self._gap_told_s >= self.window_s:
            self._gap_told_s = item.end_s  # a bad cable must not flood the log
            yield self._blind(item.start_s, item.end_s, Cause.GAP, f"gap: {item.cause}")

    def _judge(self, window: Window, seen: Assessment | None) -> Verdict:
        start_s, end_s = window.start_s, window.end_s
        if seen is None:
            return self._blind(start_s, end_s, Cause.SAMPLE_RATE, f"sensor fault: {window.rate_fault}")
        if seen.score is None:
            reason = f"sensor fault: {wording.join(*map(str, seen.faults))}"
            return self._blind(start_s, end_s, Cause.SENSOR_FAULT, reason, seen.faults, window.source)
        date_s = self._dater(end_s)
        self.moment = self.moment.after(end_s - self._judged_s, date_s, self._manifest.alarm.dates_s)
        self._judged_s, self._gap_told_s = end_s, -np.inf
        observed = self._observer.observe(
            seen, self.moment.age_s, date_s if self.date_is_true else None, window.temperature_c
        )
        observation, label = observed.observation, seen.opinion.label if seen.opinion else None
        remembered = Remembered(observation, seen.shifts, seen.beside_tone, seen.miswired, seen.hint, label)
        self._locator.add(seen.hint)
        self._labels.append(label)
        state, decision = self.alarm.step(self.state, observation)
        if (
            self._shortfall.explains(seen.shifts, window.shortfall)
            and decision.change
            and not self.state.episode
        ):
            verdict = self._blind(start_s, end_s, Cause.SKIPPED_SAMPLES, wording.skipping(window.shortfall))
            return dataclasses.replace(verdict, remembered=dataclasses.replace(remembered, observation=None))
        self.state, locate = state, functools.cache(self._locator.place)
        remarks = [
            *map(str, seen.faults),
            wording.not_followed(self._manifest.alarm, state, observed.drowned),
            f"after a gap of {duration(window.lost_s)}" if window.lost_s else None,
        ]
        notes = wording.Notes(
            remarks, observed.excess, self._likeness(decision.classified), lambda: locate().words()
        )
        judgement = self.latch.judge(state, observation, decision, notes)
        frequencies_hz = self._manifest.alarm.labels.frequencies_hz * np.exp(observation.shifts / 100)
        place = None if judgement.state == "normal" else locate()
        return Verdict(
            round(start_s, 6),
            round(end_s, 6),
            round(seen.score, 4),
            judgement.state,
            judgement.cause,
            judgement.reason,
            list(map(rounded, frequencies_hz.tolist())),
            window.temperature_c,
            judgement.alarming,
            judgement.onset,
            location=(place.ranking or None) if place else None,
            suspect=place.suspect if place else None,
            faults=(*seen.faults, *judgement.faults),
            rms_g=rounded(seen.rms_g),
            peak_g=rounded(seen.peak_g),
            classified=self._classified(seen.opinion),
            remembered=remembered,
            features=seen.features,
            samples=window.source,
            columns=window.columns,
        )

    def _blind(
        self,
        start_s: float,
        end_s: float,
        cause: Cause,
        reason: str,
        faults: tuple[Fault, ...] = (),
        samples: Block | None = None,
    ) -> Verdict:
        judgement = self.latch.blind(self.state, cause, reason)
        unseen: list[float | None] = [None] * len(self._manifest.modes)
        return Verdict(
            round(start_s, 6),
            round(end_s, 6),
            None,
            judgement.state,
            cause,
            judgement.reason,
            unseen,
            alarming=judgement.alarming,
            faults=faults,
            classified=self._classified(None),
            samples=samples,
        )

    def _likeness(self, believed: bool) -> str | None:
        """The classifier's usual answer of late. A damaged state counts only if its odds are `believed`."""
        spec = self._manifest.classifier
        label = statistics.mode(self._labels)
        if not spec or label in (None, spec.labels[HEALTHY]) or 2 * self._labels.count(label) < PERSISTENCE:
            return None
        return UNLIKE if label == UNLIKE else f"like the state '{label}'" if believed else None

    def _classified(self, opinion: Opinion | None) -> Classified | None:
        if opinion:
            salient = [self._manifest.channels.used[c] for c in opinion.salient]
            return Classified(opinion.label, round(opinion.damage_index, 4), salient or None)
        return Classified() if self._manifest.classifier else None


def _dater(started_s: float | None) -> Dater:
    return lambda into_s: None if started_s is None else started_s + into_s
