"""The latest windows beside the baseline: spectra, the fractal maps, and the place."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from kingpost.edge.arrays import Floats
from kingpost.edge.features.spec import window_spectrum
from kingpost.edge.features.spectrum import whiten
from kingpost.edge.model.bundle import Manifest
from kingpost.edge.verdict import FEATURES
from kingpost.edge.views.charts import ACCENT, INK, PALE, STATE_COLOURS, chart, label, legend
from kingpost.edge.views.history import percent_changes
from kingpost.edge.views.page import Figure, Section
from kingpost.edge.views.period import LATEST, Period
from kingpost.edge.windows import Windower
from kingpost.hw.samples import Block

_DB = 10 / np.log(10)
_ZOOM = 0.2  # of a mode's frequency, each way
_MAPS = {"fractal": slice(2, 8), "multifractal": slice(8, 13)}  # in `FEATURES`
_FULL_COLOUR, _MOST_NUMBERED = 6, 16


def latest_spectrum(manifest: Manifest, blocks: Iterable[Block], columns: list[int]) -> Floats | None:
    spec = manifest.features
    found = deque(Windower(spec.window, spec.rate_hz, columns).windows(blocks), LATEST)
    return np.mean([whiten(window_spectrum(spec, w.accel_g)) for w in found], axis=0) if found else None


def draw_spectra(
    figures: list[Figure], manifest: Manifest, now: Floats | None, caption: str, about_hz: float | None = None
) -> None:
    spec = manifest.features
    hz = np.arange(spec.last_bin) * spec.bin_hz
    shown = hz >= spec.first_bin * spec.bin_hz
    live = slice(None) if now is None else np.isfinite(now).all(axis=1)
    if about_hz:
        shown &= np.abs(hz - about_hz) < max(_ZOOM * about_hz, 6 * spec.bin_hz)
    with chart(figures, caption) as axes:
        for mode in manifest.modes:
            axes.axvline(mode.frequency_hz, color=PALE, linestyle=":", linewidth=0.8)
        for spectrum, colour, name in (
            (manifest.mean_spectrum, INK, "baseline"),
            (now, "#d55e00", "latest windows"),
        ):
            if spectrum is not None:
                axes.plot(hz[shown], _DB * spectrum[live].mean(axis=0)[shown], color=colour, label=name)
        axes.set(xlim=(hz[shown][0], hz[shown][-1]), xlabel="Hz", ylabel="dB above the floor")
        legend(axes)


def spectra(period: Period, manifest: Manifest, now: Floats | None) -> Section:
    if now is not None and period.features is not None:  # a channel set aside would flatten the mean
        now = np.where(np.isfinite(period.features[:, :1]), now, np.nan)
    figures: list[Figure] = []
    draw_spectra(
        figures, manifest, now, "The channels' mean. Dotted lines mark the baseline's median frequencies."
    )
    if now is not None and manifest.modes:
        changes = np.ma.masked_invalid(percent_changes(period, manifest)[np.isfinite(period.score)][-LATEST:])
        mode = int(np.abs(changes.mean(axis=0).filled(0)).argmax()) if len(changes) else 0
        draw_spectra(
            figures,
            manifest,
            now,
            f"Around mode {mode + 1}, which moved most.",
            manifest.modes[mode].frequency_hz,
        )
    return Section("Spectra", "No samples from the end of this period are kept." * (now is None), figures)


def maps(period: Period, manifest: Manifest) -> Section:
    figures: list[Figure] = []
    names, edges = manifest.channels.used, np.cumsum([0, *manifest.scaling.widths])
    for family, start, stop in zip(manifest.features.families, edges, edges[1:], strict=False):
        if family not in _MAPS or period.features is None:
            continue
        now = period.features[:, _MAPS[family]]
        centre, scale = (
            values[..., start:stop].reshape(len(values), len(names), -1, now.shape[1]).mean(axis=(0, 2))
            for values in (manifest.scaling.centre, manifest.scaling.scale)
        )
        deviations = (now - centre) / scale
        caption = (
            f"The {family} map, in standard deviations from the baseline. A blank row is a channel set aside."
        )
        with chart(figures, caption, 1.3 + 0.25 * len(names)) as axes:
            axes.pcolormesh(
                np.ma.masked_invalid(deviations), cmap="RdBu_r", vmin=-_FULL_COLOUR, vmax=_FULL_COLOUR
            )
            for (row, column), value in np.ndenumerate(deviations if len(names) <= _MOST_NUMBERED else []):
                if np.isfinite(value):
                    colour = "white" if abs(value) > 0.6 * _FULL_COLOUR else INK
                    axes.text(
                        column + 0.5, row + 0.5, f"{value:+.1f}", ha="center", va="center", color=colour
                    )
            features = [name.replace("_", " ").capitalize() for name in FEATURES[_MAPS[family]]]
            axes.set_xticks(np.arange(len(features)) + 0.5, features, rotation=30, ha="right")
            axes.set_yticks(np.arange(len(names)) + 0.5, list(map(label, names)))
            axes.invert_yaxis()
    text = "How rough each channel's signal is, in the latest windows. Healthy ones mostly stay within 3."
    return Section("Fractal and multifractal maps", text if figures else "No window was usable.", figures)


def sensors(manifest: Manifest, suspect: str | None) -> Section:
    channels, figures = manifest.channels, list[Figure]()
    places = np.array(channels.places)
    at = {place: [channels.used[c] for c in np.flatnonzero(places == place)] for place in np.unique(places)}
    caption = (
        "The sensors along the span."
        if channels.positions_m
        else "The channels in order; train with --positions to place them."
    )
    with chart(figures, caption, 2.2) as axes:
        margin = 0.12 * (np.ptp(places) or 10)
        axes.plot(
            [places.min() - margin, places.max() + margin],
            [0, 0],
            color=PALE,
            linewidth=7,
            solid_capstyle="butt",
        )
        for place, names in at.items():
            marked = suspect in names
            colour = STATE_COLOURS["damage"] if marked else ACCENT
            axes.plot(place, 0, "o", color=colour, markersize=16 if marked else 9 if len(at) < 30 else 4)
            if marked or len(at) <= _MOST_NUMBERED:
                axes.text(
                    place,
                    0.14,
                    label("/".join(names)),
                    rotation=90 * (len(at) > 3),
                    ha="center",
                    va="bottom",
                    color=colour,
                )
            if marked:
                axes.text(place, -0.15, "look here first", ha="center", va="top", color=colour, weight="bold")
        axes.set(ylim=(-0.35, 1), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.set_xlabel("m") if channels.positions_m else axes.xaxis.set_visible(False)
    text = (
        f"The change is strongest near {suspect}. That is where to begin, not where it must be."
        if suspect
        else ""
    )
    return Section("Sensors", text, figures)
