"""Tables of natural frequencies: which columns hold what, and the rows of a text file as numbers."""

import csv
import dataclasses
import itertools
import math
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kingpost.hw import units
from kingpost.hw.errors import InputError
from kingpost.hw.recordings.columns import Column, named_columns, structure_temperatures, titled
from kingpost.hw.recordings.frequencies import MOST_ROWS, Frequencies, Values
from kingpost.hw.recordings.given import Given
from kingpost.hw.recordings.rows import celsius
from kingpost.hw.recordings.text.dates import Dates
from kingpost.hw.recordings.text.layout import COMMENT, MISSING, SEPARATORS, cells_of
from kingpost.hw.recordings.text.rows import text_chunks

_MODE = re.compile(r"(f|fn|freq(uency)?|mode)[ _]?\d*", re.IGNORECASE)
_NO_MODE = re.compile(
    r"(^|[^a-z])(std|stdev|sd|sigma|dev|err|error|uncertainty|rate|fs)($|[^a-z])", re.IGNORECASE
)
_DATE = re.compile(r"(.*[ _])?(date|datum|day)([ _].*)?", re.IGNORECASE)
_TIME = re.compile(r"(.*[ _])?(t|time|timestamp|datetime|zeit|utc)([ _].*)?", re.IGNORECASE)
_HEAD_LINES, _MOST_BYTES = 100, 1 << 30

WANTED = "a column of dates named time, and one for each mode, such as 'f1 [Hz]'"


@dataclass(frozen=True)
class Header:
    times: list[Column]  # one, or the date and then the time of day
    modes: list[Column]
    temperature: Column | None

    def table(self, path: Path, time_s: Values, numbers: Values) -> Frequencies:
        """`numbers` is rows x `measured`."""
        count, unit = len(self.modes), self.temperature
        temperature_c = celsius(unit, numbers[:, count]) if unit else np.full(len(time_s), np.nan)
        names = [column.name for column in self.modes]
        return Frequencies.tidied(
            path, names, time_s, numbers[:, :count], temperature_c.astype(float).round(3)
        )

    @property
    def measured(self) -> list[Column]:
        return [*self.modes, *filter(None, [self.temperature])]


def header_of(path: Path, titles: Sequence[str], chosen: tuple[str, ...] | None) -> Header:
    """`chosen` names the modes to use, and perhaps one of several temperatures. The default is all."""
    columns = [titled(position, title) for position, title in enumerate(titles)]
    modes = [c for c in columns if c.unit == "hz" and not _NO_MODE.search(c.name)]
    modes += [c for c in columns if not c.unit and _MODE.fullmatch(c.name)]
    dates, times = ([c for c in columns if kind.fullmatch(c.name)][:1] for kind in (_DATE, _TIME))
    times = list(dict.fromkeys([*dates, *times])) or [c for c in columns[:1] if not c.name]  # pandas's index
    if not modes:
        return Header(times, [], None)
    named = named_columns(path, columns, Given(channels=chosen))
    modes = [c for c in named if c in modes] or sorted(modes, key=lambda column: column.position)
    return Header(times, modes, next(iter(structure_temperatures(columns, named)), None))


def read(path: Path, chosen: tuple[str, ...] | None) -> Frequencies:
    if not path.is_file():
        raise InputError(f"{path}: {'is a folder, not a table' if path.is_dir() else 'no such file'}")
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: is over {_MOST_BYTES >> 20} MB, the limit for a table of frequencies")
    lines = (line for chunk in text_chunks(path) for line in chunk.removesuffix("\n").split("\n"))
    head = list(itertools.islice(lines, _HEAD_LINES))
    start, separator, titles, header = _find_header(path, head, chosen)
    dates, numbers = Dates(path, " ".join(column.title for column in header.times)), array("d")
    measured = header.measured
    for number, cells in _rows(path, itertools.chain(head[start:], lines), start, separator, titles):
        dates.add(number, " ".join(cells[column.position] for column in header.times))
        numbers.extend(_number(path, number, cells[column.position]) for column in measured)
        if len(dates) > MOST_ROWS:
            raise InputError(f"{path}: has more than {MOST_ROWS:,} rows; split it")
    found = header.table(path, dates.unix_times(), np.reshape(numbers, (-1, len(measured))))
    return dataclasses.replace(found, given=Given(channels=chosen))


def _find_header(
    path: Path, head: list[str], chosen: tuple[str, ...] | None
) -> tuple[int, str, list[str], Header]:
    """The lines before the data, the separator, the row of titles, and what they mean."""
    for (index, line), separator in itertools.product(enumerate(head), SEPARATORS):
        titles, below = (
            cells_of(text, separator) for text in (line.lstrip("# "), "".join(head[index + 1 :][:1]))
        )
        if separator == " ":  # a unit is no column
            titles = re.findall(r"\S+(?: +[\[(]\S*[\])])?", line.lstrip("# "))
        has_units = "hz" in map(units.recognise, below)
        stated = [
            f"{title} [{unit.strip('[]()')}]" if has_units and unit and not titled(0, title).unit else title
            for title, unit in itertools.zip_longest(titles, below[: len(titles)], fillvalue="")
        ]
        if (header := header_of(path, stated, chosen)).times and header.modes:
            return index + 1 + has_units, separator, titles, header
    raise InputError(f"{path}: is not a table of frequencies, which has {WANTED}")


def _rows(
    path: Path, lines: Iterator[str], before: int, separator: str, titles: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Each row of data with its line's number. Remarks, empty rows and repeated titles are left out."""
    if separator == " ":  # the space within a date and time parts no columns
        lines = (re.sub(r"(\d[-/.]\d+) (\d\d?:)", r"\1T\2", line).strip() for line in lines)
    reader, width = csv.reader(lines, delimiter=separator, skipinitialspace=True), len(titles)
    needed = max(position for position, title in enumerate(titles, 1) if title)
    try:
        for row in reader:
            cells, number = [cell.strip() for cell in row], before + reader.line_num
            if not any(cells) or re.match(COMMENT, cells[0]) or cells == titles:
                continue
            if len(cells) < needed or any(cells[width:]):
                raise InputError(f"{path}: line {number} has {len(cells)} cells, but the header has {needed}")
            yield number, cells
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error})") from error


def _number(path: Path, line: int, cell: str) -> float:
    """No frequency or temperature needs a mark for thousands, so a comma is a decimal one."""
    try:
        return math.nan if cell in MISSING else float(cell.replace(",", "."))
    except ValueError:
        raise InputError(f"{path}: line {line} has {cell[:40]!r} where a number should be") from None
