"""Rows of a table of frequencies in, verdicts out, through the gateway's own alarm."""

import math
from collections.abc import Iterator

import numpy as np

from kingpost.edge.alarm import wording
from kingpost.edge.alarm.latch import Latch
from kingpost.edge.alarm.spec import Observation
from kingpost.edge.alarm.step import Alarm
from kingpost.edge.arrays import Floats
from kingpost.edge.causes import Cause
from kingpost.edge.model.bundle import TableManifest
from kingpost.edge.timeline import Moment
from kingpost.edge.verdict import Verdict, rounded
from kingpost.hw.recordings.frequencies import Frequencies


class TableMonitor:
    """Evidence carries over from one table to the next."""

    def __init__(self, manifest: TableManifest) -> None:
        self._manifest = manifest
        self.alarm, self.latch = Alarm(manifest.alarm), Latch(manifest.alarm)
        self.state = self.alarm.start()
        self.moment = Moment()

    def score_all(self, tables: list[Frequencies]) -> Iterator[tuple[int, Verdict]]:
        """A verdict for each row, with its table's number."""
        # A mismatch is told before any verdict.
        matched = [table.of_modes(self._manifest.alarm.labels.columns, "the model") for table in tables]
        for number, table in enumerate(matched):
            file, first_s = str(table.path), table.started_s
            rows = zip(table.time_s.tolist(), table.frequencies_hz, table.temperature_c.tolist(), strict=True)
            for time_s, frequencies_hz, celsius in rows:
                yield number, self._judge(file, time_s - first_s, time_s, frequencies_hz, rounded(celsius))

    def _judge(
        self, file: str, into_s: float, time_s: float, frequencies_hz: Floats, temperature_c: float | None
    ) -> Verdict:
        manifest, spec = self._manifest, self._manifest.alarm
        shifts = 100 * np.log(frequencies_hz / spec.labels.frequencies_hz)
        distance, score = manifest.distance(shifts, temperature_c), None
        if math.isnan(distance):
            judgement = self.latch.blind(self.state, Cause.EMPTY_ROW, "this row holds no frequency")
        else:
            score = round(manifest.usual.deviate(distance), 4)
            self.moment = self.moment.after(0, time_s, spec.dates_s)
            seen = Observation(self.moment.age_s, shifts, temperature_c, time_s, score=score)
            self.state, decision = self.alarm.step(self.state, seen)
            notes = wording.Notes([wording.not_followed(spec, self.state, np.zeros(spec.modes, bool))])
            judgement = self.latch.judge(self.state, seen, decision, notes)
        return Verdict(
            round(into_s, 3),
            round(into_s, 3),
            score,
            judgement.state,
            judgement.cause,
            judgement.reason,
            list(map(rounded, frequencies_hz.tolist())),
            temperature_c,
            judgement.alarming,
            judgement.onset,
            faults=judgement.faults,
            time_s=time_s,
            file=file,
        )
