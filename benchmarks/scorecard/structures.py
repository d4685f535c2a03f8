"""Every real structure at hand, split by recording or by time into a baseline and what came after."""

import json
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from datasets import RATE_HZ, z24_folds

import kingpost
from kingpost import Recording

Z24_WEEKS = ("1997-11-11", "1998-02-20", "1998-06-17")
YONGHE_DAYS = ("01-01", "01-17", "02-03", "03-19", "03-30", "04-19", "05-05", "05-18", "07-31")
PAINTER_STRONGEST = "2022-12-20T10:34"


class MissingError(Exception):
    """The data have not been fetched."""


@dataclass(frozen=True)
class Split:
    """Each part is a list of recordings, or one table of frequencies indexed by time."""

    baseline: list | pd.DataFrame
    healthy: list | pd.DataFrame
    changes: dict = field(default_factory=dict)  # real ones, by name
    step_below_hz: float = np.inf  # above it lies machinery, which a change of stiffness would not move

    @property
    def tabular(self):
        return isinstance(self.baseline, pd.DataFrame)

    @property
    def dated(self):
        return self.tabular or self.healthy[0].started_s is not None


class Folders:
    def __init__(self, *folders):
        self._folders = [folder for folder in folders if folder.is_dir()]

    def holding(self, pattern):
        for folder in self._folders:
            if any(folder.rglob(pattern)):
                return folder
        raise MissingError(f"{pattern} is in neither the data folder nor the fetched one")

    def find(self, pattern):
        return min(self.holding(pattern).rglob(pattern))


def part(recording, start, stop):
    """Samples `start` to `stop` of a gap-free recording, with their date if it has one."""
    date_s = recording.started_s and recording.started_s + start / recording.rate_hz
    samples = recording.to_array()[start:stop]
    return Recording.from_array(samples, recording.rate_hz, "g", channels=recording.channels, start=date_s)


def in_time(recording, seconds, **more):
    cut = round(seconds * recording.rate_hz)
    return [Split([part(recording, 0, cut)], [part(recording, cut, None)], **more)]


def z24_tests(folders):
    return [Split(*fold) for fold in z24_folds(folders.holding("01setup01*.mat"))]


def palisaden(folders):
    ambient = kingpost.read(folders.find("palisaden/ambient.npy"), rate_hz=RATE_HZ, unit="g")
    return in_time(ambient, 3600, step_below_hz=8)


def qugs(folders):
    healthy, damaged = (
        kingpost.read(folders.find(f"qugs/{name}.csv"), rate_hz=1024, unit="g")
        for name in ("healthy", "damaged")
    )
    return in_time(healthy, 20, changes={"bolts": [damaged]})


def unibw(folders):
    return in_time(kingpost.read(folders.find("unibw/load_test.csv")), 480)


def footbridge(folders):
    first, second = (kingpost.read(folders.find(f"footbridge/testVI_{n}.lvm")) for n in (1, 2))
    return [Split([first], [second])]


def footbridge_fast(folders):
    return in_time(kingpost.read(folders.find("footbridge/TestBridge_1.lvm")), 6)


def dropbear(folders):
    """The support rests twice a test at each of its positions. Each lower one is a real loss of stiffness."""

    def rests(name):
        table = np.loadtxt(folders.find(f"dropbear/{name}.txt"), skiprows=9)
        lowest, highest = np.quantile(table[:, 2], [0.05, 0.95])
        position = 1 + 5 * (table[:, 2] - lowest) / (highest - lowest)
        resting = np.where(np.abs(position - position.round()) < 0.15, position.round(), 0)
        found = {}
        for rows in np.split(np.arange(len(table)), np.flatnonzero(np.diff(resting)) + 1):
            if resting[rows[0]] and len(rows) > 2500:  # volts stand in for g: no scale is stated
                found.setdefault(int(resting[rows[0]]), []).append(
                    Recording.from_array(table[rows, :2], 5000, "g")
                )
        return found

    first, second = rests("test0"), rests("test1")
    return [Split(first[5], second[5], {f"position {n}": second[n] for n in (4, 3, 2, 1)})]


def telegraph(folders):
    found = np.load(folders.find("telegraph/traffic.npz"))
    records = [
        Recording.from_array((counts - 32768.0) * 0.015258789, 200, "mg", channels=found["nodes"], start=date)
        for counts, date in zip(found["counts"], found["started"], strict=True)
    ]
    return [Split(records[:21], records[21:])]


def turbine(folders):
    return in_time(kingpost.read(folders.find("turbine/parked.csv")), 360)


