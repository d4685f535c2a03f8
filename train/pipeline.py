"""Healthy recordings in, a bundle ready to flash out."""

import sys
from dataclasses import dataclass
from importlib import metadata

import numpy as np
from tqdm import tqdm

from kingpost.convert.quantize import quantize
from kingpost.edge.alarm.drift import Weather, window_distance
from kingpost.edge.alarm.spec import Labels
from kingpost.edge.arrays import Floats, Indices, Mask
from kingpost.edge.channels import Channels
from kingpost.edge.features.spec import Family, Features, FeatureSpec, extract, network_inputs
from kingpost.edge.features.spectrum import whiten
from kingpost.edge.model.bundle import BaselineFile, Bundle, Manifest, Method, Provenance
from kingpost.edge.model.fading import Fading
from kingpost.edge.model.fusion import Fusion, family_excess
from kingpost.edge.model.modes import Mode, Tracker, near_modes
from kingpost.edge.model.network import Network, Scaling, log_errors
from kingpost.edge.sensors.quality import contrast
from kingpost.hw.errors import InputError
from kingpost.hw.recordings import Recording
from kingpost.train.fit import autoencoder, earning, sensors, survey
from kingpost.train.fit.baseline import Baseline, read_baseline, row
from kingpost.train.fit.calibrate import Series, calibrate
from kingpost.train.fit.folds import FOLDS, time_folds
from kingpost.train.fit.identify import identify
from kingpost.train.fit.noise import fit_fading
from kingpost.train.fit.weather import fit_weather

_INJECTED_WINDOWS = 32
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
    show_progress: bool = False


@dataclass(frozen=True, eq=False)
class Trained:
    bundle: Bundle
    held_out: Series
    disagreement: float


