"""What each column of a text table measures."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kingpost.hw import units
from kingpost.hw.errors import InputError
from kingpost.hw.recordings.csv_layout import MISSING, Layout
from kingpost.hw.samples import numbered_channels

_TIME = re.compile(
    r"(.*[ _])?(t|time|timestamp|seconds|millis|micros|zeit|temps|tiempo)([ _].*)?", re.IGNORECASE
)
_TEMPERATURE = re.compile(r"(.*[ _])?temp(erature?)?(\d*|[ _].*)", re.IGNORECASE)
_COUNTER = re.compile(r"#|n|no\.?|i|id|idx|index|row|samples?|count(er)?", re.IGNORECASE)
_UNIT_IN_TITLE = (r"(.*?)\s*\[(.*)\]", r"(.*?)\s*\((.*)\)", r"(.+?)(?: in |\s*/\s*)(.+)", r"(.+)[_ ](.+)")
_ROWS_THAT_SHOW_A_RAMP = 20


@dataclass(frozen=True)
class Column:
    position: int
    name: str
    unit: str | None


@dataclass(frozen=True)
class Columns:
    acceleration: list[Column]
    time: Column | None
    temperature: Column | None
    ignored: list[str]

    @property
    def channels(self) -> tuple[str, ...]:
        names = tuple(column.name for column in self.acceleration)
        return names if all(names) else numbered_channels(len(names))


def assign_columns(path: Path, layout: Layout) -> Columns:
    columns = [_column(position, title) for position, title in enumerate(layout.titles)]
    for column in columns:
        measures = column.unit in units.G_PER_UNIT or column.unit in units.SECONDS_PER_UNIT
        if measures and layout.kinds[column.position] == "text":
            example = layout.rows[0][column.position]
            raise InputError(f"{path}: column '{column.name}' holds text such as {example!r}, not numbers")
    numeric = [c for c in columns if layout.kinds[c.position] == "number"]
    # A named column with nothing in it so far is a dead channel, not a spare separator.
    numeric += [c for c in columns if layout.kinds[c.position] == "empty" and c.unit]
    ramps = [c for c in numeric if c.unit not in units.G_PER_UNIT and _only_rises(layout, c.position)]
    times = [c for c in columns if layout.kinds[c.position] == "clock"]
    times += [c for c in numeric if c.unit in units.SECONDS_PER_UNIT]
    times += [
        c for c in ramps if not c.unit and (_TIME.fullmatch(c.name) or (not c.name and c.position == 0))
    ]
    temperatures = [c for c in numeric if c.unit in units.CELSIUS_FROM_UNIT]
    temperatures += [c for c in numeric if not c.unit and _TEMPERATURE.fullmatch(c.name)]
    times += [c for c in numeric if not c.unit and c.position == 0 and _TIME.fullmatch(c.name)]
    others = [*times, *temperatures, *ramps, *(c for c in numeric if _COUNTER.fullmatch(c.name))]
    acceleration = [c for c in numeric if c.unit in units.G_PER_UNIT]
    acceleration = acceleration or [c for c in numeric if not c.unit and c not in others]
    names = [column.name for column in acceleration if column.name]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise InputError(f"{path}: more than one column is named '{repeated.pop()}'")
    times.sort(key=lambda column: not column.name and layout.kinds[column.position] != "clock")
    used = [*acceleration, *times[:1], *temperatures[:1]]
    return Columns(
        sorted(acceleration, key=lambda column: column.position),
        times[0] if times else None,
        temperatures[0] if temperatures else None,
        [layout.titles[c.position] for c in columns if c not in used and layout.titles[c.position]],
    )


def _column(position: int, title: str) -> Column:
    for pattern in _UNIT_IN_TITLE:
        if match := re.fullmatch(pattern, title):
            name, unit = match[1], units.recognise(match[2])
            if match[2] in MISSING:
                return Column(position, name, None)
            if unit and (pattern is not _UNIT_IN_TITLE[-1] or _is_unit_suffix(name, match[2], unit)):
                return Column(position, name, unit)
    return Column(
        position, title, units.recognise(title) if title.lower() in ("seconds", "millis", "micros") else None
    )


def _is_unit_suffix(name: str, suffix: str, unit: str) -> bool:
    """`time_s` and `x_g` carry units; `pier_S`, `deck_C` and `Sensor G` are just names."""
    if _TIME.fullmatch(name):
        return unit in units.SECONDS_PER_UNIT
    if _TEMPERATURE.fullmatch(name):
        return unit in units.CELSIUS_FROM_UNIT
    return suffix != "G" and (unit in units.G_PER_UNIT or len(suffix) > 1)


def _only_rises(layout: Layout, position: int) -> bool:
    """Vibration never does, so such a column is a clock or a counter."""
    cells = [row[position].replace(",", ".") for row in layout.rows[:2000]]
    try:
        steps = np.diff(np.array([cell for cell in cells if cell not in MISSING], np.float64))
    except ValueError:
        return False
    return len(steps) >= _ROWS_THAT_SHOW_A_RAMP and bool((steps >= 0).all() and (steps > 0).mean() > 0.1)
