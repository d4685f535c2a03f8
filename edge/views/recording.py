"""The page for a recording: its waveforms, its spectra, and the health of each channel."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Floats
from kingpost.edge.check import signal
from kingpost.edge.durations import duration
from kingpost.edge.state.clock import in_utc
from kingpost.edge.views.charts import ACCENT, INK, along_time, chart
from kingpost.edge.views.page import Figure, Page, Section
from kingpost.edge.windows import Windower
from kingpost.hw.recordings import Recording
from kingpost.hw.recordings.summary import Summary, summarise

_BINS, _MOST_WINDOWS, _LONGEST_WINDOW, _WINDOW_S = 500, 200, 1 << 16, 120
_WORTH_DATING_S = 3600
_OFTEN = 0.1  # of the stretches; a rarer fault is listed, but is not the channel's


@dataclass(frozen=True, eq=False)
class _Survey:
    lows_g: Floats  # bins x channels
    highs_g: Floats
    checks: list[list[signal.Channel]]  # stretches x channels
    hz: Floats
    density: Floats  # channels x bins, in g squared a hertz


def of_recording(recording: Recording) -> Page:
    summary = summarise(recording)
    found = _survey(recording, summary)
    names, span_s = recording.channels, (summary.samples + summary.lost_samples) / summary.rate_hz
    health = [_health(checks) for checks in zip(*found.checks, strict=True)] or [
        ("not checked", False)
    ] * len(names)
    faulty = [name for name, (_, bad) in zip(names, health, strict=True) if bad]
    sentence = f"This recording holds {duration(summary.samples / summary.rate_hz)} of vibration. "
    if not found.checks:
        sentence += "It is too short, or too broken up, to check its sensors."
    elif faulty:
        sentence += f"Check the sensor or cable of {', '.join(faulty)} before relying on it."
    else:
        sentence += "Its sensors seem to have worked; only a model can say whether the structure has changed."
    facts = [f"{len(names)} channel{'s' * (len(names) > 1)} at {summary.rate_hz:g} Hz"]
    facts += [f"from {in_utc(summary.started_s)}"] if summary.started_s else []
    facts += [f"gaps: {summary.gaps}, of {duration(summary.lost_samples / summary.rate_hz)} in all"] * bool(
        summary.gaps
    )
    facts += ["{:g} to {:g} °C".format(*summary.temperature_c)] if summary.temperature_c else []
    facts += [f"not used: {', '.join(summary.ignored_columns)}"] * bool(summary.ignored_columns)
    rows = [
        (name, health[c][0], _mg(rms), _mg(mean), _peaks(found.checks, c))
        for c, (name, rms, mean) in enumerate(zip(names, summary.rms_g, summary.mean_g, strict=True))
    ]
    return Page(
        recording.path.name,
        "watch" if faulty or not found.checks else "plain",
        sentence,
        "; ".join(facts),
        [
            Section(
                "Channel health",
                f"Stretches checked, spread over the recording: {len(found.checks)}.",
                columns=("Channel", "Health", "RMS, mg", "Mean, mg", "Peaks, Hz"),
                rows=rows,
            ),
            Section(
                "Waveforms",
                "The lowest and highest values, less the mean.",
                _waveforms(found, summary, span_s),
            ),
            Section("Spectra", "A natural frequency shows as a peak.", _spectra(found, names)),
        ],
    )


def _survey(recording: Recording, summary: Summary) -> _Survey:
    count, rate_hz, total = len(recording.channels), recording.rate_hz, summary.samples + summary.lost_samples
    run = summary.samples // (1 + 2 * summary.gaps)
    size = max(signal.FEWEST_SAMPLES, min(run, _LONGEST_WINDOW, round(_WINDOW_S * rate_hz)))
    windower = Windower(size, rate_hz, list(range(count)))
    every = 1 + summary.samples // size // _MOST_WINDOWS
    bins = min(_BINS, total)
    lows_g, highs_g = np.full((2, bins, count), np.nan)
    hz: Floats = np.empty(0)
    powers: Floats = np.empty((count, 0))
    checks, windows = [], 0
    for block in recording.blocks():
        places = np.minimum(np.arange(block.index, block.end) * bins // total, bins - 1)
        starts = np.flatnonzero(np.diff(places, prepend=-1))
        finite = np.where(np.isfinite(block.accel_g), block.accel_g, np.nan)
        for bounds, extreme in ((lows_g, np.fmin), (highs_g, np.fmax)):
            bounds[places[starts]] = extreme(bounds[places[starts]], extreme.reduceat(finite, starts))
        for window in windower.windows([block]):
            if not (windows := windows + 1) % every:
                checks.append(signal.channels(window.sensed_g, rate_hz))
                hz, density = signal.densities(window.accel_g, rate_hz)
                powers = powers + density if powers.size else density
    return _Survey(lows_g, highs_g, checks, hz, powers / max(1, len(checks)))


def _health(checks: tuple[signal.Channel, ...]) -> tuple[str, bool]:
    """In words, and whether it is bad."""
    faults = Counter(check.fault.name for check in checks if check.fault)
    hums = Counter(f"hum from the {check.hum.mains_hz} Hz mains" for check in checks if check.hum)
    words = [f"{fault} in {count} of {len(checks)}" for fault, count in (faults + hums).most_common(3)]
    return "; ".join(words) or "no fault found", faults.total() > _OFTEN * len(checks)


def _peaks(checks: list[list[signal.Channel]], channel: int) -> str:
    """Of a stretch of middling level."""
    ordered = sorted((check[channel] for check in checks), key=lambda check: check.rms_g)
    return ", ".join(f"{hz:g}" for hz in ordered[len(ordered) // 2].peaks_hz) if ordered else ""


def _mg(value_g: float | None) -> str:
    return "-" if value_g is None else f"{round(1000 * value_g, 3):.4g}"


def _waveforms(found: _Survey, summary: Summary, span_s: float) -> list[Figure]:
    figures: list[Figure] = []
    start_s = summary.started_s or 0 if span_s > _WORTH_DATING_S else 0
    times_s = start_s + (np.arange(len(found.lows_g)) + 0.5) * span_s / len(found.lows_g)
    for c, name in enumerate(summary.channels):
        with chart(figures, name, 1.9) as axes:
            x = along_time(axes, times_s, (start_s, start_s + span_s), bool(start_s))
            lows, highs = (
                1000 * (bounds[:, c] - (summary.mean_g[c] or 0)) for bounds in (found.lows_g, found.highs_g)
            )
            axes.fill_between(x, lows, highs, color=ACCENT, linewidth=0.6)
            axes.set_ylabel("mg")
    return figures


def _spectra(found: _Survey, names: tuple[str, ...]) -> list[Figure]:
    figures: list[Figure] = []
    for name, density in zip(names, found.density, strict=True):
        if density.any():
            with chart(figures, name, 2.2) as axes:
                axes.loglog(found.hz[2:], 1e6 * np.sqrt(density[2:]), color=INK, linewidth=0.8)
                for axis in (axes.xaxis, axes.yaxis):
                    axis.set_major_formatter("{x:g}")
                    axis.set_minor_formatter("")
                axes.set(xlabel="Hz", ylabel="µg/√Hz")
    return figures
