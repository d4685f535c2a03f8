"""A column of dates, each with or without a time of day, as Unix times."""

import contextlib
import datetime
import functools
import re
from array import array
from pathlib import Path

import numpy as np

from kingpost.hw.errors import InputError
from kingpost.hw.recordings.text.calendar import DATE, readings, zone_offset_s
from kingpost.hw.recordings.timebase import DAY_S, MATLAB_1970, SPREADSHEET_1970, UNIX_TIMES_S, Stamps

_WRITTEN = re.compile(
    rf"(?P<date>{DATE})(?:[T ,]+(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[AaPp](?=\.?[Mm]))?(?:\.?[Mm]\.?)?)? ?(?:Z|UTC|GMT)?(?P<zone>[+-]\d\d?(?::?\d\d)?)?"
)
# A number is a date in whichever of these it falls within `UNIX_TIMES_S`: its seconds, and its value in 1970.
_COUNTS = ((1, 0), (1e-3, 0), (1e-6, 0), (1e-9, 0), (DAY_S, SPREADSHEET_1970), (DAY_S, MATLAB_1970))

_readings = functools.lru_cache(maxsize=16)(readings)


class Dates:
    """01/02/2026 has two readings. Both are kept until another date rules one out."""

    def __init__(self, path: Path, title: str) -> None:
        """`title` is the column's, which may state a zone. With none, times are in UTC."""
        self._path, self._zone_s = path, zone_offset_s(title)
        self._times_s = {"dmy": array("d"), "mdy": array("d")}
        self._first = ""

    def __len__(self) -> int:
        return len(next(iter(self._times_s.values())))

    def add(self, line: int, text: str) -> None:
        found = self._read(text.strip())
        self._times_s = {order: times_s for order, times_s in self._times_s.items() if order in found}
        if not self._times_s:
            raise InputError(
                f"{self._path}: line {line} has {text[:40]!r} for its time, which is not a date like "
                "the others; write dates as 2026-03-01 14:00, or as Unix time"
            )
        self._first = self._first or text
        for order, times_s in self._times_s.items():
            times_s.append(found[order])

    def unix_times(self) -> Stamps:
        first, *others = self._times_s.values()
        if others and others[0] != first:
            raise InputError(
                f"{self._path}: no date shows whether {self._first!r} has the day or the month first; "
                "write dates as 2026-03-01 14:00"
            )
        return np.array(first)

    def _read(self, text: str) -> dict[str, float]:
        """Unix time, by each order of day and month that the text allows."""
        if written := _WRITTEN.fullmatch(text):
            hour, half = int(written["h"] or 0), (written["half"] or "").lower()
            hour = hour % 12 + 12 * (half == "p") if half else hour
            of_day_s = (
                3600 * hour + 60 * int(written["m"] or 0) + float((written["s"] or "0").replace(",", "."))
            )
            of_day_s -= zone_offset_s(f"UTC{written['zone']}") if written["zone"] else self._zone_s
            found = {order: DAY_S * day + of_day_s for order, day in _readings(written["date"]).items()}
            if hour > 24 or not found:
                return {}
            if not found.keys() <= {"dmy", "mdy"}:  # the year or the month's name shows the order
                return dict.fromkeys(("dmy", "mdy"), *found.values())
            return found
        with contextlib.suppress(ValueError):
            number = float(text.replace(",", "."))
            for seconds, origin in _COUNTS:
                if UNIX_TIMES_S[0] < (time_s := (number - origin) * seconds) < UNIX_TIMES_S[1]:
                    return dict.fromkeys(("dmy", "mdy"), round(time_s, 3) - self._zone_s * bool(origin))
        with contextlib.suppress(ValueError):  # the rest of ISO 8601, such as 20260301T140000
            date = datetime.datetime.fromisoformat(text)
            time_s = date.replace(tzinfo=date.tzinfo or datetime.UTC).timestamp()
            return dict.fromkeys(("dmy", "mdy"), time_s - self._zone_s * (date.tzinfo is None))
        return {}
