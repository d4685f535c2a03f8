"""Z24's year and KW51's retrofit, through the product's own correction and alarm. See docs/results.md.

python benchmarks/years.py Z24.csv KW51.csv

Each file has a column of dates, then frequencies (f...), then Temp, then label (0 healthy, 1 changed).
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow.csv

from kingpost.edge.alarm.machine import Alarm
from kingpost.edge.alarm.spec import Labels
from kingpost.train.fit.calibrate import Series, calibrate


def study(path, trained_share, thermometer):
    table = pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(timestamp_parsers=["%Y-%m-%d %H:%M"]))
    time_s = table[0].to_numpy().astype("datetime64[s]").astype(float)
    hz = np.array([table[name].to_numpy() for name in table.column_names if name.startswith("f")]).T
    changed = table["label"].to_numpy() > 0
    count = int(trained_share * (~changed).sum())
    usual_hz = np.nanmedian(hz[:count], axis=0)
    celsius = table["Temp"].to_numpy() if thermometer else np.full(len(hz), np.nan)
    series = Series(time_s, 100 * np.log(hz / usual_hz), np.empty((len(hz), 0)), celsius)
    labels = Labels(usual_hz, ("the deck",) * len(usual_hz), ())
    alarm = Alarm(calibrate(series[:count], float(np.median(np.diff(time_s))), 1.0, labels, dated=True))
    found = []
    for evidence in series[count:].evidence(since_s=time_s[count - 1]):
        found.append(alarm.judge(evidence))
        alarm.latched = None
    states, changed = np.array([judgement.state for judgement in found]), changed[count:]
    healthy = ", ".join(f"{np.mean(states[~changed] == s):.1%} {s}" for s in ("normal", "watch", "unknown", "damage"))
    first = next((i for i in np.flatnonzero(changed) if states[i] == "damage"), None)
    print(f"{path.name}, first {trained_share:.0%} of healthy rows, {'with' if thermometer else 'no'} thermometer")
    print(f"  healthy ({(~changed).sum()} rows, down to {np.nanmin(table['Temp'].to_numpy()[count:][~changed]):.0f} C): {healthy}")
    print(f"  changed ({changed.sum()} rows): {np.mean(states[changed] == 'damage'):.1%} damage")
    if first is not None:
        print(f"  first flag, {table[0][count + int(first)]}: {found[first].reason}")


if __name__ == "__main__":
    z24, kw51 = map(Path, sys.argv[1:])
    for arguments in [(z24, 0.75, True), (z24, 0.75, False), (z24, 0.05, True), (z24, 0.05, False)]:
        study(*arguments)
    for arguments in [(kw51, 0.75, True), (kw51, 0.45, True)]:  # the second has seen no frost
        study(*arguments)
