"""What each column of a file measures, and which of them are the channels."""

import dataclasses
import fnmatch
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kingpost.hw import units
from kingpost.hw.errors import CHANNELS, FREQUENCIES, SENSITIVITY, InputError, Phrase
from kingpost.hw.recordings.given import Given
from kingpost.hw.samples import numbered_channels

_TIME = re.compile(
    r"(.*[ _])?(t|time|timestamp|seconds|millis|micros|zeit|temps|tiempo)([ _].*)?", re.IGNORECASE
)
_TEMPERATURE = re.compile(r"(.*[ _])?temp(erature?)?(\d*|[ _].*)", re.IGNORECASE)
_COUNTER = re.compile(r"#|n|no\.?|i|id|idx|index|row|samples?|count(er)?", re.IGNORECASE)
_NOT_THE_STRUCTURES = re.compile(r"cpu|board|panel|ptemp|internal|chip|logger|batt", re.IGNORECASE)
_OTHER_QUANTITY = re.compile(r"strain|batt|humid|pressure|gyro|displacement|force", re.IGNORECASE)
_LETTERED = re.compile(r"(.+?)(?:_|\s*\()([a-z])\)?", re.IGNORECASE)
_UNIT_IN_TITLE = (r"(.*?)\s*\[(.*)\]", r"(.*?)\s*\((.*)\)", r"(.+?)(?: in |\s*/\s*)(.+)", r"(.+)[_ ](.+)")
_NO_UNIT = ("", "-", "none", "na", "n/a", "null", "counts", "count", "lsb", "raw")
_MOST_LISTED = 12

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Column:
    position: int
    name: str
    unit: str | None
    title: str = ""  # as the file has it


@dataclass(frozen=True)
class Columns:
    acceleration: list[Column]
    time: Column | None
    temperature: Column | None
    ignored: list[Column]

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.acceleration)


def titled(position: int, title: str) -> Column:
    """From a title that may hold a unit."""
    for pattern in _UNIT_IN_TITLE:
        if match := re.fullmatch(pattern, title):
            name, unit = match[1], units.recognise(match[2])
            if match[2].lower() in _NO_UNIT and pattern in _UNIT_IN_TITLE[:2]:
                return Column(position, name, None, title)
            if unit and (pattern is not _UNIT_IN_TITLE[-1] or _is_unit_suffix(name, match[2], unit)):
                return Column(position, name, unit, title)
    return Column(
        position,
        title,
        units.recognise(title) if title.lower() in ("seconds", "millis", "micros") else None,
        title,
    )


def all_titled(titles: Sequence[str]) -> list[Column]:
    """Among Pier (A), Pier (B) and Pier (C), the letters are names, not amperes or degrees."""
    letters: dict[str, set[str]] = {}
    matches = [_LETTERED.fullmatch(title) for title in titles]
    for match in filter(None, matches):
        letters.setdefault(match[1], set()).add(match[2].lower())
    series = {
        stem for stem, found in letters.items() if len(found) > 2 or (len(found) > 1 and found & set("abde"))
    }
    return [
        Column(position, title, None, title) if match and match[1] in series else titled(position, title)
        for position, (title, match) in enumerate(zip(titles, matches, strict=True))
    ]


def labelled(position: int, name: str, unit: str) -> Column:
    """From a format that has a field for the unit. One that we do not know is another quantity's."""
    if unit.strip().lower() in _NO_UNIT:
        return titled(position, name.strip())
    return Column(position, name.strip(), units.recognise(unit) or unit.strip(), f"{name} [{unit}]")


