"""Healthy recordings in, a bundle ready to flash out."""

import dataclasses
import sys
from dataclasses import dataclass
from importlib import metadata
from typing import cast

import numpy as np
from tqdm import tqdm

from kingpost.convert.quantize import quantize
from kingpost.edge.alarm.spec import AlarmSpec, Labels, Observation, Other
from kingpost.edge.arrays import Floats, Indices, Mask
from kingpost.edge.channels import Channels
from kingpost.edge.features.spec import Family, FeatureSpec, extract, network_inputs
from kingpost.edge.model.bundle import BaselineFile, Bundle, Manifest, Method, Provenance
from kingpost.edge.model.detector import Detector
from kingpost.edge.model.fading import Fading
from kingpost.edge.model.fusion import HEALTHY_SCORE, LEAST_EXCESS_SCATTER
from kingpost.edge.model.modes import Mode, near_modes
from kingpost.edge.model.network import Network
from kingpost.edge.sensors.quality import contrast
from kingpost.hw.errors import POSITIONS, InputError
from kingpost.hw.recordings import Recording
from kingpost.train.data import sensors, survey
from kingpost.train.data.baseline import Baseline, read_baseline, row
from kingpost.train.data.folds import FOLDS, time_folds
from kingpost.train.fit import autoencoder
from kingpost.train.fit.alarm import fit_alarm
from kingpost.train.fit.distance import fit_distance, usual_of
from kingpost.train.fit.held_out import observed
from kingpost.train.fit.identify import identify
from kingpost.train.fit.noise import fit_fading
from kingpost.train.fit.scoring import HeldOutScorer, fit_fusion
from kingpost.train.fit.shapes import fit_shapes

_LEAST_SHAPE_SCATTER = 1e-3  # in log error
_CHUNK = 500  # windows whose spectra are turned into inputs at once


@dataclass(frozen=True)
class Settings:
    method: Method = "default"
    window_s: float | None = None
    channels: tuple[str, ...] | None = None
    false_alarms_per_year: float = 1.0
    seed: int = 0
    families: tuple[Family, ...] = ("fractal", "multifractal", "spectrum")
    track_modes: bool = True
    positions_m: tuple[float, ...] | None = None
    paper_neurons: int = autoencoder.TRUSS_PAPER.hidden
    show_progress: bool = False
    cores: int = 1  # the model is the same on any number


@dataclass(frozen=True, eq=False)
class Trained:
    bundle: Bundle
    held_out: list[Observation]  # of the baseline's windows
    disagreement: float


def train(recordings: list[Recording], settings: Settings, files: tuple[BaselineFile, ...] = ()) -> Trained:
    channels = chosen_channels(recordings[0], settings)
    found = survey.survey(recordings, channels)
    truss_paper = settings.method == "fractal-autoencoder"
    if truss_paper:
        spec = survey.paper_spec(found, settings.window_s)
        design = dataclasses.replace(autoencoder.TRUSS_PAPER, hidden=settings.paper_neurons)
    else:
        spec, design = survey.default_spec(found, settings.window_s, settings.families), autoencoder.DENOISING
    with progress_bar(settings, "reading", None, " windows") as bar:
        baseline = read_baseline(recordings, channels, spec, settings.cores, bar.update)
    limits = sensors.fit_limits(spec, baseline.vitals)
    baseline = sensors.sound_windows(baseline, limits, channels.used)
    tracking = settings.track_modes and not truss_paper
    finer_hz = _finer_modes(recordings, channels, found, spec, settings.cores) if tracking else None
    identified = identify(spec, baseline, tracking, finer_hz)

    folds, learns_from = _split(baseline)
    near = near_modes(spec, identified.modes)
    chunks = [row(baseline.features, slice(i, i + _CHUNK)) for i in range(0, len(baseline), _CHUNK)]
    inputs = [
        np.concatenate(parts)
        for parts in zip(*(network_inputs(spec, chunk, near) for chunk in chunks), strict=True)
    ]
    scaling = autoencoder.fit_scaling(spec, inputs, learns_from)
    standardised = scaling.standardise(inputs).astype(np.float32)
    with progress_bar(settings, "training", autoencoder.ROUNDS, " rounds") as bar:
        model = autoencoder.train_network(
            design, standardised, scaling.widths, learns_from, settings.seed, bar.update
        )
    quantized = quantize(model, standardised)

    whole = ~baseline.straddling
    judged, shifts = baseline.rows(whole), identified.shifts[whole]
    scorer = HeldOutScorer(spec, identified.modes, scaling, Network(quantized.tflite))
    errors = np.array([scorer.errors(x)[fold] for x, fold in zip(standardised[whole], folds, strict=True)])
    distance = fit_distance(shifts, judged.temperature_c)
    fusion = fit_fusion(scorer, distance, judged, folds, errors, shifts, settings.seed)

    def contrast_and_excess(index: int, accel_g: Floats) -> tuple[Floats, Floats]:
        features = extract(spec, accel_g)
        held_out_errors = scorer.errors(scorer.standardised(features))[folds[index]]
        return contrast(spec, features.spectrum), fusion.channel_excess(held_out_errors)

    # Noise moves the other families so far that, with them alone, its allowance would excuse any change.
    fading = (
        fit_fading(judged, contrast_and_excess, settings.seed)
        if "spectrum" in spec.families
        else Fading.none(np.median(judged.vitals.contrast, axis=0))
    )
    excess = np.array([*map(fading.unexplained, fusion.channel_excess(errors), judged.vitals.contrast)])
    worst = usual_of(excess.max(axis=1), LEAST_EXCESS_SCATTER)
    fusion = dataclasses.replace(fusion, explained=worst.centre + HEALTHY_SCORE * worst.std)
    fitted = None if truss_paper else fit_shapes(spec, judged, settings.seed)
    shape_errors, usual_shapes = {}, None
    if fitted and fitted.steady:
        shape_errors = dict(zip(fitted.rows.tolist(), fitted.held_out, strict=True))
        beyond_gains = np.array([change.log_error_beyond_gains for change in fitted.held_out])
        usual_shapes = usual_of(beyond_gains, _LEAST_SHAPE_SCATTER)

    self_test_g = next(samples for samples in baseline.raw if samples is not None)
    versions = {name: metadata.version(name) for name in ("kingpost", "tensorflow", "keras", "numpy")}
    manifest = Manifest(
        Provenance(
            settings.method,
            settings.window_s,
            settings.seed,
            baseline.samples_id,
            files,
            len(judged),
            versions,
            baseline.digest,
        ),
        channels,
        spec,
        limits,
        sensors.fit_wiring(baseline.features.cross),
        identified.modes,
        identified.lines_hz,
        identified.mean_spectrum.round(3),
        np.median(baseline.vitals.rms_g, axis=0),
        scaling,
        fusion,
        fading,
        distance,
        cast(AlarmSpec, None),  # the detector has no use for it, and must exist first
        scorer.errors(scorer.standardised(extract(spec, self_test_g))).mean(axis=0),
        fitted.shapes if fitted else None,
        usual_shapes,
    )
    bundle = Bundle(manifest, quantized.tflite, self_test_g)
    with progress_bar(settings, "calibrating", len(judged), " windows") as bar:
        held_out = observed(
            Detector(bundle), recordings, judged, folds, shape_errors, settings.cores, bar.update
        )
    labels = _labels(identified.modes, channels.used)
    alarm = fit_alarm(held_out, labels, spec.window_s, settings.false_alarms_per_year, tuple(Other))
    bundle = dataclasses.replace(bundle, manifest=dataclasses.replace(manifest, alarm=alarm))
    return Trained(bundle, held_out, quantized.disagreement)


