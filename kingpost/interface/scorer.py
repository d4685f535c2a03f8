"""A model at work: its alarm, with the evidence gathered so far."""

import copy
import logging
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

from kingpost.edge.durations import DAY_S
from kingpost.edge.model.bundle import TableManifest
from kingpost.edge.model.detector import Detector
from kingpost.edge.monitor import Monitor
from kingpost.edge.table_monitor import TableMonitor
from kingpost.edge.timeline import Moment
from kingpost.edge.verdict import Verdict
from kingpost.edge.workers import all_cores
from kingpost.hw.errors import InputError
from kingpost.interface import reading, results
from kingpost.interface.errors import naming_keywords, require
from kingpost.interface.reading import Inputs, ReadOptions

if TYPE_CHECKING:
    import pandas

log = logging.getLogger(__name__)


class Scorer:
    """Each call goes on from the one before, as a gateway does. `Model.scorer` makes one."""

    def __init__(self, judge: Detector | TableManifest, baseline_age_days: float, latch: bool) -> None:
        if not 0 <= baseline_age_days < math.inf:
            raise InputError(f"the baseline's age must be zero or more days, not {baseline_age_days}")
        self._judge, self._latch = judge, latch
        self._monitor = Monitor(judge) if isinstance(judge, Detector) else TableMonitor(judge)
        self._monitor.moment = Moment(baseline_age_days * DAY_S)

    def score(self, data: Inputs, **options: Unpack[ReadOptions]) -> "pandas.DataFrame":
        """As `Model.score`."""
        require("pandas")
        from kingpost.interface.frames import table_of

        return table_of([results.row_of(verdict) for verdict in self.verdicts(data, **options)])

    def verdicts(self, data: Inputs, **options: Unpack[ReadOptions]) -> Iterator[Verdict]:
        """As `Model.verdicts`."""
        with naming_keywords():
            if isinstance(monitor := self._monitor, Monitor):
                recordings = reading.recordings(data, options)
                paths, found = [r.path for r in recordings], monitor.score_all(recordings, all_cores())
            else:
                tables = reading.tables(data, options)
                paths, found = [table.path for table in tables], monitor.score_all(tables)
            if not paths:
                raise InputError("there is nothing to score")
            unscored = dict(enumerate(paths))
            for number, verdict in found:
                unscored.pop(number, None)
                if not self._latch:
                    monitor.latch.flag = None
                yield verdict
        if unscored:
            names = ", ".join(map(str, unscored.values()))
            cause = f"{names}: too short to score; one window is {monitor.alarm.spec.window_s:g} s"
            if len(unscored) == len(paths):
                raise InputError(cause)
            log.warning("%s", cause)  # a folder's last, unfinished file must not cost the rest

    def copy(self) -> "Scorer":
        """One that goes its own way from here, as to try a change that the structure did not have."""
        monitor = self._monitor
        model = self._judge.manifest if isinstance(self._judge, Detector) else self._judge
        fixed = (self._judge, model, model.alarm, monitor.alarm, monitor.state)
        return copy.deepcopy(self, {id(part): part for part in fixed})
