"""A model's commissioning sheet: what it has learnt, and what it can promise."""

from kingpost.edge.durations import duration
from kingpost.edge.model.bundle import AnyManifest, Manifest
from kingpost.edge.state.clock import in_utc
from kingpost.edge.views import comparison
from kingpost.edge.views.charts import PALE, chart, label, legend
from kingpost.edge.views.facts import Facts, in_words
from kingpost.edge.views.page import Figure, Page, Section

_MOST_NAMED = 16


def of_model(manifest: AnyManifest, name: str) -> Page:
    alarm, sensed = manifest.alarm, manifest if isinstance(manifest, Manifest) else None
    if manifest.commissioning:
        facts, lacking = in_words(manifest.commissioning), ""
    else:
        modes = [(f"Mode {j}", f"{hz:.4g} Hz") for j, hz in enumerate(alarm.labels.frequencies_hz, 1)]
        facts = Facts([], modes, [], [], list(sensed.sheet if sensed else ()))
        lacking = (
            "What training printed stands at the end of this page."
            if facts.tables
            else "This model holds no such figures; train it again."
        )
    dates = (
        "From {} to {}. ".format(*map(in_utc, alarm.dates_s))
        if alarm.dates_s
        else "The recordings are not dated. "
    )
    weather = (
        "It has seen {:.0f} to {:.0f} °C.".format(*alarm.seen_c)
        if alarm.seen_c
        else "The baseline had no thermometer."
    )
    sentence = f"This model knows the healthy structure from a baseline that spans {duration(alarm.span_s)}."
    if alarm.provisional:
        sentence += " It has not seen a whole year's weather, so it will miss small, slow changes."
    figures = (_shapes(sensed) if sensed else []) + _against_temperature(manifest)
    origin = f"Baseline {sensed.provenance.baseline_id}" if sensed else "From tables of frequencies"
    method = f"Method {sensed.provenance.method}; recordings" if sensed else "Tables"
    return Page(
        f"Commissioning sheet of {name}",
        "plain",
        sentence,
        f"{origin}; false alarms allowed in a year: {alarm.false_alarms_per_year:g}.",
        [
            Section(
                "Modes", "It follows no natural frequency." * (not facts.modes), figures, rows=facts.modes
            ),
            Section("Conditions covered", dates + weather, rows=facts.conditions),
            Section("Sensitivity and false alarms", lacking, rows=facts.promises),
            *([comparison.sensors(sensed, None)] if sensed else []),
            Section(
                "The model",
                f"{method}: {len(manifest.files)}.",
                rows=facts.model,
                listing="\n".join(facts.tables),
            ),
        ],
    )


def _shapes(manifest: Manifest) -> list[Figure]:
    figures: list[Figure] = []
    channels, modes = manifest.channels, manifest.modes
    comparison.draw_spectra(
        figures, manifest, None, "The baseline's spectrum. Dotted lines mark the modes that are followed."
    )
    if modes and len(channels.used) > 1:
        with chart(figures, "How far each channel moves in each mode.", 3) as axes:
            order = sorted(range(len(channels.used)), key=channels.places.__getitem__)
            for mode in modes:
                axes.plot(mode.shape[order], ".-", label=f"{mode.frequency_hz:.3g} Hz")
            axes.axhline(0, color=PALE, linewidth=0.8)
            if len(order) <= _MOST_NAMED:
                axes.set_xticks(
                    range(len(order)), [label(channels.used[c]) for c in order], rotation=30, ha="right"
                )
            legend(axes)
    return figures


def _against_temperature(manifest: AnyManifest) -> list[Figure]:
    figures: list[Figure] = []
    thermal, frequencies_hz = manifest.distance.thermal, manifest.alarm.labels.frequencies_hz
    if thermal and frequencies_hz.size:
        with chart(figures, "What it expects of each mode at each temperature.", 3) as axes:
            axes.plot(thermal.knots_c, thermal.shifts, label=[f"{hz:.3g} Hz" for hz in frequencies_hz])
            axes.set(xlabel="°C", ylabel="change, %")
            legend(axes)
    return figures
