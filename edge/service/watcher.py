"""The gateway's job once it has a model: judge each window, and keep what it was judged on."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from kingpost.edge.alarm.drift import DAY_S
from kingpost.edge.alarm.frost import Floor
from kingpost.edge.alarm.spec import Evidence
from kingpost.edge.alarm.votes import Vote
from kingpost.edge.causes import Cause
from kingpost.edge.monitor import Monitor
from kingpost.edge.service.model import Model
from kingpost.edge.state import clock
from kingpost.edge.state.keeper import Keeper, row_of
from kingpost.edge.timeline import Moment
from kingpost.edge.verdict import Verdict
from kingpost.hw.errors import InputError
from kingpost.hw.samples import Block, numbered_channels

_ARRAYS = ("shifts", "excess", "doubts")  # of the evidence
_SEEMS_BRIEF_S, _UNTOLD_OUTAGE_S = 600.0, 10 * DAY_S


class Watcher:
    def __init__(self, model: Model, keeper: Keeper, flag: str | None) -> None:
        self._model_id, self._spec = model.detector.model_id, model.detector.manifest.alarm
        self._keeper, self._monitor = keeper, Monitor(model.detector)
        self.window_s = self._spec.window_s
        self._stream: tuple[int, bool] | None = None
        self._earlier_boot = False
        try:
            self._resume()
        except (ValueError, LookupError, TypeError):  # a damaged row costs the memory, never the monitoring
            self._monitor = Monitor(model.detector)
            keeper.forget()
        self._monitor.alarm.latched = flag

    @property
    def flag(self) -> str | None:
        return self._monitor.alarm.latched

    def waiting(self) -> Verdict:
        return self.silence(Cause.WAITING, "waiting for the first window")

    def silence(self, cause: Cause, reason: str) -> Verdict:
        return self._monitor.silence(cause, reason)

    def feed(self, block: Block) -> Iterator[Verdict]:
        """Raises InputError if the block does not fit the model."""
        self._follow(block)
        for verdict in self._monitor.feed(block):
            if verdict.samples:
                self._keep(verdict.samples)
            self._keeper.add(
                row_of(verdict, self._model_id, clock.now()),
                self._memory(verdict.evidence) if verdict.evidence else None,
            )
            yield verdict

    def _keep(self, window: Block) -> None:
        self._keeper.attempt(lambda: self._keeper.archive.add_window(window))

    def _memory(self, evidence: Evidence) -> dict[str, Any]:
        floor = self._monitor.alarm.history.floor
        return vars(evidence) | {
            **{name: getattr(evidence, name).tolist() for name in _ARRAYS},
            "vote": evidence.vote and vars(evidence.vote),
            "date_s": self._monitor.moment.date_s,
            "floor": vars(floor) | {"shifts": floor.shifts.tolist()},
            "boot_id": clock.now().boot_id,
        }

    def _resume(self) -> None:
        """Take up the evidence, so that a change across a restart is still seen as sudden."""
        for item in self._keeper.read(lambda store: store.recall(self._model_id)) or []:
            self._monitor.moment = Moment(item["age_s"], item["date_s"])
            self._earlier_boot = item.get("boot_id") not in (None, clock.now().boot_id)
            floor = item["floor"]  # the one thing that the alarm remembers for longer than its windows
            self._monitor.alarm.history.floor = Floor(
                np.array(floor["shifts"]), floor["thawed"], floor["risen_s"]
            )
            shifts, excess, doubts = (np.array(item[name]) for name in _ARRAYS)
            vote = Vote(**item["vote"]) if item.get("vote") else None
            shape_error = item.get("shape_error", np.nan)
            self._monitor.alarm.judge(
                Evidence(item["age_s"], shifts, excess, item["temperature_c"], doubts, shape_error, vote)
            )

    def _date(self, _: float) -> float:
        """With no clock chip and no network, a machine that was off for weeks wakes to the date it knew last.

        The weather of those weeks would then pass for a sudden change, so such an outage counts as long.
        """
        moment, self._earlier_boot, woke = self._monitor.moment, False, self._earlier_boot
        if woke and moment.date_s and not clock.date_is_set():
            seemed_s = clock.now().booted_s - moment.date_s
            # A clock chip's battery may be flat.
            if not clock.has_clock_chip() or seemed_s < _SEEMS_BRIEF_S + self.window_s:
                self._monitor.moment = Moment(moment.age_s + _UNTOLD_OUTAGE_S, moment.date_s)
        return time.time()

    def _follow(self, block: Block) -> None:
        stream = (block.accel_g.shape[1], block.replayed)
        # `score` would take a recording played twice for a hung logger.
        if block.restarted and block.replayed:
            self._keeper.archive.break_off()
        if stream == self._stream:
            return
        try:
            columns = self._monitor.columns("the source", numbered_channels(stream[0]), block.rate_hz)
        except InputError:
            self._stream = None
            raise
        self._monitor.begin(
            columns, (lambda _: None) if block.replayed else self._date, block.index / block.rate_hz
        )
        self._stream = stream
        if not block.replayed and self._spec.dates_s is None:
            # An undated baseline's age is unknown, but a live sensor is not straight after it.
            moment = self._monitor.moment
            self._monitor.moment = Moment(max(moment.age_s, DAY_S), moment.date_s)
