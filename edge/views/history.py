"""The views of a period: what was said, and how the evidence moved."""

from collections.abc import Sequence

import numpy as np

from kingpost.edge.arrays import Floats
from kingpost.edge.model.bundle import AnyManifest
from kingpost.edge.model.fusion import HEALTHY_SCORE
from kingpost.edge.state.clock import in_utc
from kingpost.edge.state.events import Event
from kingpost.edge.views.charts import ACCENT, INK, PALE, STATE_COLOURS, along_time, chart, legend
from kingpost.edge.views.page import Figure, Section
from kingpost.edge.views.period import Period

_MOST_POINTS, _MOST_EVENTS = 400, 200


def states(period: Period) -> Section:
    figures: list[Figure] = []
    with chart(figures, "The state through time. White means that nothing was recorded.") as axes:
        edges, below = along_time(axes, period.edges_s, period.span_s, period.dated), 0 * period.edges_s[1:]
        for state in ("damage", "watch", "normal", "learning", "unknown"):
            if period.share(state):
                above = below + 100 * period.shares(state)
                axes.stairs(above, edges, baseline=below, fill=True, color=STATE_COLOURS[state], label=state)
                below = above
        if period.flagged:  # however brief, in a long period
            axes.axvline(
                np.interp(period.flagged.stamp.time_s, period.edges_s, edges), color=STATE_COLOURS["damage"]
            )
        axes.set(ylim=(0, 100), ylabel="% of the time")
        legend(axes)
    caption = (
        "Each window's distance from healthy. A flag needs many windows to agree, so one peak raises none."
    )
    with chart(figures, caption) as axes:
        times_s, medians, lows, highs = period.binned(period.score)
        x = along_time(axes, times_s, period.span_s, period.dated)
        axes.fill_between(x, lows, highs, color=ACCENT, alpha=0.2, linewidth=0)
        axes.plot(x, medians, ".-", color=ACCENT, markersize=2, label="score")
        axes.axhline(HEALTHY_SCORE, color=INK, linestyle="--", label="threshold of a healthy window")
        axes.set_ylabel("score")
        legend(axes)
    shares = [f"{state} {100 * period.share(state):.3g} %" for state in STATE_COLOURS if period.share(state)]
    unrecorded = 1 - period.share(*STATE_COLOURS)
    text = f"{period.windows:,} windows: {', '.join(shares)}"
    return Section(
        "State", text + f", not recorded {100 * unrecorded:.3g} %" * (unrecorded > 1e-3) + ".", figures
    )


def frequencies(period: Period, manifest: AnyManifest) -> Section:
    figures: list[Figure] = []
    changes = percent_changes(period, manifest)
    warm, usual_hz = np.isfinite(period.temperature_c), manifest.alarm.labels.frequencies_hz
    if usual_hz.size:
        with chart(
            figures, "Each natural frequency against the baseline. Damage usually lowers them.", 3
        ) as axes:
            for hz, column in zip(usual_hz, changes.T, strict=True):
                times_s, medians, _, _ = period.binned(column)
                x = along_time(axes, times_s, period.span_s, period.dated)
                axes.plot(x, medians, ".-", markersize=2, label=f"{hz:.3g} Hz")
            axes.axhline(0, color=PALE, linewidth=0.8, zorder=0)
            axes.set_ylabel("change, %")
            legend(axes)
    if warm.any():
        with chart(figures, "Temperature. Cold raises the frequencies, and frost far more.", 3) as axes:
            times_s, medians, lows, highs = period.binned(period.temperature_c)
            x = along_time(axes, times_s, period.span_s, period.dated)
            axes.fill_between(x, lows, highs, color=PALE, alpha=0.3, linewidth=0)
            axes.plot(x, medians, ".-", color=INK, markersize=2)
            axes.set_ylabel("°C")
    if warm.any() and usual_hz.size:
        _against_temperature(figures, period, manifest, changes)
    text = (
        "" if warm.any() else "No temperature was recorded, so the weather's part in any change is not known."
    )
    return Section(
        "Frequencies and temperature", text if usual_hz.size else "This model follows no frequency.", figures
    )


def percent_changes(period: Period, manifest: AnyManifest) -> Floats:
    return 100 * (period.frequencies_hz / manifest.alarm.labels.frequencies_hz - 1)


def events(found: Sequence[Event]) -> Section:
    rows = [
        (in_utc(event.stamp.time_s), event.kind, event.name or "", event.reason)
        for event in found[: -_MOST_EVENTS - 1 : -1]
    ]
    text = f"The latest {_MOST_EVENTS} of {len(found)}." * (len(found) > _MOST_EVENTS) if found else "None."
    return Section("Flags and answers", text, columns=("When", "What", "Who", "Why"), rows=rows)


def _against_temperature(
    figures: list[Figure], period: Period, manifest: AnyManifest, changes: Floats
) -> None:
    mode = int(np.argmax(np.isfinite(changes).mean(axis=0) > 0.5))
    flagged = period.time_s >= (period.flagged.stamp.time_s if period.flagged else np.inf)
    caption = (
        f"Mode {mode + 1} against temperature. Weather moves points along a curve; damage moves them off it."
    )
    with chart(figures, caption, 3) as axes:
        for chosen, colour, name in (
            (~flagged, ACCENT, "no flag"),
            (flagged, STATE_COLOURS["damage"], "since the flag"),
        ):
            if (rows := np.flatnonzero(chosen)).size:
                rows = rows[:: 1 + len(rows) // _MOST_POINTS]
                axes.plot(
                    period.temperature_c[rows],
                    period.frequencies_hz[rows, mode],
                    ".",
                    color=colour,
                    markersize=3,
                    label=name,
                )
        axes.set(xlabel="°C", ylabel="Hz")
        legend(axes)
