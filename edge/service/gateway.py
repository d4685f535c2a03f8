"""The working loop: samples become verdicts, which are kept first and told afterwards."""

import dataclasses
import time

from kingpost.edge.causes import Cause
from kingpost.edge.durations import duration
from kingpost.edge.outputs import Outputs
from kingpost.edge.service.learner import Learner
from kingpost.edge.service.model import Model
from kingpost.edge.service.watcher import Watcher
from kingpost.edge.state import clock, status
from kingpost.edge.state.events import Event, Kind
from kingpost.edge.state.keeper import Keeper
from kingpost.edge.state.standing import Standing, standing
from kingpost.edge.state.status import Status
from kingpost.edge.verdict import Verdict
from kingpost.hw.errors import InputError
from kingpost.hw.samples import Block
from kingpost.hw.sources import Source

SILENCE_S = 3.0

_TEND_S = 0.5
_SAVE_S = 60.0  # of the clock or of samples, between commits
_MOST_SILENCES = 16  # reasons printed in one outage
_SETTLED_S, _SETTLED_VERDICTS = 30.0, 3  # a state is an event once it has lasted for either


class Gateway:
    def __init__(
        self,
        model: Model | None,
        source: Source,
        keeper: Keeper,
        outputs: Outputs,
        first: Status,
        strict: bool,
    ) -> None:
        """`strict`: a source that does not fit the model from the start is an error, and not a state."""
        self._model, self._source, self._keeper, self._outputs = model, source, keeper, outputs
        self._strict, self._status, self._shown = strict, first, first
        self._heard_s = self._judged_s = self._tended_s = self._shown_s = self._saved_s = time.monotonic()
        self._unsaved_s = 0.0
        self._silences_told: set[str] = set()
        self._logged_state = ""
        self._held = (0.0, 0)  # since when the state has held, and for how many verdicts
        monitored = keeper.first_standing(None).baseline_id
        self._baseline_id = model.baseline_id(monitored) if model else monitored
        self._standing = keeper.first_standing(self._baseline_id or None)
        self._booted_s = 0.0
        self._replayed = False  # then the samples' date is not known
        self._job = self._take_job()
        self._flagged = bool(self._job.flag)
        self._note(self._job.waiting())
        self._log("start", f"kingpost {first.release}")
        if self._standing.baseline_id != self._baseline_id:
            self._log("baseline", "monitoring against a new baseline")
        self._tend()

    def turn(self) -> None:
        for block in self._source.read():
            self._heard_s = time.monotonic()
            self._feed(block)
        now_s = time.monotonic()
        if now_s - self._heard_s > SILENCE_S:
            self._tell_silence(f"no data: {self._source.trouble}")
        elif not self._silences_told and now_s - self._judged_s > SILENCE_S + 2 * self._job.window_s:
            self._tell_silence("no data: samples arrive too slowly to fill a window")
        if now_s - self._tended_s >= _TEND_S:
            self._tend()

    def stop(self, reason: str) -> None:
        self._note(self._job.silence(Cause.STOPPED, reason))
        self._keeper.save()
        self._status = dataclasses.replace(self._status, running=False)
        self._show()

    def _feed(self, block: Block) -> None:
        self._replayed = block.replayed
        try:
            for verdict in self._job.feed(block):
                self._judged_s, self._silences_told = time.monotonic(), set()
                self._unsaved_s += verdict.end_s - verdict.start_s
                self._publish(verdict)
            self._strict = False
        except InputError as error:
            if self._strict:
                raise
            self._tell_silence(f"no data: {error}")

    def _take_job(self) -> Watcher | Learner:
        now = self._standing
        flag = now.flag.reason if now.flag and now.flagged else None
        if self._model and not now.relearning:
            self._keeper.archive.break_off()
            return Watcher(self._model, self._keeper, flag)
        self._keeper.attempt(lambda: self._keeper.archive.begin_baseline(now.generation, self._status.name))
        return Learner(self._keeper, flag)

    def _tell_silence(self, reason: str) -> None:
        """The status always has the latest reason, but a source that flaps must not flood the log."""
        if reason in self._silences_told or len(self._silences_told) >= _MOST_SILENCES:
            self._note(self._job.silence(Cause.NO_DATA, reason))
        else:
            self._silences_told.add(reason)
            self._publish(self._job.silence(Cause.NO_DATA, reason))

    def _publish(self, verdict: Verdict) -> None:
        if verdict.onset or (verdict.state == "damage" and not self._flagged):
            model = self._model.data if self._model else b""
            folder = self._keeper.attempt(lambda: self._keeper.archive.protect(model, again=self._flagged))
            self._log("damage", verdict.reason, folder)
            self._flagged = True
        self._note(verdict, counts=True)
        self._show()
        self._outputs.verdict(verdict if self._replayed else dataclasses.replace(verdict, time_s=time.time()))

    def _note(self, verdict: Verdict, counts: bool = False) -> None:
        since_s, verdicts = self._held if verdict.state == self._status.state else (time.monotonic(), 0)
        self._held = since_s or time.monotonic(), verdicts + counts
        self._status = dataclasses.replace(
            self._status,
            state=verdict.state,
            cause=verdict.cause,
            reason=verdict.reason,
            set_aside=verdict.set_aside,
            score=verdict.score,
            seeing=counts and (verdict.score is not None or verdict.state == "learning"),
            frequencies_hz=verdict.frequencies_hz,
            temperature_c=verdict.temperature_c,
            window_s=self._job.window_s,
        )
        self._log_settled_state()

    def _log_settled_state(self) -> None:
        now, (since_s, verdicts) = self._status, self._held
        settled = (
            verdicts >= _SETTLED_VERDICTS or time.monotonic() - since_s >= _SETTLED_S + self._job.window_s
        )
        if settled and now.state != self._logged_state:
            self._logged_state = now.state
            if now.state != "damage":
                self._log("state", f"{now.state}: {now.reason}", state=now.state)

    def _log(self, kind: Kind, reason: str, evidence: str | None = None, state: str | None = None) -> None:
        event = Event(kind, self._baseline_id, reason, evidence=evidence, state=state)
        if not self._keeper.log(event):
            self._outputs.event(event)  # and again, once it is stored

    def _tend(self) -> None:
        now_s = self._tended_s = time.monotonic()
        self._follow_clock()
        self._take_up_events()
        if (silence := self._standing.silence) and silence.lasts_s and not silence.running:
            self._standing = dataclasses.replace(self._standing, silence=None)
            self._log("silence", "the silence has run out")
        if self._keeper.unsaved_events or max(now_s - self._saved_s, self._unsaved_s) >= _SAVE_S:
            self._saved_s, self._unsaved_s = now_s, 0.0
            self._keeper.save()
        self._show()
        self._outputs.tick(self._keeper)

    def _follow_clock(self) -> None:
        now = clock.now()
        if abs(step_s := now.booted_s - self._booted_s) > clock.STEP_S:
            self._keeper.change("clock", lambda store: store.set_clock(now))
            self._keeper.archive.break_off()
            if self._booted_s:
                way = "forward" if step_s > 0 else "back"
                self._log("clock", f"the date was set {way} by {duration(abs(step_s))}")
            self._booted_s, self._shown_s = now.booted_s, -status.HEARTBEAT_S

    def _take_up_events(self) -> None:
        """The gateway's own, and those that commands have put in the store."""
        before = self._standing
        events = self._keeper.read(lambda store: list(store.events(after=before.event_id)))
        now = events and self._keeper.read(lambda store: standing(store, self._baseline_id))
        if not (events and now) or now.event_id != events[-1].id:
            return
        self._standing = now
        self._keeper.copy_standing(now)
        for event in events:
            self._outputs.event(event)
        if any(event.kind == "reset" for event in events):
            self._job.flag, self._flagged = None, False  # only the latch: the evidence stays
            self._note(self._job.silence(Cause.WAITING, "reset; waiting for the next window"))
        if _task(now) != _task(before) or (now.flagged and not self._flagged):
            self._change_job()

    def _change_job(self) -> None:
        self._job.silence(Cause.STOPPED, "")  # so that a learner writes what it holds
        self._keeper.save()  # and a new watcher recalls every window
        self._job = self._take_job()
        self._flagged, self._judged_s = bool(self._job.flag), time.monotonic()
        self._note(self._job.waiting())

    def _show(self) -> None:
        """At once if anything but the figures has changed, and otherwise as a heartbeat."""
        now, disk = self._standing, self._keeper.fault
        shown = dataclasses.replace(
            self._status,
            baseline_id=self._baseline_id,
            acknowledged=self._flagged and now.acknowledged,
            silenced=bool(now.silence and now.silence.running),
            testing=bool(now.test and now.test.running),
            faults=self._outputs.faults | ({"disk": disk} if disk else {}),
            event_id=now.event_id,
        )
        if shown.gist != self._shown.gist or time.monotonic() - self._shown_s >= status.HEARTBEAT_S:
            self._shown, self._shown_s = shown.stamped(), time.monotonic()
            self._keeper.write_status(self._shown)
            self._outputs.status(self._shown)


def _task(now: Standing) -> tuple[bool, int]:
    return now.relearning is not None, now.generation
