"""What one detector makes of one split: healthy data, real changes, and injected steps."""

import numpy as np
import pandas as pd

from kingpost import Recording
from kingpost.train.evaluate import auc
from kingpost.train.simulator.changes import scale_band
from scorecard.structures import part

STEPS = (0.5, 1, 2, 3, 5, 10, 20)  # per cent
TRIAL_EVERY, TRIAL_LASTS = pd.Timedelta(days=4), pd.Timedelta(days=3)


def run(fresh, split):
    """`fresh` makes the detector as it is straight after training, with the latch off."""
    after_healthy = fresh()
    healthy = after_healthy.score(split.healthy)
    changes = {}
    for name, data in split.changes.items():
        # Nothing says when an undated change was recorded, so it meets a new alarm.
        found = (after_healthy.copy() if split.dated else fresh()).score(data)
        scores = [table.score.dropna().to_numpy() for table in (healthy, found)]
        changes[name] = {
            "delay_s": delay_s(found, data),
            "normal": float(found.state.eq("normal").mean()),
            "auc": auc(*scores) if all(map(len, scores)) else None,
        }
    return {
        "windows": len(healthy),
        "normal": int(healthy.state.eq("normal").sum()),
        "episodes": int(healthy.onset.sum()),
        "changes": changes,
        "steps": (table_steps if split.tabular else recording_steps)(fresh, split),
    }


def delay_s(found, data):
    """From the start of `data` until an episode begins in it; None if none does."""
    if not found.onset.any():
        return None
    first = int(found.onset.argmax())
    if isinstance(data, pd.DataFrame):
        return (found.index[first] - found.index[0]).total_seconds()
    if data[0].started_s is not None:
        return found.index[first].timestamp() - data[0].started_s
    return float((found.end_s - found.start_s)[: first + 1].sum())


def trial(scorer, data, lowered):
    """The delay for each of STEPS, None for a miss. None for all if the unchanged data raise a flag too."""
    if scorer.copy().score(data).alarming.any():
        return None
    return [delay_s(scorer.copy().score(lowered(data, 1 - step / 100)), data) for step in STEPS]


def recording_steps(fresh, split):
    """Every frequency falls: half way through the held-out recordings, or before they begin."""

    def lowered(recordings, factor):
        return [
            Recording.from_array(
                scale_band(item.to_array().astype(float), item.rate_hz, 0, split.step_below_hz, factor),
                item.rate_hz,
                "g",
                channels=item.channels,
                start=item.started_s,
            )
            for item in recordings
        ]

    before, after = halves(split.healthy)
    watching = fresh()
    watching.score(before)
    return {
        "while watching": [trial(watching, after, lowered)],
        "already there": [trial(fresh(), split.healthy, lowered)],
    }


def halves(recordings):
    if len(recordings) > 1:
        return recordings[: len(recordings) // 2], recordings[len(recordings) // 2 :]
    middle = len(recordings[0].to_array()) // 2
    return [part(recordings[0], 0, middle)], [part(recordings[0], middle, None)]


def table_steps(fresh, split):
    """A step begins about every four days, in every mode or in each by turns, and has three days to show."""
    healthy, scorer, done = split.healthy, fresh(), 0
    modes = [name for name in healthy if not name.startswith("temperature")]
    found = {"every mode": [], "one mode": []}

    def lowering(names):
        return lambda table, factor: table.assign(**{name: factor * table[name] for name in names})

    for number, start in enumerate(trial_starts(healthy.index)):
        if start > done:
            scorer.score(healthy.iloc[done:start])
        ahead, done = (
            healthy.iloc[start : healthy.index.searchsorted(healthy.index[start] + TRIAL_LASTS)],
            start,
        )
        found["every mode"].append(trial(scorer, ahead, lowering(modes)))
        found["one mode"].append(trial(scorer, ahead, lowering([modes[number % len(modes)]])))
    return found


def trial_starts(times):
    """Rows. No trial runs into the end of the table with under half the rows that the others have."""
    starts = [0]
    while (following := int(times.searchsorted(times[starts[-1]] + TRIAL_EVERY))) < len(times):
        starts.append(following)
    sizes = times.searchsorted(times[starts] + TRIAL_LASTS) - np.array(starts)
    return starts if sizes[-1] >= np.median(sizes) / 2 else starts[:-1]
