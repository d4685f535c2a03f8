"""Labelled recordings for the studies, each split by recording and in time order."""

import datetime
import functools
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
from scipy.io import whosmat
from scipy.signal import resample_poly

from kingpost import Recording, read
from kingpost.edge.durations import DAY_S, HOUR_S
from kingpost.hw.samples import Block
from kingpost.train.simulator import seasons, truss

RATE_HZ, WINDOW_S = 100, 10
Z24_REFERENCES = ("R1V", "R2L", "R2T", "R2V", "R3V")
Z24_STATES = {
    "01": "healthy",
    "06": "pier lowered",
    "07": "foundation tilted",
    "10": "spalling",
    "11": "landslide",
    "12": "hinge failure",
    "14": "anchor heads",
}
Z24_BASELINES = {("01", "02"): ("03", "04", "06", "07"), ("08",): ("10", "11", "12", "14", "16")}
Z24_FOLDS = ((1, 2, 3), (4, 5, 6), (7, 8, 9))  # the set-ups held out
KW51_RETROFIT = (datetime.date(2019, 5, 15), datetime.date(2019, 9, 27))
KW51_RECORDS = 600  # of each state at most, evenly spread: the paper's number
TRUSS_BAYS, TRUSS_BAR, TRUSS_RECORDS, TRUSS_EVERY_S = (2, 4, 6, 8), 50, 120, 73 * HOUR_S


@dataclass(frozen=True)
class Data:
    """Recordings by label."""

    training: dict
    test: dict

    def whole(self):
        return {label: self.training[label] + self.test[label] for label in self.training}


@functools.cache
def load(name):
    """`z24:FOLDER`, `kw51:FOLDER` or `truss`."""
    kind, _, folder = name.partition(":")
    if name == "truss":
        return _two_thirds(
            {"healthy": truss_year(None), "corroded": truss_year(truss.Corrosion(TRUSS_BAR, "severe"))}
        )
    if kind not in ("z24", "kw51") or not folder:
        raise SystemExit(f"{name}: the data must be z24:FOLDER, kw51:FOLDER or truss")
    return _z24(Path(folder)) if kind == "z24" else _kw51(Path(folder))


def z24_setups(folder, scenario):
    """Recordings by set-up number, from the official ambient tests or a copy of their reference channels."""
    setups = {}
    for path in sorted(folder.rglob(f"{scenario}setup*.mat")):
        if "fvt" not in str(path.relative_to(folder)).lower():
            named = "labelshulp" in (name for name, _, _ in whosmat(path))
            found = read(path, rate_hz=RATE_HZ, unit="g", channels=Z24_REFERENCES if named else None)
            setups[int(path.name[7:9])] = Recording.from_array(found.to_array(), RATE_HZ, "g", name=path.name)
    if not setups:
        raise SystemExit(f"{folder} holds no {scenario}setupMM.mat")
    return setups


def z24_folds(folder):
    """For the healthy-only protocol: each fold's baseline, its held-out recordings, and those by scenario."""
    for references, scenarios in Z24_BASELINES.items():
        healthy = [pair for reference in references for pair in z24_setups(folder, reference).items()]
        damaged = {scenario: list(z24_setups(folder, scenario).values()) for scenario in scenarios}
        for fold in Z24_FOLDS:
            baseline = [item for number, item in healthy if number not in fold]
            yield baseline, [item for number, item in healthy if number in fold], damaged


def truss_year(corrosion):
    """Minutes of traffic on the simulated truss with four triaxial sensors, at all seasons and hours."""
    days, seed = TRUSS_RECORDS * TRUSS_EVERY_S / DAY_S, int(corrosion is not None)
    blocks = seasons.outdoors(0, days, TRUSS_EVERY_S, 60, seed, seasons.Change(0, corrosion), TRUSS_BAYS)
    return [
        Recording.from_blocks(
            [Block(block.accel_g, block.rate_hz, 0, temperature_c=block.temperature_c)],
            seasons.FIRST_NEW_YEAR_S + block.index / block.rate_hz,
        )
        for block in blocks
    ]


def _z24(folder):
    setups = {label: z24_setups(folder, scenario) for scenario, label in Z24_STATES.items()}

    def part(numbers):
        return {
            label: [item for number, item in found.items() if number in numbers]
            for label, found in setups.items()
        }

    return Data(part(range(1, 7)), part(range(7, 10)))


def _kw51(folder):
    """Before and after the retrofit, at 100 Hz. A channel with holes stays NaN, and is set aside."""
    paths = {"healthy": [], "retrofitted": []}
    for path in sorted(folder.rglob("ambient_*.mat"), key=lambda path: path.name):
        date = datetime.datetime.strptime(path.stem, "ambient_%Y%m%d_%H%M%S").replace(tzinfo=datetime.UTC)
        if not KW51_RETROFIT[0] <= date.date() <= KW51_RETROFIT[1]:
            paths["healthy" if date.date() < KW51_RETROFIT[0] else "retrofitted"].append((path, date))
    if not all(paths.values()):
        raise SystemExit(f"{folder} needs ambient_*.mat files from both before and after the retrofit")
    return _two_thirds(
        {
            label: [_kw51_record(*item) for item in found[:: -(-len(found) // KW51_RECORDS)]]
            for label, found in paths.items()
        }
    )


def _kw51_record(path, date):
    found = read(path)
    blocks = list(found.blocks())
    ratio = Fraction(RATE_HZ / found.rate_hz).limit_denominator(2000)
    accel_g = np.concatenate([block.accel_g for block in blocks])
    accel_g = np.float32(resample_poly(accel_g - accel_g.mean(axis=0), ratio.numerator, ratio.denominator))
    celsius = np.nan if blocks[0].temperature_c is None else blocks[0].mean_temperature_c
    return Recording.from_array(accel_g, RATE_HZ, "g", start=date, temperature_c=celsius, name=path.name)


def _two_thirds(labelled):
    return Data(
        {label: found[: 2 * len(found) // 3] for label, found in labelled.items()},
        {label: found[2 * len(found) // 3 :] for label, found in labelled.items()},
    )
