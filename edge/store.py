"""What the gateway must not forget across a restart: its events, and the alarm's latest evidence."""

import json
import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from kingpost.hw.errors import InputError

VERSION = 1

Kind = Literal["baseline", "damage", "ack", "reset"]

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY, time_s REAL NOT NULL, kind TEXT NOT NULL,
    baseline_id TEXT NOT NULL, reason TEXT NOT NULL, name TEXT
);
CREATE TABLE IF NOT EXISTS evidence (id INTEGER PRIMARY KEY, model_id TEXT NOT NULL, json TEXT NOT NULL);
PRAGMA user_version = {VERSION};
"""


@dataclass(frozen=True)
class Event:
    time_s: float  # Unix time
    kind: Kind
    baseline_id: str
    reason: str
    name: str | None


class Store:
    def __init__(self, folder: Path) -> None:
        path = folder / "store.sqlite"
        try:
            self._db = sqlite3.connect(path)
            if not self._db.execute("PRAGMA user_version").fetchone()[0]:
                self._db.executescript(_SCHEMA)
        except sqlite3.Error as error:
            raise InputError(f"{path}: cannot be used as the gateway's store ({error})") from error

    def close(self) -> None:
        self._db.close()

    def log(self, kind: Kind, baseline_id: str, reason: str, name: str | None = None) -> None:
        with self._db:
            self._db.execute(
                "INSERT INTO events (time_s, kind, baseline_id, reason, name) VALUES (?, ?, ?, ?, ?)",
                (time.time(), kind, baseline_id, reason, name),
            )

    def events(self) -> list[Event]:
        rows = self._db.execute("SELECT time_s, kind, baseline_id, reason, name FROM events ORDER BY id")
        return [Event(*row) for row in rows]

    def latched(self, baseline_id: str) -> str | None:
        """The reason for a `damage` flag against this baseline that nobody has reset."""
        row = self._db.execute(
            "SELECT kind, reason FROM events WHERE baseline_id = ? AND kind IN ('damage', 'reset') "
            "ORDER BY id DESC LIMIT 1",
            (baseline_id,),
        ).fetchone()
        return row[1] if row and row[0] == "damage" else None

    def remember(self, model_id: str, evidence: list[dict[str, Any]], keep: int) -> None:
        with self._db:
            rows = [(model_id, json.dumps(item)) for item in evidence]
            self._db.executemany("INSERT INTO evidence (model_id, json) VALUES (?, ?)", rows)
            self._db.execute("DELETE FROM evidence WHERE id <= (SELECT max(id) FROM evidence) - ?", (keep,))

    def recall(self, model_id: str) -> list[dict[str, Any]]:
        rows = self._db.execute("SELECT json FROM evidence WHERE model_id = ? ORDER BY id", (model_id,))
        return [json.loads(text) for (text,) in rows]

    def forget(self) -> None:
        with self._db:
            self._db.execute("DELETE FROM evidence")
