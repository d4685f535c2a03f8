"""Dates as spreadsheets write them. 01/02/2026 has two readings, but the days after it settle which."""

import contextlib
import datetime
import re

import numpy as np
import pyarrow
import pyarrow.compute
from numpy.typing import NDArray

from kingpost.hw.recordings.timebase import DAY_S

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH, _YEAR = rf"(?i:(?:{'|'.join(_MONTHS)})[a-z]*)", r"(?:\d{4}|\d\d\b)"
DATE = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        rf"\d\d?[-/.]\d\d?[-/.]{_YEAR}",
        rf"\d\d?[- ]{_MONTH}(?:-{_YEAR}| \d{{4}})",
        rf"{_MONTH} \d\d?,? \d{{4}}",
    ]
)

_ZONE = re.compile(r"(?:GMT|UTC) ?([+-])(\d\d?):?(\d\d)?")
_EPOCH = datetime.date(1970, 1, 1)


class Calendar:
    def __init__(self, first: str) -> None:
        self._first = readings(first)  # those that every date so far allows

    @property
    def midnights_s(self) -> dict[str, float]:
        """Of the first date, in Unix time, by each order of its fields that is possible."""
        return {order: DAY_S * day for order, day in self._first.items()}

    def since_first_s(self, cells: pyarrow.ChunkedArray) -> NDArray[np.float64]:
        """NaN where there is no date."""
        dates = pyarrow.compute.extract_regex(cells, f"(?P<date>{DATE})").flatten()[0]
        coded = dates.fill_null("").combine_chunks().dictionary_encode()
        days = [self._days(text) for text in coded.dictionary.to_pylist()]
        return DAY_S * np.array(days)[coded.indices.to_numpy()]

    def _days(self, text: str) -> float:
        """Of two readings, the one that is sooner after the first."""
        days = {
            order: day - self._first[order] for order, day in readings(text).items() if order in self._first
        }
        order = min(days, key=lambda order: (days[order] < 0, abs(days[order])), default=None)
        self._first = {order: day for order, day in self._first.items() if order in days} or self._first
        return np.nan if order is None else days[order]


def zone_offset_s(title: str) -> int:
    """How far ahead of UTC a title such as "Time (GMT+02:00)" says that its times are."""
    zone = _ZONE.search(title)
    return int(f"{zone[1]}1") * (3600 * int(zone[2]) + 60 * int(zone[3] or 0)) if zone else 0


def readings(text: str) -> dict[str, int]:
    """Days since 1970, by the order of the fields. Dots mean that the day comes first."""
    fields = re.findall(r"\d+", text)
    orders = ["ymd"] if re.match(r"\d{4}", text) else ["dmy"] if "." in text else ["dmy", "mdy"]
    if month := re.search(_MONTH, text):
        orders, fields = ["dym"], [*fields, 1 + _MONTHS.index(month[0][:3].lower())]
    found = {}
    for order in orders:
        with contextlib.suppress(ValueError):
            date = dict(zip(order, map(int, fields), strict=True))
            year = date["y"] + 2000 * (date["y"] < 100)
            found[order] = (datetime.date(year, date["m"], date["d"]) - _EPOCH).days
    return found
