"""How a person answers a flag or instructs a gateway, from another process. Each answer is an event."""

import dataclasses
import time
from pathlib import Path

from kingpost.edge.causes import Cause
from kingpost.edge.state import status, visit
from kingpost.edge.state.events import Event, Kind
from kingpost.edge.state.standing import standing
from kingpost.edge.state.status import Status
from kingpost.hw.errors import InputError

_TAKEN_UP_S = 5.0


def answer(folder: Path, kind: Kind, name: str, reason: str, lasts_s: float | None = None) -> Status | None:
    """The gateway's status once it has acted on the event; None if it does not."""
    with visit.opened(folder) as store:
        with store.writing():
            before = standing(store)
            if kind in ("ack", "reset") and not before.flagged:
                raise InputError(f"{folder}: there is no damage flag")
            if kind == "resume" and not before.relearning:
                raise InputError(f"{folder}: no model has been set aside for a new baseline")
            store.log(Event(kind, before.baseline_id, reason, name, lasts_s))
        deadline = time.monotonic() + _TAKEN_UP_S
        while (now := status.read(folder)) and now.fresh().running and time.monotonic() < deadline:
            if now.event_id > before.event_id:
                return now
            time.sleep(0.05)
        if now and now.state == "damage" and kind in ("reset", "relearn"):
            cleared = dataclasses.replace(
                now, state="unknown", cause=Cause.STOPPED, reason=kind, score=None, seeing=False
            )
            status.write(folder, cleared)
    return None


def sound_test(folder: Path, name: str, reason: str | None, seconds: float) -> Status:
    """The status of the gateway once its outputs are sounding."""
    if not visit.current_status(folder).running:
        raise InputError(f"{folder}: the gateway is not running, so nothing would sound")
    now = answer(folder, "test", name, f"TEST ALARM: {reason or 'no damage is meant'}", seconds)
    if not (now and now.testing):
        raise InputError(f"{folder}: the gateway did not take up the test")
    return now
