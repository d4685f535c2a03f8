"""A simulated year of frost and traffic, one window an hour. See docs/results.md.

python benchmarks/seasons.py [--seed N]
"""

import argparse
import copy
import dataclasses

from common import fit, share

from kingpost.edge.alarm.drift import DAY_S, HOUR_S
from kingpost.edge.monitor import Monitor
from kingpost.hw.recordings import in_memory
from kingpost.train.evaluate import unlatched
from kingpost.train.simulator.seasons import FIRST_NEW_YEAR_S, Change, outdoors

STRETCH_S = 30


def main(seed):
    history = list(outdoors(0, 730, HOUR_S, STRETCH_S, seed))

    def days(first, last, thermometer, change=None):
        blocks = history[24 * first : 24 * last]
        if change:
            blocks = list(outdoors(first, last - first, HOUR_S, STRETCH_S, seed, change))
        blocks = [
            dataclasses.replace(
                block,
                index=block.index - blocks[0].index,
                lost=block.lost * (block is not blocks[0]),
                temperature_c=block.temperature_c if thermometer else None,
            )
            for block in blocks
        ]
        return in_memory(blocks, FIRST_NEW_YEAR_S + first * DAY_S)

    for first, last in [(0, 365), (10, 17), (100, 107), (190, 197), (280, 287)]:
        for thermometer in (True, False):
            detector = fit([days(first, last, thermometer)])
            monitor, found, delays = Monitor(detector), [], []
            for start in range(last, last + 365, 73):  # five times in the year, a copy meets a sudden drop
                found += unlatched(monitor, [days(start, start + 73, thermometer)])
                trial = Monitor(detector)
                trial.alarm, trial.moment = copy.deepcopy(monitor.alarm), monitor.moment
                change = Change(start + 73, mode=len(delays) % 3, drop=0.05)
                after = unlatched(trial, [days(start + 73, start + 74, thermometer, change)])
                delays.append(next((f"{hour:2} h" for hour, v in enumerate(after, 1) if v.alarming), "  no"))
            print(
                f"baseline days {first:3} to {last:3}, {'with' if thermometer else '  no'} thermometer: "
                f"{sum(v.onset for v in found)} false episodes, {share(found, 'normal'):4.0%} normal, "
                f"{share(found, 'watch'):3.0%} watch; 5 % drop flagged in {', '.join(delays)}",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    main(parser.parse_args().seed)
