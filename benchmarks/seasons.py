"""A simulated year of frost and traffic, one window an hour. See docs/results.md.

python benchmarks/seasons.py [--seed N]
"""

import argparse
import dataclasses
import functools
import math
import statistics

import pandas as pd

from kingpost import Recording, fit
from kingpost.edge.durations import DAY_S, HOUR_S
from kingpost.train.simulator.seasons import FIRST_NEW_YEAR_S, Change, outdoors

STRETCH_S = 30
BASELINES = [(0, 365), (0, 7), (91, 98), (182, 189), (273, 280)]  # days; 0 is 1 January
TRIAL_EVERY_DAYS, MODES = 28, 3


@functools.cache
def simulated(day, seed, change=None):
    return list(outdoors(day, 1, HOUR_S, STRETCH_S, seed, change))


def days(first, last, seed, thermometer, change=None):
    return [
        Recording.from_blocks(
            [
                b if thermometer else dataclasses.replace(b, temperature_c=None)
                for b in simulated(day, seed, change)
            ],
            FIRST_NEW_YEAR_S + day * DAY_S,
        )
        for day in range(first, last)
    ]


def hours_to_flag(scorer, day, seed, thermometer, mode):
    """A copy of the gateway meets a sudden 5 % drop in one mode."""
    onsets = (
        scorer.copy().score(days(day, day + 1, seed, thermometer, Change(day, mode=mode, drop=0.05))).onset
    )
    return int(onsets.argmax()) + 1 if onsets.any() else None


def study(first, last, seed, thermometer):
    scorer, tables, trials = fit(days(first, last, seed, thermometer)).scorer(latch=False), [], []
    for day in range(last, last + 365):
        if day % TRIAL_EVERY_DAYS == TRIAL_EVERY_DAYS // 2:
            trials += [(day, hours_to_flag(scorer, day, seed, thermometer, m)) for m in range(MODES)]
        tables.append(scorer.score(days(day, day + 1, seed, thermometer)))
    found = pd.concat(tables)
    hours = [hour for _, hour in trials if hour]
    print(
        f"baseline days {first:3} to {last:3}, {'with' if thermometer else '  no'} thermometer: "
        f"{found.onset.sum()} false episodes, {found.state.eq('normal').mean():4.0%} normal, "
        f"{found.state.eq('watch').mean():3.0%} watch; "
        f"{len(hours)} of {len(trials)} drops flagged within a day, "
        f"median {statistics.median(hours or [math.nan]):g} h; "
        f"missed on days {[day for day, hour in trials if not hour]}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for baseline in BASELINES:
        for with_thermometer in (True, False):
            study(*baseline, arguments.seed, with_thermometer)
