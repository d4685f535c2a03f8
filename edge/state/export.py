"""The store as CSV, for a spreadsheet."""

import csv
import datetime
import itertools
import math
import struct
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from kingpost.edge.state.events import Event
from kingpost.edge.state.store import Row, Store
from kingpost.edge.verdict import FEATURES


def write_events(events: Iterable[Event], file: TextIO) -> None:
    rows = (
        [
            e.id,
            _date(e.stamp.time_s),
            e.kind,
            as_text(e.reason),
            as_text(e.name),
            e.lasts_s,
            e.evidence,
            as_text(e.baseline_id),
        ]
        for e in events
    )
    header = ["id", "time_utc", "kind", "reason", "name", "lasts_s", "evidence", "baseline_id"]
    csv.writer(file).writerows(itertools.chain([header], rows))


def write_windows(store: Store, since_s: float, until_s: float, features: bool, file: TextIO) -> None:
    modes, values = store.widest()
    channels = values // len(FEATURES) if features else 0
    header = ["time_utc", "state", "score", "temperature_c", "label", "reason", "model_id"]
    header += [f"mode{mode + 1}_hz" for mode in range(modes)]
    header += [f"{name}_{channel}" for channel in range(channels) for name in FEATURES]

    def cells(row: Row) -> Iterator[Any]:
        yield from (_date(row.stamp.time_s), row.state, row.score, row.temperature_c)
        yield from map(as_text, (row.label, row.reason, row.model_id))
        yield from _numbers(row.frequencies_hz, modes)
        yield from _numbers(row.features, channels * len(FEATURES))

    csv.writer(file).writerows(itertools.chain([header], map(cells, store.windows(since_s, until_s))))


def _numbers(packed: bytes, count: int) -> list[str]:
    values = struct.unpack_from(f"<{min(count, len(packed) // 4)}f", packed)
    return ["" if math.isnan(value) else f"{value:.6g}" for value in values] + [""] * (count - len(values))


def _date(time_s: float) -> str:
    return datetime.datetime.fromtimestamp(time_s, datetime.UTC).isoformat(" ", "seconds")[:19]


def as_text(text: str | None) -> str | None:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{text}" if text and text.lstrip().startswith(("=", "+", "-", "@")) else text
