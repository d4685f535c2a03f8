"""The gateway's SQLite store. Its schema only grows, so that an earlier release can still use it."""

import contextlib
import json
import math
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kingpost.edge.state import clock
from kingpost.edge.state.events import ROUTINE, Event, Kind

NAME = "store.sqlite"
MOST_ROUTINE_EVENTS = 100_000
RECENT_WINDOWS = 243  # that are kept for a restart, and as the evidence of an alarm

# The steps to version 1, 2, ... Add tables, indices and columns that may be null; change nothing.
_STEPS = (
    """
    CREATE TABLE IF NOT EXISTS events (
        id INTEGER PRIMARY KEY, time_s REAL NOT NULL, kind TEXT NOT NULL,
        baseline_id TEXT NOT NULL, reason TEXT NOT NULL, name TEXT
    );
    CREATE TABLE IF NOT EXISTS evidence (id INTEGER PRIMARY KEY, model_id TEXT NOT NULL, json TEXT NOT NULL)
    """,
    """
    ALTER TABLE events ADD lasts_s REAL;
    ALTER TABLE events ADD evidence TEXT;
    ALTER TABLE events ADD boot_id TEXT;
    ALTER TABLE events ADD uptime_s REAL;
    CREATE INDEX events_by_kind ON events (kind);
    CREATE TABLE windows (
        id INTEGER PRIMARY KEY, time_s REAL NOT NULL, boot_id TEXT, uptime_s REAL, model_id TEXT NOT NULL,
        state TEXT NOT NULL, reason TEXT NOT NULL, score REAL, temperature_c REAL, label TEXT,
        frequencies_hz BLOB, features BLOB, location TEXT, onset INTEGER
    );
    CREATE TABLE boots (boot_id TEXT PRIMARY KEY, booted_s REAL NOT NULL, known_at_s REAL NOT NULL);
    CREATE TABLE notes (key TEXT PRIMARY KEY, json TEXT NOT NULL)
    """,
    """
    ALTER TABLE events ADD state TEXT;
    ALTER TABLE windows ADD cause TEXT;
    ALTER TABLE windows ADD suspect TEXT;
    ALTER TABLE windows ADD set_aside INTEGER
    """,
)
VERSION = len(_STEPS)

# When the date is set by more than the clock can have drifted since a row, that row was misdated too.
_DATE = f"""CASE WHEN known_at_s >= uptime_s
    AND abs(booted_s + uptime_s - time_s) > {clock.STEP_S} + 1e-4 * (known_at_s - uptime_s)
    THEN booted_s + uptime_s ELSE time_s END"""
_EVENTS = f"""SELECT kind, baseline_id, reason, name, lasts_s, evidence, {_DATE}, boot_id, uptime_s, id,
    {{state}} FROM events LEFT JOIN boots USING (boot_id)"""
_WINDOW = (
    *("model_id", "state", "reason", "score", "temperature_c", "label"),
    *("frequencies_hz", "features", "location", "onset"),
)
# A row that version 2 wrote, before an upgrade or after a rollback, has these facts only in that version's
# words. It is converted as it is read, since a full disk may have no room to rewrite years of rows.
_FACTS = """coalesce(cause, CASE WHEN score IS NOT NULL AND reason GLOB 'latched*' THEN 'latched' END),
    CASE WHEN cause IS NOT NULL THEN suspect WHEN instr(reason, 'look first near') AND json_valid(location)
        THEN json_extract(location, '$[0]') END,
    coalesce(set_aside, instr(reason, 'set aside') > 0)"""
_THINNED_TO_ONE_IN, _PRUNED_AT_ONCE, _NEVER_THINNED = 16, 1024, 256


@dataclass(frozen=True)
class Row:
    """One verdict, as it is kept."""

    model_id: str
    state: str
    reason: str
    score: float | None
    temperature_c: float | None
    label: str | None
    frequencies_hz: bytes  # float32, one a mode
    features: bytes  # float32, channels x `FEATURES`; empty for a window that was not usable
    location: str | None = None  # JSON: the channels, the likeliest first
    onset: bool = False
    stamp: clock.Stamp = field(default_factory=clock.now)
    stands_for: int = 1  # windows: itself, and those just before it that were thinned away
    cause: str | None = None
    suspect: str | None = None  # the channel that stands out, if any does
    set_aside: bool = False  # some sensor was


