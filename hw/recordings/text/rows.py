"""The rows of a text table as arrays, a few megabytes at a time."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.csv
from numpy.typing import NDArray

from kingpost.hw.errors import InputError
from kingpost.hw.recordings.columns import Columns
from kingpost.hw.recordings.rows import Rows, celsius
from kingpost.hw.recordings.text.calendar import DATE, Calendar, zone_offset_s
from kingpost.hw.recordings.text.layout import CLOCK, COMMENT, ISO_DATE, MISSING, Layout
from kingpost.hw.recordings.timebase import DAY_S

CHUNK_CHARS = 1 << 22
_LONGEST_LINE = 1 << 16


def text_chunks(path: Path, chars: int = CHUNK_CHARS) -> Iterator[str]:
    """Whole lines, ending in \\n whatever the file uses."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            while text := file.read(chars):
                yield (text + file.readline(_LONGEST_LINE)).replace("\N{MINUS SIGN}", "-")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: is not UTF-8 text; save it as 'CSV UTF-8', or convert it with iconv"
        ) from error


def arrow_copy(*parts: bytes) -> pyarrow.Buffer:
    """Arrow's threads abort the process if they still hold a Python object at exit."""
    copy = pyarrow.BufferOutputStream()
    for part in parts:
        copy.write(part)
    return copy.getvalue()


