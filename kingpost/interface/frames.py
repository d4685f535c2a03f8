"""To and from pandas. Nothing else imports it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from kingpost.hw.errors import InputError
from kingpost.hw.recordings.frequencies import Frequencies
from kingpost.hw.recordings.text.dates import Dates
from kingpost.hw.recordings.text.frequencies import WANTED, header_of

_NAME = Path("table")
_NUMBERS = ("start_s", "end_s", "score", "rms_g", "peak_g", "temperature_c", "damage_index")


def table_of(rows: Sequence[dict[str, Any]]) -> pandas.DataFrame:
    """Indexed by `time` if every row has one. Otherwise rows are numbered, and `time` is a column."""
    table = pandas.DataFrame(rows)
    numbers = [name for name in table.columns if name in _NUMBERS or name.endswith("_hz")]
    table = table.astype(dict.fromkeys(numbers, float))
    table["time"] = pandas.to_datetime(table["time"], utc=True, format="ISO8601")
    return table.set_index("time") if table["time"].notna().all() else table


def frequencies_of(table: pandas.DataFrame, chosen: tuple[str, ...] | None) -> Frequencies:
    if not isinstance(table, pandas.DataFrame):
        raise InputError(f"a table of frequencies is a CSV file or a DataFrame, not {type(table).__name__}")
    header = header_of(_NAME, [str(title) for title in table.columns], chosen)
    times = [table.iloc[:, column.position] for column in header.times]
    if isinstance(table.index, pandas.DatetimeIndex) or (not times and table.index.name):
        times = [table.index.to_series()]
    if not (times and header.modes):
        raise InputError(f"a table of frequencies needs {WANTED}")
    if len(times) == 1 and times[0].dtype.kind == "M" and times[0].notna().all():
        since = pandas.to_datetime(times[0], utc=True) - pandas.Timestamp(0, tz="UTC")
        time_s = np.array(since.dt.total_seconds(), np.float64)
    else:
        dates = Dates(_NAME, " ".join(column.title for column in header.times))
        for number, cells in enumerate(zip(*(column.astype(str) for column in times), strict=True), 1):
            dates.add(number, " ".join(map(str, cells)))
        time_s = dates.unix_times()
    try:
        measured = table.iloc[:, [column.position for column in header.measured]]
        numbers = measured.to_numpy(np.float64, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(f"{_NAME}: a frequency or a temperature is not a number ({error})") from error
    return header.table(_NAME, time_s, numbers)
