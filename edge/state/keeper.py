"""All that a gateway writes. No fault of the disk or the store ever stops the monitoring."""

import contextlib
import dataclasses
import json
import shutil
import sqlite3
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from kingpost.edge.files import write_atomically
from kingpost.edge.state import status
from kingpost.edge.state.archive import MODEL, STORE_SHARE, Archive
from kingpost.edge.state.clock import Stamp
from kingpost.edge.state.events import Event
from kingpost.edge.state.standing import Standing, standing
from kingpost.edge.state.store import NAME, RECENT_WINDOWS, Row, Store
from kingpost.edge.verdict import Verdict
from kingpost.hw.errors import InputError

T = TypeVar("T")

_BALLAST, _BALLAST_BYTES = "ballast", 1_000_000  # given up when the disk fills, so that a flag still fits
_STANDING = "flag.json"
_PATIENCE_S = 0.5  # for a command that is writing to the store
_MOST_UNSAVED = 10_000
_FAULT_LINGERS_S = 120.0
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def row_of(verdict: Verdict, model_id: str, stamp: Stamp) -> Row:
    return Row(
        model_id,
        verdict.state,
        verdict.reason,
        verdict.score,
        verdict.temperature_c,
        verdict.classified.label if verdict.classified else None,
        np.array(verdict.frequencies_hz, "<f4").tobytes(),
        b"" if verdict.features is None else verdict.features.astype("<f4").tobytes(),
        json.dumps(verdict.location) if verdict.location else None,
        verdict.onset,
        stamp,
        cause=verdict.cause,
        suspect=verdict.suspect,
        set_aside=bool(verdict.set_aside),
    )


