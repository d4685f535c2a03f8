"""Blocks in, verdicts out. `score` and `run` are both this, fed from a file or from a port."""

import dataclasses
import functools
from collections.abc import Callable, Iterator

import numpy as np

from kingpost.edge.alarm import wording
from kingpost.edge.alarm.machine import Alarm
from kingpost.edge.alarm.spec import Evidence
from kingpost.edge.causes import Cause
from kingpost.edge.model.classifier import Opinion
from kingpost.edge.model.detector import Assessment, Detector
from kingpost.edge.model.location import Locator
from kingpost.edge.model.tones import Sightings
from kingpost.edge.sensors.faults import Fault
from kingpost.edge.sensors.shortfall import Shortfall
from kingpost.edge.timeline import Moment
from kingpost.edge.verdict import Classified, Verdict, rounded
from kingpost.edge.windows import Gap, Window, Windower
from kingpost.edge.workers import spread
from kingpost.hw.recordings import Recording
from kingpost.hw.samples import Block

Dater = Callable[[float], float | None]  # seconds into a stream give Unix time, if it is known


class Monitor:
    """Evidence carries over from one stream to the next; windows do not."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self._manifest = detector, detector.manifest
        self.window_s = self._manifest.features.window_s
        self.alarm = Alarm(self._manifest.alarm)
        self.moment = Moment()
        self._tones = Sightings(len(self._manifest.modes))
        self._miswirings = Sightings(len(self._manifest.channels.used))
        self._locator = Locator(self._manifest.channels)
        self._shortfall, self._skipping = Shortfall(), False
        self.begin([], _dater(None))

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
        explained = self._shortfall.explains(seen.shifts, window.shortfall) and not self.alarm.latched
        self._skipping &= explained
        if self._skipping:
            return self._blind(start_s, end_s, Cause.SKIPPED_SAMPLES, wording.skipping(window.shortfall))
        date_s = self._dater(end_s)
        self.moment = self.moment.after(end_s - self._judged_s, date_s, self._manifest.alarm.dates_s)
        self._judged_s, self._gap_told_s = end_s, -np.inf
        drowned = self._tones.after(seen.beside_tone)
        shifts = np.where(drowned, np.nan, seen.shifts)
        # Cables do not swap back between windows, though unusual traffic can hide that they are swapped.
        suspect = self._miswirings.after(seen.miswired) & ~seen.miswired
        evidence = Evidence(
            self.moment.age_s,
            shifts,
            np.where(suspect, np.nan, seen.excess),
            window.temperature_c,
            seen.doubts,
            seen.shape_error,
            seen.opinion.vote if seen.opinion and not suspect.any() else None,
        )
        self._locator.add(seen.hint)
        locate = functools.cache(self._locator.place)
        judgement = self.alarm.judge(evidence, lambda: locate().words())
        if judgement.state == "damage" and explained:  # the evidence is spoilt, so it is not kept either
            self._skipping, floor, self.alarm = True, self.alarm.history.floor, Alarm(self._manifest.alarm)
            self.alarm.history.floor = floor
            return self._blind(start_s, end_s, Cause.SKIPPED_SAMPLES, wording.skipping(window.shortfall))
        unfollowed = wording.not_followed(drowned, self.alarm.history.modes_missing())
        gap = f"after a gap of {wording.duration(window.lost_s)}" if window.lost_s else None
        frequencies_hz = self._manifest.alarm.labels.frequencies_hz * np.exp(shifts / 100)
        place = None if judgement.state == "normal" else locate()
        return Verdict(
            round(start_s, 6),
            round(end_s, 6),
            round(seen.score, 4),
            judgement.state,
            judgement.cause,
            wording.join(judgement.reason, *map(str, seen.faults), unfollowed, gap),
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
            evidence=evidence,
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
        judgement = self.alarm.blind(cause, reason)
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

    def _classified(self, opinion: Opinion | None) -> Classified | None:
        if opinion:
            salient = [self._manifest.channels.used[c] for c in opinion.salient]
            return Classified(opinion.label, round(opinion.damage_index, 4), salient or None)
        return Classified() if self._manifest.classifier else None


def _dater(started_s: float | None) -> Dater:
    return lambda into_s: None if started_s is None else started_s + into_s
