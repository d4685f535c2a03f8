"""A model's commissioning facts in words, for `train`'s printout and for the commissioning sheet."""

from dataclasses import dataclass

from kingpost.edge.durations import DAY_S, duration
from kingpost.edge.model.commissioning import Classes, Commissioning, Detection, FollowedMode

Fact = tuple[str, str]  # a topic, and what is said of it

_AGES = {0.0: "straight after the baseline", DAY_S: "a day later", 30 * DAY_S: "a month later"}


@dataclass(frozen=True)
class Facts:
    conditions: list[Fact]
    modes: list[Fact]
    model: list[Fact]
    promises: list[Fact]
    tables: list[str]  # lines whose spacing matters

    def lines(self) -> list[str]:
        facts = (*self.conditions, *self.modes, *self.model, *self.promises)
        return [*(f"{topic:12} {text}" for topic, text in facts), *self.tables]


def in_words(found: Commissioning) -> Facts:
    return Facts(
        _conditions(found),
        [(f"Mode {number}", _mode(mode)) for number, mode in enumerate(found.modes, 1)],
        _model(found),
        _promises(found),
        _tables(found.classifier) if found.classifier else [],
    )


def _conditions(found: Commissioning) -> list[Fact]:
    range_c, step = found.temperature_range_c, found.window_s
    covered = "{:.0f} to {:.0f} C".format(*range_c) if range_c else "no temperatures"
    pieces = f"windows of {step:g} s" if found.vibration else f"rows, usually {duration(step)} apart"
    if found.vibration and 2 * found.windows * step < found.baseline_s:
        pieces += f" ({duration(found.windows * step)} in all)"
    facts = [("Baseline", f"{duration(found.baseline_s)}, {found.windows} {pieces}, {covered}")]
    if sensed := found.vibration:
        band = "band {:.3g} to {:.3g} Hz".format(*sensed.band_hz)
        facts.append(("Channels", f"{', '.join(sensed.channels)} at {sensed.rate_hz:g} Hz; {band}"))
    if found.provisional:
        advice = "the model has not seen a year's weather; add recordings later with train --extend"
        facts.append(("Provisional", advice))
    return facts


def _mode(mode: FollowedMode) -> str:
    if mode.column is not None:
        return f"{mode.frequency_hz:.4g} Hz, from the column {mode.column}"
    damping = "too light for this window to measure" if mode.damping is None else f"{mode.damping:.1%}"
    return f"{mode.frequency_hz:.4g} Hz, damping {damping}, strongest at {mode.strongest_at}"


def _model(found: Commissioning) -> list[Fact]:
    facts = []
    if sensed := found.vibration:
        if sensed.ignored_hz:
            lines = ", ".join(f"{hz:.3g}" for hz in sensed.ignored_hz)
            facts.append(("Ignored", f"machinery or mains at {lines} Hz"))
        shares = ", ".join(f"{name} {share:.0%}" for name, share in sensed.evidence_shares.items())
        moved = f"differs from Keras by {sensed.quantizing_error:.1%} of its error"
        facts += [("Evidence", shares), ("Network", f"int8, {sensed.network_bytes / 1000:.0f} kB; {moved}")]
        if sensed.shapes_steady is not None:
            steady = "steady, so a small change raises the score and `watch`"
            facts.append(("Shapes", steady if sensed.shapes_steady else "used only to rank sensors"))
    if classes := found.classifier:
        size = f"{classes.network_bytes / 1000:.0f} kB"
        kept = f"quantizing kept {classes.labels_kept:.1%} of its labels"
        facts.append(
            ("Classifier", f"{', '.join(classes.labels)}; GL order {classes.order:g}; {size}; {kept}")
        )
        facts.append(_accuracy(classes))
    return facts


def _accuracy(classes: Classes) -> Fact:
    held_out = classes.held_out
    if classes.zero_shot:
        return "Zero-shot", (
            f"{held_out.accuracy:.0%} of held-out healthy windows are labelled healthy. "
            "It has seen no damage of this structure, so its other labels are guesses"
        )
    return "States", (
        f"{held_out.accuracy:.1%} right of {held_out.windows} held-out windows. "
        "They also chose when to stop, so `evaluate --labels` is the stricter test"
    )


def _promises(found: Commissioning) -> list[Fact]:
    trial = found.held_out
    held_out = f"{trial.false_alarms} false alarms in the last {duration(trial.seconds)}"
    facts = [("Held out", f"{held_out}; {trial.normal_share:.0%} normal")]
    facts += [("Detects", _detection(detection)) for detection in found.detects]
    if not found.modes:
        facts.append(("Detects", "changes of the vibration pattern only: no natural frequency is tracked"))
    if found.proof_needs_s > trial.seconds:
        proof = f"it would take {duration(found.proof_needs_s)} held out"
        budget = f"false alarms a year: {found.false_alarms_per_year:g}"
        facts.append(("Budget", f"{budget}. The baseline is too short to prove that: {proof}"))
    return facts


def _detection(found: Detection) -> str:
    what = (
        f"no drop of up to {found.largest_tried_percent:g} %"
        if found.within_s is None
        else f"a sudden {found.drop_percent:g} % drop in frequencies within {duration(found.within_s)}"
    )
    return (
        f"{what}, {_AGES.get(found.baseline_age_s) or f'{duration(found.baseline_age_s)} later'} (injected)"
    )


def _tables(classes: Classes) -> list[str]:
    lines = [] if classes.zero_shot else classes.held_out.table()
    if classes.order_trials:
        noisy = "".join(f"{f'at {db} dB':>10}" for db in classes.noise_db)
        lines += ["Order search: short trainings, on held-out windows", f"  order   loss  accuracy{noisy}"]
        lines += [
            f"  {trial.order:5.1f} {trial.loss:6.2f}"
            + "".join(f"{share:10.1%}" for share in trial.accuracies)
            for trial in classes.order_trials
        ]
    return lines