def assign(
    path: Path,
    numeric: Sequence[Column],
    given: Given,
    clocks: Sequence[Column] = (),
    ramps: Sequence[Column] = (),
) -> Columns:
    """`clocks` hold dates or times of day. `ramps` only ever rise."""
    times = [*clocks, *(c for c in numeric if c.unit in units.SECONDS_PER_UNIT)]
    times += [
        c for c in ramps if not c.unit and (_TIME.fullmatch(c.name) or (not c.name and c.position == 0))
    ]
    temperatures = _temperatures(numeric)
    times += [c for c in numeric if not c.unit and c.position == 0 and _TIME.fullmatch(c.name)]
    times.sort(key=lambda column: not column.name and column not in clocks)
    others = [
        *times,
        *temperatures,
        *ramps,
        *(c for c in numeric if _COUNTER.fullmatch(c.name) or _OTHER_QUANTITY.search(c.name)),
    ]
    stated = [
        c
        for c in numeric
        if c.unit in units.G_PER_UNIT or (c.unit in units.MV_PER_UNIT and given.sensitivity_mv_per_g)
    ]
    usual = sorted(stated or [c for c in numeric if not c.unit and c not in others], key=lambda c: c.position)
    if not all(column.name for column in usual):
        names = numbered_channels(len(usual))
        usual = [dataclasses.replace(column, name=name) for column, name in zip(usual, names, strict=True)]
    taken = {column.position for column in usual}
    named = named_columns(path, [*usual, *(c for c in numeric if c.position not in taken)], given)
    chosen = [column for column in named if column not in temperatures] or usual
    for column in chosen:
        if column.unit and column.unit not in units.G_PER_UNIT | units.MV_PER_UNIT:
            raise InputError(f"{path}: channel {column.name} is in {column.unit}, which is no acceleration")
    temperatures = structure_temperatures(numeric, named)
    if repeated := {c.name for c in chosen if sum(other.name == c.name for other in chosen) > 1}:
        raise InputError(f"{path}: more than one column is named '{repeated.pop()}'")
    taken = {column.position for column in chosen}
    time, temperature = (
        next((c for c in group if c.position not in taken), None) for group in (times, temperatures)
    )
    ignored = [
        c for c in (*numeric, *clocks) if c.position not in taken and c not in (time, temperature) and c.name
    ]
    return Columns(chosen, time, temperature, ignored)


def structure_temperatures(columns: Sequence[Column], named: Sequence[Column] = ()) -> list[Column]:
    """Those that the user has `named`, or else all but a logger's own. The first is the one to use."""
    every = _temperatures(columns)
    found = [c for c in named if c in every] or [c for c in every if not _NOT_THE_STRUCTURES.search(c.name)]
    if len(found) > 1:
        log.warning(
            "of the temperatures %s, the first is used; to choose, name one among the --channels",
            _listed([column.name for column in found]),
        )
    return found


def require_acceleration(path: Path, columns: Columns, titles: Sequence[str] = ()) -> None:
    if not columns.acceleration:
        found = (
            _listed(titles or [column.title for column in columns.ignored])
            or "its only numbers just count up"
        )
        stated = {column.unit for column in columns.ignored}
        advice: Phrase = ()
        if stated & units.MV_PER_UNIT.keys():
            volts = SENSITIVITY.like("MV_PER_G")
            advice = "; for volts give ", volts, ", and ", CHANNELS, " if not all are accelerometers"
        elif "hz" in stated:
            advice = "; a table of natural frequencies needs a model trained with ", FREQUENCIES
        raise InputError(f"{path}: no column is an acceleration in g, mg or m/s2 ({found})", *advice)


def is_time(column: Column) -> bool:
    return not column.unit and bool(_TIME.fullmatch(column.name))


def _temperatures(columns: Sequence[Column]) -> list[Column]:
    stated = [c for c in columns if c.unit in units.CELSIUS_FROM_UNIT]
    return stated + [c for c in columns if not c.unit and _TEMPERATURE.fullmatch(c.name)]


def named_columns(path: Path, columns: list[Column], given: Given) -> list[Column]:
    chosen: list[Column] = []
    for wanted in given.channels or ():
        found = [c for c in columns if c.name and c.name in (wanted, titled(0, wanted).name)]
        if not (found := found or [c for c in columns if fnmatch.fnmatchcase(c.name, wanted)]):
            raise InputError(f"{path}: has no channel {wanted}; it has {_listed([c.name for c in columns])}")
        chosen += [column for column in found if column not in chosen]
    return chosen


def _listed(names: Sequence[str]) -> str:
    names = [name for name in names if name]
    return ", ".join(names[:_MOST_LISTED]) + f" and {len(names) - _MOST_LISTED} more" * (
        len(names) > _MOST_LISTED
    )


def _is_unit_suffix(name: str, suffix: str, unit: str) -> bool:
    """`time_s` and `x_g` carry units; `pier_S`, `deck_C` and `Sensor G` are just names."""
    if _TIME.fullmatch(name):
        return unit in units.SECONDS_PER_UNIT
    if _TEMPERATURE.fullmatch(name):
        return unit in units.CELSIUS_FROM_UNIT
    return suffix != "G" and (unit in units.G_PER_UNIT or len(suffix) > 1)