class RowReader:
    """One pass through the file."""

    def __init__(self, path: Path, layout: Layout, columns: Columns) -> None:
        self._path, self._layout, self._columns = path, layout, columns
        self._used = [*columns.acceleration, *filter(None, [columns.time, columns.temperature])]
        self._types = {str(column.position): pyarrow.float64() for column in self._used}
        self.origin: float | None = None  # the first stamp, from which all are counted
        self._iso, self._zone_s = False, 0
        self._calendar: Calendar | None = None
        self.rows_read = 0  # before the rows in hand
        self._origin_ns = 0
        self._last_clock_s = -np.inf
        if columns.time and layout.kinds[columns.time.position] == "clock":
            iso = re.fullmatch(ISO_DATE, layout.rows[0][columns.time.position])
            self._iso = iso is not None
            if not (iso and iso["zone"]):
                self._zone_s = zone_offset_s(columns.time.title)
            kind = pyarrow.timestamp("ns", "UTC" if iso["zone"] else None) if iso else pyarrow.string()
            self._types[str(columns.time.position)] = kind
            first = layout.rows[0]
            cells = [(columns.time.position, first[columns.time.position]), *enumerate(first)]
            if not iso and (dated := [(i, found) for i, cell in cells if (found := re.match(DATE, cell))]):
                self._date_column, self._calendar = str(dated[0][0]), Calendar(dated[0][1][0])
                self._types[self._date_column] = pyarrow.string()
        self.notes: set[str] = set()

    @property
    def starts_s(self) -> dict[str, float]:
        """The Unix time of the first row, by each order in which its date can be read."""
        midnights_s = {"ymd": 0.0} if self._iso else self._calendar.midnights_s if self._calendar else {}
        return {
            order: midnight_s + (self.origin or 0) - self._zone_s for order, midnight_s in midnights_s.items()
        }

    @property
    def date_position(self) -> int | None:
        return int(self._date_column) if self._calendar else None

    def __iter__(self) -> Iterator[Rows]:
        line = self._layout.header_lines + 1
        chunks = text_chunks(self._path)
        first = next(chunks).split("\n", self._layout.header_lines)[-1]
        for chunk in itertools.chain([first], chunks):
            text = self._without_cut_row(chunk)
            if text and not text.isspace() and (table := self._parse(text, line)).num_rows:
                yield self._arrays(table)
                self.rows_read += table.num_rows
            line += int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))

    def _without_cut_row(self, text: str) -> str:
        whole, newline, last = text.rpartition("\n") if not text.endswith("\n") else (text, "", "")
        if last.strip():
            try:
                self._table(last)
            except pyarrow.ArrowInvalid:
                self.notes.add("is cut short; its unfinished last row is left out")
                return whole + newline
        return text

    def _table(self, text: str) -> pyarrow.Table:
        if self._layout.separator == " ":
            text = re.sub(r"(?m)^ +| +$|(?<= ) +", "", text)
        if self._layout.separator == "," and ";" in text:
            text = re.sub(r"(?m)^;.*", "", text)  # how some loggers mark a remark
        if "#" in text:
            text = re.sub(f"(?m)^{COMMENT}.*", "", text)
        try:
            table = self._read(text)
        except pyarrow.ArrowInvalid:  # perhaps only an empty row with too few or too many separators
            table = self._read(re.sub(r"(?m)^[ \t,;|]+$", "", text))
        if not all(column.null_count for column in table.columns):
            return table
        filled = np.any([column.is_valid() for column in table.columns], axis=0)
        if not filled.all() and not self._columns.time:
            self.notes.add("has empty rows; with no time column, the rows around them count as consecutive")
        return table.filter(filled)

    def _read(self, text: str) -> pyarrow.Table:
        return pyarrow.csv.read_csv(
            arrow_copy(text.encode(), b"\n"),
            pyarrow.csv.ReadOptions(column_names=[str(i) for i in range(len(self._layout.kinds))]),
            pyarrow.csv.ParseOptions(delimiter=self._layout.separator),
            pyarrow.csv.ConvertOptions(
                column_types=self._types,
                include_columns=list(self._types),
                null_values=MISSING,
                strings_can_be_null=True,
                decimal_point=self._layout.decimal,
            ),
        )

    def _parse(self, text: str, first_line: int) -> pyarrow.Table:
        try:
            return self._table(text)
        except pyarrow.ArrowInvalid as error:
            lines = text.removesuffix("\n").split("\n")
            if len(lines) > 1:  # halve until the line is found
                half = len(lines) // 2
                self._parse("\n".join(lines[:half]), first_line)
                self._parse("\n".join(lines[half:]), first_line + half)
            width = len(self._layout.kinds)
            raise InputError(
                f"{self._path}: line {first_line} is not a row of {width} value{'s' * (width > 1)} "
                f"like the others: {lines[0][:80]!r}"
            ) from error

    def _arrays(self, table: pyarrow.Table) -> Rows:
        time, temperature = self._columns.time, self._columns.temperature
        return Rows(
            [table[str(column.position)].to_numpy() for column in self._columns.acceleration],
            None if time is None else self._stamps(table, table[str(time.position)]),
            None
            if temperature is None
            else celsius(temperature, table[str(temperature.position)].to_numpy()),
        )

    def _stamps(self, table: pyarrow.Table, column: pyarrow.ChunkedArray) -> NDArray[np.float64]:
        if self._iso and not column.null_count:
            nanoseconds = column.cast(pyarrow.int64()).to_numpy()
            if self.origin is None:
                self._origin_ns = int(nanoseconds[0])
                self.origin = self._origin_ns / 1e9
            return (nanoseconds - self._origin_ns) / 1e9
        stamps = self._clock_seconds(table, column) if column.type == pyarrow.string() else column.to_numpy()
        if (bad := np.flatnonzero(np.asarray(column.is_null()) | ~np.isfinite(stamps.astype(float)))).size:
            raise InputError(
                f"{self._path}: data row {self.rows_read + bad[0] + 1} has no readable time stamp"
            )
        self.origin = float(stamps[0]) if self.origin is None else self.origin
        return stamps - self.origin

    def _clock_seconds(self, table: pyarrow.Table, column: pyarrow.ChunkedArray) -> NDArray[np.float64]:
        """With no dates to go by, the time of day runs on past midnight."""
        parts = pyarrow.compute.extract_regex(column, CLOCK + r"\s*(?P<half>[AaPp]?)").flatten()
        numbers = (pyarrow.compute.replace_substring(part, ",", ".") for part in parts[:3])
        hours, minutes, seconds = (number.cast(pyarrow.float64()).to_numpy() for number in numbers)
        half = pyarrow.compute.utf8_lower(parts[3]).to_numpy()
        hours = np.where(half == "", hours, hours % 12 + 12 * (half == "p"))
        of_day = 3600 * hours + 60 * minutes + seconds
        if self._calendar:
            return of_day + self._calendar.since_first_s(table[self._date_column])
        start = of_day[0] if self.origin is None else self._last_clock_s
        stamps = np.unwrap(np.r_[start, of_day], period=DAY_S)[1:]
        self._last_clock_s = stamps[-1]
        return stamps