class Keeper:
    def __init__(self, folder: Path, cap_bytes: int) -> None:
        self._folder, self._store_bytes = folder, int(STORE_SHARE * cap_bytes)
        self.archive = Archive(folder, cap_bytes)
        self.unsaved_events: deque[Event] = deque(maxlen=_MOST_UNSAVED)
        self._rows: deque[Row] = deque(maxlen=_MOST_UNSAVED)
        self._evidence: deque[str] = deque(maxlen=RECENT_WINDOWS)
        self._changes: dict[str, Callable[[Store], None]] = {}
        self._model_id = ""
        self._fault, self._failed_s = "", -_FAULT_LINGERS_S
        self._store: Store | None = None
        self._salvaged: list[Event] = []
        self._loss = "the store was empty or missing, and its history is lost"
        self._lay_ballast()

    @property
    def fault(self) -> str | None:
        return self._fault if self._fault and time.monotonic() - self._failed_s < _FAULT_LINGERS_S else None

    def attempt(self, action: Callable[[], T]) -> T | None:
        """None if it fails twice, with room made in between."""
        for last in (False, True):
            try:
                return action()
            except (OSError, sqlite3.Error) as error:
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                if code == sqlite3.SQLITE_BUSY:
                    break
                if last:
                    cause = error.strerror if isinstance(error, OSError) else error
                    self._fault, self._failed_s = f"cannot be written ({cause})", time.monotonic()
                with contextlib.suppress(OSError, sqlite3.Error):
                    if code in _DAMAGED:
                        self._set_store_aside(error)
                    elif shutil.disk_usage(self._folder).free < _BALLAST_BYTES:
                        self.archive.give_up(_BALLAST_BYTES)
        return None

    def read(self, query: Callable[[Store], T]) -> T | None:
        return self._with_store(query)

    def first_standing(self, baseline_id: str | None) -> Standing:
        """A gateway that cannot tell whether its flag is up must not start."""
        if found := self.read(lambda store: standing(store, baseline_id)):
            self.read(lambda store: store.shrink(self._store_bytes))
            return found
        try:
            with contextlib.closing(Store(self._folder, frozen=True)) as store:
                found = standing(store, baseline_id)
        except sqlite3.Error as error:
            raise InputError(
                f"{self._folder / NAME}: cannot be used as the gateway's store ({error})"
            ) from error
        flags = [e for e in self._copied() if e.kind == "damage" and baseline_id in (None, e.baseline_id)]
        return dataclasses.replace(found, flag=found.flag or next(iter(flags), None))

    def log(self, event: Event) -> bool:
        """Whether it is on the disk now. If not, it will be once the disk allows."""
        self.unsaved_events.append(event)
        return self.save()

    def add(self, row: Row, evidence: str | None) -> None:
        self._rows.append(row)
        if evidence:
            self._model_id = row.model_id
            self._evidence.append(evidence)

    def change(self, what: str, apply: Callable[[Store], None]) -> None:
        """With the next save, in place of any earlier change of the same name."""
        self._changes[what] = apply

    def forget(self) -> None:
        self._evidence.clear()
        self.change("evidence", Store.forget)

    def save(self) -> bool:
        """One transaction, so that the card is written to as seldom as may be."""
        while self.archive.dropped:
            gone = self.archive.dropped.pop(0)
            self.unsaved_events.append(Event("storage", "", f"{gone} was deleted, to stay within the cap"))
        unsaved = (self.unsaved_events, self._rows, self._evidence, self._changes)
        if any(unsaved) and not self._with_store(self._commit, urgent=bool(self.unsaved_events)):
            return False
        for items in unsaved:
            items.clear()
        self._lay_ballast()
        return True

    def write_status(self, now: status.Status) -> None:
        self.attempt(lambda: status.write(self._folder, now))

    def copy_standing(self, now: Standing) -> None:
        """A second copy of the events that decide the state, in case the card damages the store."""
        data = msgspec.json.encode(list(filter(None, (now.baseline, now.flag, now.relearning))))
        self._keep_file(self._folder / _STANDING, data)

    def keep_model(self, data: bytes) -> None:
        """So that a report needs only the state folder."""
        self._keep_file(self._folder / MODEL, data)

    def _keep_file(self, path: Path, data: bytes) -> None:
        if not (path.exists() and self.attempt(path.read_bytes) == data):
            self.attempt(lambda: write_atomically(path, data))

    def close(self) -> None:
        self.save()
        self.archive.break_off()
        self._close_store()

    def _commit(self, store: Store) -> bool:
        with store.writing():
            for apply in self._changes.values():
                apply(store)
            for event in self.unsaved_events:
                store.log(event)
            store.add_windows(self._rows)
            store.remember(self._model_id, self._evidence)
            store.prune(self._store_bytes)
        return True

    def _with_store(self, action: Callable[[Store], T], urgent: bool = True) -> T | None:
        def opened() -> T:
            self._store = self._store or self._open()
            return action(self._store)

        found = self.attempt(opened)
        if found is None and urgent and self.fault and (self._folder / _BALLAST).exists():
            self.attempt((self._folder / _BALLAST).unlink)
            return self.attempt(opened)
        return found

    def _lay_ballast(self) -> None:
        if not self.fault and not (self._folder / _BALLAST).exists():
            self.attempt(lambda: (self._folder / _BALLAST).write_bytes(bytes(_BALLAST_BYTES)))

    def _open(self) -> Store:
        """SQLite takes a file that has been emptied or deleted for a new store."""
        store = Store(self._folder, _PATIENCE_S)
        if store.latest() is None and (self._salvaged or self._copied()):
            events = {event.id: event for event in (*self._copied(), *self._salvaged)}
            # Subscribers tell events apart by their ids, so the new ones start above any that was lost.
            following = max(int(time.time()), *(number or 0 for number in events)) + 1
            with store.writing():
                for event in (*events.values(), Event("storage", "", self._loss, id=following)):
                    store.log(event)
            self._salvaged = []
        return store

    def _copied(self) -> list[Event]:
        with contextlib.suppress(OSError, ValueError):
            return msgspec.json.decode((self._folder / _STANDING).read_bytes(), type=list[Event])
        return []

    def _close_store(self) -> None:
        if self._store:
            self._store.close()
        self._store = None

    def _set_store_aside(self, error: Exception) -> None:
        """The next one gets every event that can still be read, and the flag whatever happens."""
        self._close_store()
        with contextlib.suppress(sqlite3.Error), contextlib.closing(Store(self._folder)) as damaged:
            self._salvaged.extend(damaged.events())
        for ending in ("-shm", "-wal", ""):
            if (path := self._folder / f"{NAME}{ending}").exists():
                path.replace(self._folder / f"damaged-{path.name}")
        self._loss = f"the store was damaged ({error}), and is set aside as damaged-{NAME}"
