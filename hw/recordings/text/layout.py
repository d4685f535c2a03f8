"""How a text table is laid out: its separator, its decimal mark, and where its data begin."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from kingpost.hw import units
from kingpost.hw.errors import InputError, NoRecordingError

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!")

MISSING = ("", "NA", "N/A", "n/a", "null", "NULL", "None", "ovf", "-", *_SPREADSHEET_ERRORS)
COMMENT = f"(?!{'|'.join(_SPREADSHEET_ERRORS)})#"
CLOCK = r"(?P<h>\d{1,2}):(?P<m>\d\d):(?P<s>\d\d(?:[.,]\d+)?)"
ISO_DATE = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(?P<zone>Z|[+-]\d\d:?\d\d)?"

_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
SEPARATORS = ("\t", ";", ",", "|", " ")
_SAMPLED_ROWS, _STRAY_ROWS, _ROWS_UNDER_UNITS = 100, 8, 6
_NO_UNIT = (*MISSING, "TS", "RN")  # Campbell's marks for its time stamp and its record number


@dataclass(frozen=True)
class Layout:
    separator: str  # a space stands for any run of spaces
    decimal: str
    header_lines: int
    titles: list[str]  # one a column, with its unit; empty where the file gives none
    rows: list[list[str]]  # the first rows of data
    kinds: list[str]  # for each column: number, clock, text or empty
    preamble: list[str]  # the lines before the data


def find_layout(path: Path, lines: list[str]) -> Layout:
    """From the file's first lines. The last of them show what a row of data looks like."""
    filled = [line for line in lines if re.search(r'[^\s,;|"]', line) and not re.match(COMMENT, line)]
    typical = filled[-min(_SAMPLED_ROWS, (len(filled) + 1) // 2) :]
    separator = _separator(typical)
    table = [cells_of(line, separator) for line in lines]
    kinds = _kinds([cells_of(line, separator) for line in typical])
    fits = [_fits(row, kinds) for row in table] if "number" in kinds else []
    if not any(fits):
        raise NoRecordingError(f"{path}: holds no rows of numbers")
    start = _start(table, fits, len(kinds))
    numbers = [str(i) for i in range(len(kinds))]
    if table[start] in (numbers, ["", *numbers[:-1]]) and "." in "".join(typical):
        start += 1  # the column numbers that pandas writes as a header
        titles = [""] * len(kinds)
    else:
        titles = _titles(table[:start], len(kinds))
    rows = [row for row, fit in zip(table[start:], fits[start:], strict=True) if fit]
    if separator == "," and kinds == ["number"] * 2 and not any(titles) and _are_split_decimals(path, rows):
        whole = [[line.strip()] for line in lines[:start]]
        return Layout(
            ";", ",", start, _titles(whole, 1), [[",".join(row)] for row in rows], ["number"], lines[:start]
        )
    has_commas = any(
        "," in cell for row in rows for cell, kind in zip(row, kinds, strict=False) if kind == "number"
    )
    return Layout(separator, "," if has_commas else ".", start, titles, rows, kinds, lines[:start])


def _start(table: list[list[str]], fits: list[bool], width: int) -> int:
    """A few rows that look like data, such as a list of events, may come before the columns' titles."""
    start = fits.index(True)
    for index, row in enumerate(table[start : start + _STRAY_ROWS], start):
        titles = len(row) == width > 1 and all(_kind(cell) == "text" for cell in row)
        if (
            titles
            and row not in table[:start]
            and len(set(row)) == width
            and all(fits[index + 1 : index + 4] or [False])
        ):
            return index + 1
    return start


def cells_of(line: str, separator: str) -> list[str]:
    text = line.strip() if separator == " " else line
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [text]
    return [cell.strip() for cell in cells]


def _separator(lines: list[str]) -> str:
    for separator in SEPARATORS:
        if 2 * sum(len(cells_of(line, separator)) > 1 for line in lines) > len(lines):
            return separator
    return ";"  # one column


def _kind(cell: str) -> str:
    if cell in MISSING:
        return "empty"
    return (
        "number" if _NUMBER.fullmatch(cell) else "clock" if re.search(f"{CLOCK}|{ISO_DATE}", cell) else "text"
    )


def _kinds(rows: list[list[str]]) -> list[str]:
    width = max(Counter(map(len, rows)).items(), key=lambda pair: pair[::-1], default=(0, 0))[0]
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    counts = [Counter(kind for kind in map(_kind, column) if kind != "empty") for column in columns]
    usual = [count.most_common(1)[0][0] if count else "empty" for count in counts]
    # Numbers among text, as when negatives are written (0.3), are a column to report and not to pass over.
    return [
        "number" if kind == "text" and 4 * count["number"] > count["text"] else kind
        for kind, count in zip(usual, counts, strict=True)
    ]


def _fits(row: list[str], kinds: list[str]) -> bool:
    """Whether a line is data. A row with one bad cell among numbers is data too, and is reported later."""
    if len(row) != len(kinds) or re.match(COMMENT, row[0]):
        return False
    cells = [cell for cell, kind in zip(row, kinds, strict=True) if kind in ("number", "clock")]
    if len(cells) > 1 and all(re.search(r"\d\W\d", cell) for cell in cells) and "number" in map(_kind, cells):
        return True
    found = [*map(_kind, cells)]
    if "number" not in found and found.count("clock") > kinds.count("clock"):  # each channel's starting time
        return False
    measured = found.count("number") + found.count("clock")
    return measured > found.count("text") and found[0] != "text"


def _titles(header: list[list[str]], width: int) -> list[str]:
    """The row of names nearest the data, joined with a row of units if one follows it."""
    rows = [[re.sub(r"^#\s*", "", row[0]), *row[1:]] for row in header if re.search(r"[^\W\d]", "".join(row))]
    rows = [row[1:] if len(row) > width and row[0][:1] in ";" else row for row in rows]  # "# x y z"
    rows = [[*row, ""] if len(row) == width - 1 > 1 else row for row in rows]  # data end in a separator
    rows = [row[:width] for row in rows if len(row) >= width and not any(row[width:])]
    if not rows:
        return [""] * width
    # Rows of processing or settings may follow the units.
    for below in range(min(_ROWS_UNDER_UNITS, len(rows) - 1)):
        if any(map(units.recognise, rows[-1 - below])) and _are_units(rows[-1 - below]):
            rows = rows[: len(rows) - below]
            break
    if _are_units(rows[-1]) and (len(rows) > 1 or width == 1):
        names = rows[-2] if len(rows) > 1 else [""]
        pairs = zip(names, (re.sub(r"^[(\[](.*)[)\]]$", r"\1", unit) for unit in rows[-1]), strict=True)
        return [
            name if unit in _NO_UNIT or name[:-1].endswith((f"[{unit}", f"({unit}")) else f"{name} [{unit}]"
            for name, unit in pairs
        ]
    return rows[-1]


def _are_units(row: list[str]) -> bool:
    """One that we do not know may be among several that we do."""
    strange = sum(cell not in _NO_UNIT and not units.recognise(cell) for cell in row)
    return strange == 0 or sum(units.recognise(cell) in units.G_PER_UNIT for cell in row) > strange


def _are_split_decimals(path: Path, rows: list[list[str]]) -> bool:
    """Whether lines such as `-0,0042` are one number each, not two."""
    pairs = [",".join(row) for row in rows]
    if not all(re.fullmatch(r"[+-]?\d+,\d+([eE][+-]?\d+)?", pair) for pair in pairs):
        return False
    if any(re.search(r"^-0,|,0\d|[eE]", pair) for pair in pairs):
        return True
    raise InputError(
        f"{path}: '{pairs[0]}' may be one number or two; add a header row that names the columns"
    )