def train(recordings: list[Recording], settings: Settings, files: tuple[BaselineFile, ...] = ()) -> Trained:
    channels = _channels(recordings[0], settings.channels)
    found = survey.survey(recordings, channels)
    if settings.method == "default":
        spec, design = survey.default_spec(found, settings.window_s, settings.families), autoencoder.DENOISING
    else:
        spec, design = survey.paper_spec(found, settings.window_s), autoencoder.TRUSS_PAPER
    with _bar(settings, "reading", None, " windows") as bar:
        baseline = read_baseline(recordings, channels, spec, bar.update)
    limits = sensors.fit_limits(spec, baseline.vitals)
    baseline = sensors.sound_windows(baseline, limits, channels.used)
    identified = identify(spec, baseline, settings.track_modes and settings.method == "default")

    folds, learns_from = _split(baseline)
    near = near_modes(spec, identified.modes)
    chunks = [row(baseline.features, slice(i, i + _CHUNK)) for i in range(0, len(baseline), _CHUNK)]
    inputs = [
        np.concatenate(parts)
        for parts in zip(*(network_inputs(spec, chunk, near) for chunk in chunks), strict=True)
    ]
    scaling = autoencoder.fit_scaling(spec, inputs, learns_from)
    standardised = scaling.standardise(inputs).astype(np.float32)
    with _bar(settings, "training", autoencoder.ROUNDS, " rounds") as bar:
        model = autoencoder.train_network(
            design, standardised, scaling.widths, learns_from, settings.seed, bar.update
        )
    quantized = quantize(model, standardised)

    whole = ~baseline.straddling
    judged, shifts = baseline.rows(whole), identified.shifts[whole]
    scorer = _HeldOutScorer(spec, identified.modes, scaling, Network(quantized.tflite))
    errors = np.array([scorer.errors(x)[fold] for x, fold in zip(standardised[whole], folds, strict=True)])
    weather = fit_weather(judged.time_s, shifts, judged.temperature_c)
    fusion = _fit_fusion(scorer, weather, judged, folds, errors, shifts, settings.seed)

    def contrast_and_excess(index: int, accel_g: Floats) -> tuple[Floats, Floats]:
        features = extract(spec, accel_g)
        held_out_errors = scorer.errors(scorer.standardised(features))[folds[index]]
        return contrast(spec, features.spectrum), fusion.channel_excess(held_out_errors)

    # Noise moves the other families so far that, with them alone, its allowance would excuse any change.
    fading = (
        fit_fading(judged, contrast_and_excess, settings.seed)
        if "spectrum" in spec.families
        else Fading.none(len(channels.used))
    )
    excess = np.array([*map(fading.unexplained, fusion.channel_excess(errors), judged.vitals.contrast)])
    held_out = Series(judged.time_s, shifts, excess, judged.temperature_c)
    labels = _labels(identified.modes, channels.used)
    alarm = calibrate(held_out, spec.window_s, settings.false_alarms_per_year, labels, baseline.dated)

    self_test_g = next(samples for samples in baseline.raw if samples is not None)
    versions = {name: metadata.version(name) for name in ("kingpost", "tensorflow", "keras", "numpy")}
    manifest = Manifest(
        Provenance(
            settings.method, settings.window_s, settings.seed, baseline.digest, files, len(judged), versions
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
        alarm,
        scorer.errors(scorer.standardised(extract(spec, self_test_g))).mean(axis=0),
    )
    return Trained(Bundle(manifest, quantized.tflite, self_test_g), held_out, quantized.disagreement)


def _bar(settings: Settings, name: str, total: int | None, unit: str) -> "tqdm[None]":
    """On a terminal it moves; in a log it leaves a line every half minute."""
    interval_s = 0.1 if sys.stderr.isatty() else 30
    return tqdm(
        desc=name, total=total, unit=unit, mininterval=interval_s, disable=not settings.show_progress, delay=1
    )


def _channels(first: Recording, wanted: tuple[str, ...] | None) -> Channels:
    if unknown := [name for name in wanted or () if name not in first.channels]:
        raise InputError(
            f"{first.path}: has no channel {', '.join(unknown)}; it has {', '.join(first.channels)}"
        )
    return Channels(
        first.channels, tuple(name for name in first.channels if not wanted or name in wanted), first.rate_hz
    )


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


class _HeldOutScorer:
    """The gateway's steps on a sound window, keeping the ensemble's members apart."""

    def __init__(
        self, spec: FeatureSpec, modes: tuple[Mode, ...], scaling: Scaling, network: Network
    ) -> None:
        self.spec, self.modes, self._scaling, self._network = spec, modes, scaling, network
        self.usable = np.ones(scaling.centre.shape[1], bool)
        self._near, self._tracker = near_modes(spec, modes), Tracker(spec, modes)

    def standardised(self, features: Features) -> Floats:
        return self._scaling.standardise(network_inputs(self.spec, features, self._near))

    def errors(self, standardised: Floats) -> Floats:
        return log_errors(self._network, self.spec, standardised, self._scaling.widths, self.usable)

    def shifts(self, features: Features) -> Floats:
        return self._tracker.shifts(whiten(features.spectrum), self.usable)


def _fit_fusion(
    scorer: _HeldOutScorer,
    weather: Weather,
    judged: Baseline,
    folds: Indices,
    errors: Floats,
    shifts: Floats,
    seed: int,
) -> Fusion:
    usual = np.median(errors, axis=0)

    def evidence(index: int, window_errors: Floats, window_shifts: Floats) -> Floats:
        celsius = judged.temperature_c[index]
        modal = window_distance(weather, window_shifts, None if np.isnan(celsius) else celsius)
        return np.append(family_excess(window_errors, usual, scorer.usable), modal)

    healthy = np.array([evidence(index, errors[index], shifts[index]) for index in range(len(judged))])
    rng = np.random.default_rng(seed)

    def rise(index: int, changed_g: Floats) -> Floats:
        features = extract(scorer.spec, changed_g)
        changed_errors = scorer.errors(scorer.standardised(features))[folds[index]]
        return evidence(index, changed_errors, scorer.shifts(features)) - healthy[index]

    rises = [
        [rise(index, changed_g) for changed_g in earning.injected(scorer.spec, samples, scorer.modes, rng)]
        for index, samples in judged.sampled(_INJECTED_WINDOWS)
    ]
    return Fusion(usual, *earning.weigh(healthy, np.array(rises)))