class Store:
    """Writes take effect inside `writing`."""

    def __init__(
        self, folder: Path, patience_s: float = 10.0, frozen: bool = False, reading: bool = False
    ) -> None:
        """`frozen`: only to read it, on a disk too full for SQLite's working files."""
        uri = (folder / NAME).absolute().as_uri() + "?immutable=1" * frozen
        self._db = sqlite3.connect(uri, patience_s, isolation_level=None, uri=True)
        # SQLite does not notice a flipped bit.
        self._db.text_factory = lambda text: text.decode(errors="replace")
        try:
            # NORMAL could lose a reported event to a power cut. Commits are rare, so FULL costs little.
            self._db.executescript("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 1000000")
            self._db.execute("PRAGMA wal_autocheckpoint = 200")
            if (older := self._one("PRAGMA user_version") < VERSION) and not frozen:
                self._grow()
            self._events = _EVENTS.format(state="NULL" if older and frozen else "state")
            self._db.execute(f"PRAGMA query_only = {reading:d}")
        except sqlite3.Error:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def log(self, event: Event) -> None:
        stamp = event.stamp
        self._db.execute(
            "INSERT INTO events (kind, baseline_id, reason, name, lasts_s, evidence, id, state, "
            "time_s, boot_id, uptime_s) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(event.kind, event.baseline_id, event.reason, event.name),
                *(event.lasts_s, event.evidence, event.id, event.state, *vars(stamp).values()),
            ),
        )
        if event.kind in ROUTINE:
            self._db.execute(
                f"DELETE FROM events WHERE id <= last_insert_rowid() - ? AND kind IN {ROUTINE}",
                (MOST_ROUTINE_EVENTS,),
            )

    def events(self, after: int = 0, most: int = -1) -> Iterator[Event]:
        return map(
            _event, self._db.execute(f"{self._events} WHERE id > ? ORDER BY id LIMIT ?", (after, most))
        )

    def latest(self, *kinds: Kind, baseline_id: str | None = None) -> Event | None:
        """Of any of these kinds; with none given, of all."""
        among = f"kind IN ({', '.join('?' * len(kinds))})" if kinds else "1"
        query = f"""{self._events} WHERE {among} AND baseline_id = coalesce(?, baseline_id)
            ORDER BY id DESC LIMIT 1"""
        return next(map(_event, self._db.execute(query, (*kinds, baseline_id)).fetchall()), None)

    def set_clock(self, stamp: clock.Stamp) -> None:
        self._db.execute(
            "REPLACE INTO boots VALUES (?, ?, ?)", (stamp.boot_id, stamp.booted_s, stamp.uptime_s)
        )

    def add_windows(self, rows: Sequence[Row]) -> None:
        columns = (*_WINDOW, "cause", "suspect", "set_aside", "time_s", "boot_id", "uptime_s")
        self._db.executemany(
            f"INSERT INTO windows ({', '.join(columns)}) VALUES (:{', :'.join(columns)})",
            (vars(row) | vars(row.stamp) for row in rows),
        )

    def windows(
        self, since_s: float = -math.inf, until_s: float = math.inf, about: float = math.inf
    ) -> Iterator[Row]:
        """Past `about` rows they are thinned evenly, but for the latest and those that began an alarm."""
        within = f"FROM windows LEFT JOIN boots USING (boot_id) WHERE {_DATE} BETWEEN ? AND ?"
        first, last = self._db.execute(f"SELECT min(id), max(id) {within}", (since_s, until_s)).fetchall()[0]
        if last is None:
            return
        every = 1 << int((last - first) / about).bit_length()
        query = f"""SELECT {", ".join(_WINDOW)}, {_DATE}, boot_id, uptime_s, id, {_FACTS} {within}
            AND id BETWEEN ? AND ? AND (id % ? = 0 OR id > ? OR id = ? OR onset) ORDER BY id"""
        before = first - 1
        bounds = (since_s, until_s, first, last, every, last - _NEVER_THINNED, first)
        for row in self._db.execute(query, bounds):
            *rest, time_s, boot_id, uptime_s, number, cause, suspect, aside = row
            stamp = clock.Stamp(time_s, boot_id, uptime_s)
            yield Row(*rest, stamp, number - before, cause, suspect, bool(aside))  # type: ignore[call-arg]
            before = number

    def first_window_s(self) -> float:
        query = f"SELECT {_DATE} FROM windows LEFT JOIN boots USING (boot_id) ORDER BY id LIMIT 1"
        return next((time_s for (time_s,) in self._db.execute(query).fetchall()), math.inf)

    def widest(self) -> tuple[int, int]:
        """The most frequencies and the most features in any window."""
        query = "SELECT max(length(frequencies_hz)) / 4, max(length(features)) / 4 FROM windows"
        frequencies, features = self._db.execute(query).fetchall()[0]
        return frequencies or 0, features or 0

    def prune(self, most_bytes: int) -> None:
        """Old windows are thinned before any go, so that years of trend outlast the detail."""
        while self._used_bytes() > most_bytes and (newest := self._one("SELECT max(id) FROM windows")):
            oldest = self._one("SELECT min(id) FROM windows")
            start = max(oldest, self.note("thinned", 0))
            end = start + _PRUNED_AT_ONCE
            # Whole rows still outnumber thinned ones.
            if newest - end > (start - oldest) / _THINNED_TO_ONE_IN:
                self._db.execute(
                    "DELETE FROM windows WHERE id BETWEEN ? AND ? AND id % ? AND NOT onset",
                    (start, end, _THINNED_TO_ONE_IN),
                )
                self.set_note("thinned", end)
            else:
                self._db.execute(
                    "DELETE FROM windows WHERE id IN (SELECT id FROM windows ORDER BY id LIMIT ?)",
                    (_PRUNED_AT_ONCE // _THINNED_TO_ONE_IN,),
                )

    def shrink(self, most_bytes: int) -> None:
        """After the cap has been lowered. Pruning alone never makes the file smaller."""
        if self._one("PRAGMA page_count") * self._one("PRAGMA page_size") > 1.1 * most_bytes:
            with self.writing():
                self.prune(most_bytes)
            self._db.execute("VACUUM")

    def remember(self, model_id: str, entries: Sequence[str]) -> None:
        """What the latest windows left in the monitor, each as JSON."""
        self._db.executemany(
            "INSERT INTO evidence (model_id, json) VALUES (?, ?)", ((model_id, e) for e in entries)
        )
        self._db.execute(
            "DELETE FROM evidence WHERE id <= (SELECT max(id) FROM evidence) - ?", (RECENT_WINDOWS,)
        )

    def recall(self, model_id: str) -> list[str]:
        rows = self._db.execute("SELECT json FROM evidence WHERE model_id = ? ORDER BY id", (model_id,))
        return [text for (text,) in rows]

    def keep_alarm(self, text: str) -> None:
        self._db.execute("REPLACE INTO notes VALUES ('alarm', ?)", (text,))

    def alarm(self) -> str | None:
        """The alarm's whole state as JSON, as it was last kept."""
        return self._one("SELECT max(json) FROM notes WHERE key = 'alarm'")

    def forget(self) -> None:
        self._db.execute("DELETE FROM evidence")
        self._db.execute("DELETE FROM notes WHERE key = 'alarm'")

    def note(self, key: str, default: Any = None) -> Any:
        text = self._one("SELECT max(json) FROM notes WHERE key = ?", key)
        with contextlib.suppress(TypeError, ValueError):
            return json.loads(text)
        return default

    def set_note(self, key: str, value: object) -> None:
        self._db.execute("REPLACE INTO notes VALUES (?, ?)", (key, json.dumps(value)))

    def _one(self, query: str, *values: object) -> Any:
        return self._db.execute(query, values).fetchall()[0][0]

    def _used_bytes(self) -> int:
        pages = self._one("PRAGMA page_count") - self._one("PRAGMA freelist_count")
        return pages * self._one("PRAGMA page_size")

    def _grow(self) -> None:
        self._db.execute("PRAGMA journal_mode = WAL")
        with self.writing():
            for version in range(self._one("PRAGMA user_version"), VERSION):
                for statement in _STEPS[version].split(";"):
                    self._db.execute(statement)
                self._db.execute(f"PRAGMA user_version = {version + 1}")


def _event(row: tuple[Any, ...]) -> Event:
    *rest, time_s, boot_id, uptime_s, number, state = row
    return Event(*rest, stamp=clock.Stamp(time_s, boot_id or "", uptime_s or 0.0), id=number, state=state)  # type: ignore[misc]