def cantilever(folders):
    """Three blows share one tip mass. Each other mass is a real change."""
    blows = [Recording.from_array(x, 1651.6, "g") for x in np.load(folders.find("cantilever/blows.npy"))]
    others = {"26.6 Hz": [0], "22.8 Hz": [1], "22.1 Hz": [2], "14.4 Hz": [6, 7], "11.2 Hz": [8]}
    return [Split(blows[3:5], blows[5:6], {name: [blows[n] for n in rows] for name, rows in others.items()})]


def painter(folders):
    """Nobody labelled damage, but a mode stayed lower after the strongest earthquake."""
    found = np.load(folders.find("painter/earthquakes.npz"))
    quakes = {date: Recording.from_array(found[date], RATE_HZ, "m/s2", start=date) for date in sorted(found)}
    before = [quake for date, quake in quakes.items() if date < PAINTER_STRONGEST]
    return [Split(before[:8], before[8:], {"2022 earthquake": list(quakes.values())[len(before) :]})]


def unison(folders):
    runs = [np.loadtxt(folders.find(f"wn_0{n}.dat"))[:, 2:7] * [-9.8, 2, 2, 1, 1] for n in (1, 2, 3)]
    recordings = [Recording.from_array(run, RATE_HZ, "m/s2") for run in runs]
    return [Split(recordings[:2], recordings[2:])]


def of_table(table, changed, baseline, change, thermometer=True):
    """`changed` and `baseline` mark rows. The healthy rows after the baseline are the test."""
    table = table if thermometer else table.drop(columns="temperature [degC]")
    later = table.index > table.index[baseline][-1]
    return Split(table[baseline], table[later & ~changed], {change: table[changed]})


def z24_year(folders, weeks, thermometer):
    """With no `weeks`, the baseline is the first three quarters of the healthy rows."""
    table = pd.read_csv(folders.find("Z24.csv"), index_col=0, parse_dates=True)
    changed = table.pop("label").to_numpy() > 0
    table = table.rename(columns={"Temp": "temperature [degC]"})
    baselines = [
        (table.index >= day) & (table.index < day + pd.Timedelta(days=7)) for day in pd.to_datetime(weeks)
    ]
    first_rows = np.arange(len(table)) < int(0.75 * (~changed).sum())
    return [of_table(table, changed, rows, "damage", thermometer) for rows in baselines or [first_rows]]


def kw51(folders, share):
    text = folders.find("bridgebeat_data.js").read_text()
    found = json.loads(text[text.index("{") : text.rindex("}") + 1])
    table = pd.DataFrame(
        {"f5 [Hz]": found["f"], "temperature [degC]": found["T"]}, pd.to_datetime(found["date"])
    )
    changed = table.index >= found["meta"]["retrofit"][0]
    return [of_table(table, changed, np.arange(len(table)) < int(share * (~changed).sum()), "retrofit")]


def yonghe(folders, days):
    hz = np.loadtxt(folders.find("Yonghe_Modal_FDD.csv"), delimiter=",").T
    hours = [
        pd.Timestamp(f"2008-{day}") + pd.Timedelta(hours=hour) for day in YONGHE_DAYS for hour in range(24)
    ]
    table = pd.DataFrame(hz, pd.DatetimeIndex(hours), [f"f{n} [Hz]" for n in range(1, 5)])
    day = np.arange(len(table)) // 24
    return [of_table(table, day == len(YONGHE_DAYS) - 1, day < days, "damage")]


# Each takes the folders, and gives one split or several. The results of several are pooled.
STRUCTURES = {
    "Z24 damage tests, six folds": z24_tests,
    "Palisaden, 1 h": palisaden,
    "QUGS, 20 s": qugs,
    "UNISON, two runs": unison,
    "Turbine, 6 min": turbine,
    "Cantilever, two blows": cantilever,
    "DROPBEAR, position 5": dropbear,
    "Telegraph, 21 records": telegraph,
    "Painter Street, 8 earthquakes": painter,
    "UniBw, 8 min": unibw,
    "Footbridge, 44 s": footbridge,
    "Footbridge, 6 s at 6,400 Hz": footbridge_fast,
    "Z24 year, 75 %": lambda folders: z24_year(folders, [], True),
    "Z24 year, 75 %, no thermometer": lambda folders: z24_year(folders, [], False),
    "Z24 year, three single weeks": lambda folders: z24_year(folders, Z24_WEEKS, True),
    "Z24 year, three single weeks, no thermometer": lambda folders: z24_year(folders, Z24_WEEKS, False),
    "KW51, 75 %": lambda folders: kw51(folders, 0.75),
    "KW51, 45 %, before the frost": lambda folders: kw51(folders, 0.45),
    "Yonghe, four days": lambda folders: yonghe(folders, 4),
    "Yonghe, six days": lambda folders: yonghe(folders, 6),
}
