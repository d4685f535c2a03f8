"""Natural frequencies through time, as another tool has tracked them."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kingpost.hw.errors import InputError
from kingpost.hw.recordings.given import Given
from kingpost.hw.samples import BELIEVABLE_C

Values = NDArray[np.float64]

MOST_MODES, MOST_ROWS = 32, 5_000_000

_MOST_SHARED_TIMES = 0.1  # of the rows. A logger on local time repeats an hour each autumn


@dataclass(frozen=True, eq=False)
class Frequencies:
    """One row a measurement, oldest first. `kingpost.read_frequencies` makes one."""

    path: Path
    modes: tuple[str, ...]  # the columns' names
    time_s: Values  # Unix time
    frequencies_hz: Values  # rows x modes; NaN where a mode was not seen
    temperature_c: Values  # NaN where there is no reading
    given: Given | None = None  # what the file was opened with; None if `path` is only a name

    @classmethod
    def tidied(
        cls, path: Path, modes: Sequence[str], time_s: Values, frequencies_hz: Values, temperature_c: Values
    ) -> "Frequencies":
        """From rows in any order. One that stands twice counts once, and error codes count as empty."""
        if len(modes) > MOST_MODES:
            raise InputError(
                f"{path}: has {len(modes)} columns of frequencies, and the limit is {MOST_MODES}"
            )
        folded = [name.casefold() for name in modes]
        if repeated := [name for name in modes if folded.count(name.casefold()) > 1]:
            raise InputError(f"{path}: more than one column is named '{repeated[0]}'")
        if not len(time_s):
            raise InputError(f"{path}: holds no rows")
        seen = np.isfinite(frequencies_hz) & (frequencies_hz > 0)
        believable = (temperature_c > BELIEVABLE_C[0]) & (temperature_c < BELIEVABLE_C[1])
        rows = np.column_stack(
            [time_s, np.where(believable, temperature_c, np.inf), np.where(seen, frequencies_hz, np.inf)]
        )
        rows = np.unique(rows, axis=0)  # sorted by time; infinity, unlike NaN, equals itself
        rows[np.isinf(rows)] = np.nan
        if len(rows) - len(np.unique(rows[:, 0])) > max(1, _MOST_SHARED_TIMES * len(rows)):
            raise InputError(
                f"{path}: has several rows for the same time; give each measurement one row with its "
                "time of day, and each mode a column"
            )
        return cls(path, tuple(modes), rows[:, 0], rows[:, 2:], rows[:, 1])

    def __len__(self) -> int:
        return len(self.time_s)

    @property
    def started_s(self) -> float:
        return float(self.time_s[0])

    def of_modes(self, modes: Sequence[str], owner: str) -> "Frequencies":
        """With just these columns, in this order, whatever their case. `owner` is what needs them."""
        own = [name.casefold() for name in self.modes]
        if missing := [name for name in modes if name.casefold() not in own]:
            raise InputError(
                f"{self.path}: lacks the column {', '.join(missing)}, which {owner} has; "
                f"its frequencies are {', '.join(self.modes)}"
            )
        columns = [own.index(name.casefold()) for name in modes]
        return dataclasses.replace(self, modes=tuple(modes), frequencies_hz=self.frequencies_hz[:, columns])
