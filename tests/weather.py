"""Made-up tables of three frequencies, with noise, daily warmth and frost."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

CELSIUS = "temperature [degC]"
MODES_HZ = {"f1": 4.0, "f2": 5.0, "f3": 10.0}
FROST_PERCENT = np.array([4.0, 13.0, 6.0])


def hours(mean_c, seed=0):
    """One row an hour, from each day's mean temperature. Ice forms below 0 C, and lags by half a day."""
    count = 24 * len(mean_c)
    celsius = np.interp(np.arange(count) / 24, np.arange(len(mean_c)) + 0.5, mean_c)
    rng = np.random.default_rng(seed)
    celsius += 4 * np.sin(2 * np.pi * (np.arange(count) - 9) / 24) + rng.normal(0, 0.2, count)
    cold = np.clip(-celsius / 4, 0, 1)
    frozen = lfilter([0.08], [1, -0.92], cold - cold[0]) + cold[0]
    shifts = -0.1 * (celsius[:, None] - 10) + np.outer(frozen, FROST_PERCENT) + rng.normal(0, 0.3, (count, 3))
    times = pd.date_range("2024-10-01", periods=count, freq="h", name="time")
    table = pd.DataFrame(list(MODES_HZ.values()) * np.exp(shifts / 100), times, list(MODES_HZ))
    return table.assign(**{CELSIUS: celsius})


def year_c(days, first_day=0):
    """Daily means from the first of October, with cold spells in winter."""
    day = first_day + np.arange(days)
    return 10 - 10 * np.sin(2 * np.pi * (day - 15) / 365) + 5 * np.sin(2 * np.pi * day / 13)


def lowered(table, row, percent, modes=tuple(MODES_HZ)):
    """From `row` on. `percent` may be one figure a row."""
    factor = 1 - (np.arange(len(table)) >= row) * percent / 100
    return table.assign(**{name: table[name] * factor for name in modes})


def split(table, days, thermometer=True):
    table = table if thermometer else table.drop(columns=CELSIUS)
    return table.iloc[: 24 * days], table.iloc[24 * days :]