def progress_bar(settings: Settings, name: str, total: int | None, unit: str) -> "tqdm[None]":
    """On a terminal it moves; in a log it leaves a line every half minute."""
    interval_s = 0.1 if sys.stderr.isatty() else 30
    return tqdm(
        desc=name, total=total, unit=unit, mininterval=interval_s, disable=not settings.show_progress, delay=1
    )


def chosen_channels(first: Recording, settings: Settings) -> Channels:
    wanted, positions_m = settings.channels, settings.positions_m
    if unknown := [name for name in wanted or () if name not in first.channels]:
        raise InputError(
            f"{first.path}: has no channel {', '.join(unknown)}; it has {', '.join(first.channels)}"
        )
    used = tuple(name for name in first.channels if not wanted or name in wanted)
    if positions_m and len(positions_m) != len(wanted or used):
        raise InputError(
            POSITIONS,
            f" gives {len(positions_m)} for {len(used)} channels ({', '.join(wanted or used)}); "
            "give one for each, in that order",
        )
    if positions_m and wanted:
        positions_m = tuple(positions_m[wanted.index(name)] for name in used)
    return Channels(first.channels, used, first.rate_hz, positions_m)


def _finer_modes(
    recordings: list[Recording], channels: Channels, found: survey.Survey, spec: FeatureSpec, cores: int
) -> Floats | None:
    """The frequencies that the default window shows, if it is at least twice as long as the one in use."""
    usual = (
        survey.default_spec(found, None, ("spectrum",))
        if found.windows(2 * spec.window) >= survey.WANTED_WINDOWS
        else spec
    )
    if usual.window < 2 * spec.window:
        return None
    baseline = read_baseline(recordings, channels, usual, cores, lambda: None)
    sound, _ = sensors.soundness(baseline, sensors.fit_limits(usual, baseline.vitals), channels.used)
    if (sound & ~baseline.straddling).sum() < survey.LEAST_WINDOWS:
        return None
    return np.array([mode.frequency_hz for mode in identify(usual, baseline.rows(sound), True).modes])


def _split(baseline: Baseline) -> tuple[Indices, Mask]:
    """The fold of each whole window, and which rows each member learns from.

    A straddling window is kept from every member whose held-out fold it overlaps.
    """
    whole = np.flatnonzero(~baseline.straddling)
    folds = time_folds(baseline.time_s[whole])
    rows = np.arange(len(baseline))
    after = folds[np.minimum(np.searchsorted(whole, rows), len(whole) - 1)]
    before = folds[np.maximum(np.searchsorted(whole, rows, "right") - 1, 0)]
    members = np.arange(FOLDS)[:, None]
    return folds, (before != members) & (after != members)


def _labels(modes: tuple[Mode, ...], channels: tuple[str, ...]) -> Labels:
    def strongest(mode: Mode) -> str:
        return " and ".join(
            channels[c] for c in np.argsort(-np.abs(mode.shape))[:2] if abs(mode.shape[c]) > 0.6
        )

    return Labels(np.array([mode.frequency_hz for mode in modes]), tuple(map(strongest, modes)), channels)
