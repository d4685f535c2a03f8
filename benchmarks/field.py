"""The scorecard: default settings on every real structure, beside plain control charts. See docs/results.md.

python benchmarks/field.py [--fetched FOLDER] [NAME...]

Each finished split is kept, and is run again only after the code has changed.
"""

import argparse
import dataclasses
import functools
import hashlib
import logging
import os
from pathlib import Path

from study import Study

import kingpost
from kingpost.edge.durations import DAY_S
from scorecard import table, trials
from scorecard.charts import RegressionChart, SpectrumChart
from scorecard.structures import STRUCTURES, Folders, MissingError

ROOT = Path(__file__).resolve().parents[1]
AGES_DAYS = {"kingpost, at once": 0, "a day later": 1, "a month later": 30}


def measure(split):
    try:
        model = kingpost.fit(frequencies=split.baseline) if split.tabular else kingpost.fit(split.baseline)
    except kingpost.InputError as error:
        return {"refused": str(error)}
    facts, judges = model.commissioning, {}
    for name, days in ({"kingpost": 0} if split.dated else AGES_DAYS).items():
        age_s = days * DAY_S if not split.dated else typical_age_s(split)
        promise = min(facts.detects, key=lambda d, age_s=age_s: abs(d.baseline_age_s - age_s), default=None)
        fresh = functools.partial(model.scorer, baseline_age_days=days, latch=False)
        judges[name] = trials.run(fresh, split, promise) | {
            "promised": promise and dataclasses.asdict(promise)
        }
    chart = (
        RegressionChart(split.baseline) if split.tabular else SpectrumChart(split.baseline, facts.window_s)
    )
    judges[chart.name] = trials.run(chart.copy, split)
    return {"modes_hz": [mode.frequency_hz for mode in facts.modes], "judges": judges}


def typical_age_s(split):
    """Of the baseline, half way through a dated split's healthy data."""
    if split.tabular:
        return (split.healthy.index[len(split.healthy) // 2] - split.baseline.index[-1]).total_seconds()
    return split.healthy[len(split.healthy) // 2].started_s - split.baseline[-1].started_s


def code_digest():
    folders = ("kingpost/interface", "hw", "edge", "convert", "train", "benchmarks")
    files = sorted(path for folder in folders for path in (ROOT / folder).rglob("*.py"))
    return hashlib.sha256(
        b"".join(p.read_bytes() for p in files if p != Path(table.__file__).resolve())
    ).hexdigest()


def main():
    data = Path(os.environ.get("KINGPOST_DATA", ROOT.parent / "shared" / "data"))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only structures whose names begin so")
    parser.add_argument("--fetched", type=Path, default=data, help="holds the downloaded sets, at any depth")
    parser.add_argument("--keep", type=Path, default=ROOT / "build" / "field", help="for the finished splits")
    arguments = parser.parse_args()
    if arguments.fetched != data and not arguments.fetched.is_dir():
        parser.error(f"{arguments.fetched} is not a folder")
    logging.disable(logging.WARNING)
    folders, study = Folders(data, arguments.fetched), Study(arguments.keep, f"field:{code_digest()}")
    print(*table.HEADER, sep="\n", flush=True)
    for name, splits_in in STRUCTURES.items():
        if name.lower().startswith(tuple(map(str.lower, arguments.names)) or ""):
            try:
                splits = splits_in(folders)
            except MissingError as error:
                print(table.line(name, f"skipped: {error}"), flush=True)
                continue
            found = [study.step(f"{name} {n}", functools.partial(measure, s)) for n, s in enumerate(splits)]
            print(*table.lines(name, found), sep="\n", flush=True)


if __name__ == "__main__":
    main()
