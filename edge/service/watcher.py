"""The gateway's job once it has a model: judge each window, and keep what it was judged on."""

import time
from collections.abc import Iterator

from kingpost.edge.causes import Cause
from kingpost.edge.durations import DAY_S
from kingpost.edge.monitor import Monitor, Remembered
from kingpost.edge.service import memory
from kingpost.edge.service.model import Model
from kingpost.edge.state import clock
from kingpost.edge.state.keeper import Keeper, row_of
from kingpost.edge.state.store import RECENT_WINDOWS
from kingpost.edge.timeline import Moment
from kingpost.edge.verdict import Verdict
from kingpost.hw.errors import InputError
from kingpost.hw.samples import Block, numbered_channels

_SEEMS_BRIEF_S, _UNTOLD_OUTAGE_S = 600.0, 30 * DAY_S


class Watcher:
    def __init__(self, model: Model, keeper: Keeper, flag: str | None) -> None:
        self._model_id, self._spec = model.detector.model_id, model.detector.manifest.alarm
        self._keeper, self._monitor = keeper, Monitor(model.detector)
        self.window_s = self._spec.window_s
        self._stream: tuple[int, bool] | None = None
        self._earlier_boot, self._serial, self._saved = True, 0, 0
        try:
            self._resume()
        except (ValueError, LookupError, TypeError):  # a damaged row costs the memory, never the monitoring
            self._monitor, self._serial, self._saved = Monitor(model.detector), 0, 0
            keeper.forget()
        self.flag = flag

    @property
    def flag(self) -> str | None:
        return self._monitor.latch.flag

    @flag.setter
    def flag(self, reason: str | None) -> None:
        self._monitor.latch.flag = reason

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
            entry = self._entry(verdict.remembered) if verdict.remembered else None
            self._keeper.add(row_of(verdict, self._model_id, clock.now()), entry)
            yield verdict

    def _keep(self, window: Block) -> None:
        self._keeper.attempt(lambda: self._keeper.archive.add_window(window))

    def _entry(self, window: Remembered) -> str:
        self._serial += 1
        if self._serial - self._saved >= RECENT_WINDOWS:  # the store keeps no more windows than that
            self._saved = self._serial
            text = memory.encode(memory.Checkpoint(self._model_id, self._serial, self._monitor.state))
            self._keeper.change("alarm", lambda store: store.keep_alarm(text))
        return memory.encode(
            memory.Entry(self._serial, window, self._monitor.moment.date_s, clock.now().boot_id)
        )

    def _resume(self) -> None:
        """So that a restart changes no verdict."""
        monitor = self._monitor
        stored = self._keeper.read(lambda store: (store.alarm(), store.recall(self._model_id)))
        text, rows = stored or (None, [])
        entries = [memory.entry_of(row, number) for number, row in enumerate(rows, 1)]
        saved = memory.checkpoint_of(text) if text and entries else None
        # After a rollback, the state can be older than the windows that the earlier release has kept since.
        if saved and saved.model_id == self._model_id and saved.serial <= entries[-1].serial:
            if saved.state.absorbed.shape != monitor.state.absorbed.shape:
                raise ValueError("the saved state is another alarm's")
            monitor.state, self._saved = saved.state, saved.serial
        for entry in entries:
            monitor.recall(entry.window, in_state=entry.serial <= self._saved)
            seen = entry.window.observation
            monitor.moment = Moment(seen.age_s if seen else monitor.moment.age_s, entry.date_s)
            self._serial = entry.serial
            self._earlier_boot = entry.boot_id not in (None, clock.now().boot_id)

    def _date(self, _: float) -> float:
        """With no clock chip and no network, a machine that was off for weeks wakes to the date it knew last.

        The weather of those weeks would then pass for a sudden change, so such an outage counts as long.
        """
        moment, self._earlier_boot, woke = self._monitor.moment, False, self._earlier_boot
        self._monitor.date_is_true = clock.date_is_set() or clock.has_clock_chip()
        if woke and not clock.date_is_set():
            # A clock chip's battery may be flat.
            seems_brief = (
                moment.date_s and clock.now().booted_s - moment.date_s < _SEEMS_BRIEF_S + self.window_s
            )
            if seems_brief or not clock.has_clock_chip():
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
