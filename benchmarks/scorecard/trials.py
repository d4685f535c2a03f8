"""What one detector makes of one split: healthy data, real changes, and injected steps."""

import numpy as np
import pandas as pd

from kingpost import Recording
from kingpost.train.evaluate import auc
from kingpost.train.simulator.changes import scale_band
from scorecard.structures import part

STEPS = (0.5, 1, 2, 3, 5, 10, 20)  # per cent
TRIAL_EVERY, TRIAL_LASTS = pd.Timedelta(days=4), pd.Timedelta(days=3)
RAMP, RAMP_NEEDS, RAMPED_MODES = 1, 4, 4  # per cent a month; per cent by the table's end; the lowest so many


def run(fresh, split, promise=None):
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
    promise = promise if promise and promise.drop_percent else None
    steps, kept = (table_steps if split.tabular else recording_steps)(fresh, split, promise)
    return {
        "windows": len(healthy),
        "normal": int(healthy.state.eq("normal").sum()),
        "episodes": int(healthy.onset.sum()),
        "changes": changes,
        "steps": steps,
        "kept": [outcome for outcome in kept if outcome is not None],
        "ramps": table_ramps(fresh, split) if split.tabular else [],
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


def trial(scorer, data, lowered, steps=STEPS):
    """The delay for each step, None for a miss. None for all if the unchanged data raise a flag too."""
    if scorer.copy().score(data).alarming.any():
        return None
    return [delay_s(scorer.copy().score(lowered(data, 1 - step / 100)), data) for step in steps]


def promise_kept(scorer, data, lowered, promise):
    """Whether its drop is flagged within twice its time. None if the data end unflagged before its time."""
    (found_s,) = trial(scorer, data, lowered, [promise.drop_percent]) or [np.inf]
    if found_s is None:
        return None if lasts_s(data) < promise.within_s else False
    return bool(found_s <= 2 * promise.within_s)


def lasts_s(data):
    if isinstance(data, pd.DataFrame):
        return (data.index[-1] - data.index[0]).total_seconds()
    lengths_s = [len(item.to_array()) / item.rate_hz for item in data]
    dated = data[0].started_s is not None
    return data[-1].started_s + lengths_s[-1] - data[0].started_s if dated else sum(lengths_s)


def recording_steps(fresh, split, promise):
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
    cases = {"while watching": (watching, after), "already there": (fresh(), split.healthy)}
    # Only the promise for a new baseline covers a drop that nobody watched.
    promised = list(cases.values())[: 0 if not promise else 1 if promise.baseline_age_s else 2]
    return (
        {kind: [trial(*case, lowered)] for kind, case in cases.items()},
        [promise_kept(*case, lowered, promise) for case in promised],
    )


def halves(recordings):
    if len(recordings) > 1:
        return recordings[: len(recordings) // 2], recordings[len(recordings) // 2 :]
    middle = len(recordings[0].to_array()) // 2
    return [part(recordings[0], 0, middle)], [part(recordings[0], middle, None)]


def table_steps(fresh, split, promise):
    """A step begins about every four days, in every mode or in each by turns, and has three days to show."""
    healthy, scorer, done = split.healthy, fresh(), 0
    modes = mode_columns(healthy)
    found, kept = {"every mode": [], "one mode": []}, []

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
        if promise:
            stop = healthy.index[start] + pd.Timedelta(seconds=2 * promise.within_s)
            kept.append(promise_kept(scorer, healthy[healthy.index[start] : stop], lowering(modes), promise))
    return found, kept


def table_ramps(fresh, split):
    """For each mode in turn, how far it has fallen at RAMP when an episode begins that is not a false one."""
    healthy = split.healthy
    fall = RAMP * np.asarray((healthy.index - healthy.index[0]) / pd.Timedelta(days=30))
    if fall[-1] < RAMP_NEEDS:
        return []
    false = fresh().score(healthy).alarming.to_numpy()
    found = []
    for name in mode_columns(healthy)[:RAMPED_MODES]:
        ramped = fresh().score(healthy.assign(**{name: healthy[name] * (1 - fall / 100)}))
        true = ramped.alarming.to_numpy() & ~false
        found.append(float(fall[true.argmax()]) if true.any() else None)
    return found


def mode_columns(table):
    return [name for name in table if not name.startswith("temperature")]


def trial_starts(times):
    """Rows. No trial runs into the end of the table with under half the rows that the others have."""
    starts = [0]
    while (following := int(times.searchsorted(times[starts[-1]] + TRIAL_EVERY))) < len(times):
        starts.append(following)
    sizes = times.searchsorted(times[starts] + TRIAL_LASTS) - np.array(starts)
    return starts if sizes[-1] >= np.median(sizes) / 2 else starts[:-1]
