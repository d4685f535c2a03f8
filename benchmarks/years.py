"""Z24's year and KW51's retrofit, through the product's own correction and alarm. See docs/results.md.

python benchmarks/years.py Z24.csv bridgebeat_data.js
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kingpost.edge.alarm.machine import Alarm
from kingpost.edge.alarm.spec import Labels
from kingpost.train.fit.calibrate import Series, calibrate


@dataclass(frozen=True)
class Year:
    name: str
    dates: np.ndarray
    hz: np.ndarray  # rows x modes
    celsius: np.ndarray
    changed: np.ndarray


def z24(path):
    """Columns: date, four frequencies, temperature, label."""
    rows = np.loadtxt(path, str, delimiter=",", skiprows=1)
    dates = np.array([f"{day}T{clock:0>5}" for day, clock in map(str.split, rows[:, 0])], "datetime64[s]")
    values = rows[:, 1:].astype(float)
    return Year("Z24", dates, values[:, :4], values[:, 4], values[:, 5] > 0)


def kw51(path):
    text = path.read_text()
    found = json.loads(text[text.index("{") : text.rindex("}") + 1])
    dates = np.array(found["date"], "datetime64[s]")
    retrofit = dates >= np.datetime64(found["meta"]["retrofit"][0])
    return Year("KW51", dates, np.array(found["f"], float)[:, None], np.array(found["T"], float), retrofit)


def study(year, trained_share, thermometer):
    time_s = year.dates.astype(float)
    count = int(trained_share * (~year.changed).sum())
    usual_hz = np.nanmedian(year.hz[:count], axis=0)
    celsius = year.celsius if thermometer else np.full(len(time_s), np.nan)
    series = Series(time_s, 100 * np.log(year.hz / usual_hz), np.empty((len(time_s), 0)), celsius)
    labels = Labels(usual_hz, ("the deck",) * len(usual_hz), ())
    alarm = Alarm(calibrate(series[:count], float(np.median(np.diff(time_s))), 1.0, labels, dated=True))
    found = []
    for evidence in series[count:].evidence(since_s=time_s[count - 1]):
        found.append(alarm.judge(evidence))
        alarm.latched = None
    states, changed = np.array([judgement.state for judgement in found]), year.changed[count:]
    shares = (f"{np.mean(states[~changed] == s):.1%} {s}" for s in ("normal", "watch", "unknown", "damage"))
    coldest = np.nanmin(year.celsius[count:][~changed])
    print(f"{year.name}, first {trained_share:.0%} of healthy rows, thermometer: {thermometer}")
    print(f"  healthy ({(~changed).sum()} rows, down to {coldest:.0f} C): {', '.join(shares)}")
    print(f"  changed ({changed.sum()} rows): {np.mean(states[changed] == 'damage'):.1%} damage")
    for first in np.flatnonzero(changed & (states == "damage"))[:1]:
        print(f"  first flag, {year.dates[count + first]}: {found[first].reason}")


if __name__ == "__main__":
    bridge, railway = z24(Path(sys.argv[1])), kw51(Path(sys.argv[2]))
    for share in (0.75, 0.05):  # the second is one week
        study(bridge, share, True)
        study(bridge, share, False)
    for share in (0.75, 0.45):  # the second has seen no frost
        study(railway, share, True)
