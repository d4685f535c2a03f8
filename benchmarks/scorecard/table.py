"""The results of all splits of a structure, pooled and put in words, as a Markdown table."""

import statistics
from collections import Counter

from kingpost.edge.durations import duration
from scorecard.trials import STEPS

COLUMNS = (
    *("Structure and baseline", "Judged by", "Modes found, Hz", "False episodes", "`normal`"),
    *("Real changes flagged", "AUC", "Smallest step flagged (injected)", "`train` promised"),
)
HEADER = [f"| {' | '.join(COLUMNS)} |", "|" + "---|" * len(COLUMNS)]
RELIABLE = 0.8  # of its trials, for a step to count as flagged
_MODES_LISTED, _SMALL_STEPS = 4, (2, 3)


def line(*cells):
    return f"| {' | '.join([*cells, *[''] * (len(COLUMNS) - len(cells))])} |"


def lines(name, splits):
    """Each of `splits` holds the model's modes, and each judge's result with what was promised for it."""
    if refusal := next((split["refused"] for split in splits if "refused" in split), None):
        return [line(name, f"`train` refused: {refusal}")]
    found = []
    for judge in splits[0]["judges"]:
        results = [split["judges"][judge] for split in splits]
        normal = sum(r["normal"] for r in results) / (windows := sum(r["windows"] for r in results))
        areas = [c["auc"] for r in results for c in r["changes"].values() if c["auc"] is not None]
        found.append(
            line(
                "" if found else name,
                judge,
                "" if found else modes([split["modes_hz"] for split in splits]),
                str(sum(r["episodes"] for r in results)),
                f"{percent(normal)} of {windows:,}",
                changes(results),
                f"{statistics.mean(areas):.2f}" if areas else "",
                "; ".join([*(smallest(kind, results) for kind in results[0]["steps"]), *one_mode(results)]),
                promised([r for r in results if "promised" in r]),
            )
        )
    return found


def percent(share):
    """Rounded down, so that 100 % means all."""
    return f"{int(100 * share + 1e-9)} %"


def span(values, form):
    low, high = form(min(values)), form(max(values))
    return low if low == high else f"{low} to {high}"


def modes(lists):
    first = lists[0]
    named = ", ".join(f"{float(f'{hz:.3g}'):g}" for hz in first[:_MODES_LISTED]) + ", …" * (
        len(first) > _MODES_LISTED
    )
    return f"{span(list(map(len, lists)), str)}: {named}" if first else "none"


def changes(results):
    every = [(name, change) for result in results for name, change in result["changes"].items()]
    if not every:
        return ""
    delays_s = [change["delay_s"] for _, change in every if change["delay_s"] is not None]
    missed = Counter(name for name, change in every if change["delay_s"] is None)
    text = f"{len(delays_s)} of {len(every)}" + (f" in {span(delays_s, duration)}" if delays_s else "")
    if delays_s and len(results[0]["changes"]) > 1 and missed:
        text += "; not " + ", ".join(
            name + f" (x{count})" * (count > 1) for name, count in sorted(missed.items())
        )
    if missed:
        shares = [change["normal"] for _, change in every if change["delay_s"] is None]
        text += f"; misses {percent(statistics.mean(shares))} `normal`"
    return text


def smallest(kind, results):
    trials = [trial for result in results for trial in result["steps"][kind]]
    if not any(trials):
        return f"{kind}: hidden by false flags"
    # A trial that a false flag spoils counts as a miss.
    delays_s = [[t[n] for t in trials if t and t[n] is not None] for n in range(len(STEPS))]
    flagged = [len(found) >= RELIABLE * len(trials) for found in delays_s]
    if not any(flagged):
        return f"{kind}: none"
    first = flagged.index(True)
    larger = [f"{step:g}" for step, hit in zip(STEPS[first:], flagged[first:], strict=True) if not hit]
    but = f", but not {' or '.join(larger)} %" * bool(larger)
    return f"{kind}: {STEPS[first]:g} % in {duration(statistics.median(delays_s[first]))}{but}"


def one_mode(results):
    """For tables: how often small steps are flagged, and how far a ramp gets."""
    if trials := [trial for result in results for trial in result["steps"].get("one mode", [])]:
        for step in _SMALL_STEPS:
            flagged = sum(bool(trial) and trial[STEPS.index(step)] is not None for trial in trials)
            yield f"{step:g} % in {flagged} of {len(trials)}"
    if ramps := [fall for result in results for fall in result["ramps"]]:
        falls = [fall for fall in ramps if fall is not None]
        yield f"ramp: {len(falls)} of {len(ramps)}" + (
            f" at {span(falls, '{:.1f}'.format)} %" if falls else ""
        )


def promised(results):
    """With the trials in which the promised drop was flagged within twice the promised time."""
    if not results:
        return ""
    if not (made := [r for r in results if r["promised"] and r["promised"]["drop_percent"]]):
        return "no step"
    drops = span([r["promised"]["drop_percent"] for r in made], "{:g}".format)
    kept = [outcome for r in made for outcome in r["kept"]]
    within = span([r["promised"]["within_s"] for r in made], duration)
    return f"{drops} % in {within}; " + (
        f"kept in {sum(kept)} of {len(kept)}" if kept else "too little data to test"
    )
