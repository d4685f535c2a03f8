"""One window in; its score, its evidence and its sensor faults out. Nothing here remembers a window."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.features.spec import Features, extract, network_inputs
from kingpost.edge.features.spectrum import whiten
from kingpost.edge.model import bundle
from kingpost.edge.model.classifier import Classifier, Opinion, enough
from kingpost.edge.model.fusion import HEALTHY_SCORE, held_down, highest
from kingpost.edge.model.location import Hint
from kingpost.edge.model.modes import Tracker, near_modes
from kingpost.edge.model.network import Network, log_errors
from kingpost.edge.model.presence import Presence
from kingpost.edge.model.shapes import Change, ShapeMeter
from kingpost.edge.model.tones import sharpness
from kingpost.edge.sensors.faults import Fault, FaultKind
from kingpost.edge.sensors.quality import AS_IS, Sensed, Vitals, cut_off, fault, vitals
from kingpost.edge.sensors.wiring import diagnose
from kingpost.hw.errors import InputError
from kingpost.hw.samples import Samples

_SELF_TEST_TOLERANCE, _LOGIT_TOLERANCE = 0.05, 0.3  # another processor may round to the next int8 step
_ODD_CHANNEL, _MOST_DOUBT = 0.15, 0.5  # in log error, and in per cent
_CLEAR_OF_CUT = 0.35  # of the rate: a lower mode is never sought as high as a filter's edge


@dataclass(frozen=True, eq=False)
class Assessment:
    score: float | None  # None: most channels were not usable
    shifts: Floats  # one a mode; NaN where it was not seen
    doubts: Floats  # of the shifts, for the channels set aside
    excess: Floats  # one a channel; NaN where it was set aside
    faults: tuple[Fault, ...]
    beside_tone: Mask  # one a mode
    miswired: Mask  # one a channel: set aside for how it relates to the others
    level: float = 0.0  # of shaking: ln(RMS / the baseline's usual), in the median channel
    vanished: float = np.nan  # these three are as in `alarm.spec.Other`; NaN where they cannot be told
    shapes: float = np.nan
    odds: float = np.nan
    opinion: Opinion | None = None
    hint: Hint | None = None
    features: Floats | None = None  # channels x `verdict.FEATURES`
    rms_g: float | None = None  # about the mean, in the usable channel where it is largest
    peak_g: float | None = None  # likewise


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What makes one of the baseline's own windows as new to the model as a later one will be."""

    member: int  # of the ensemble, which did not learn from it
    shapes: Change | None  # against shapes that were fitted without it


@dataclass(frozen=True, eq=False)
class _Checked:
    usable: Mask
    true: Mask  # usable, and right in sign and gain too
    miswired: Mask
    faults: tuple[Fault, ...]
    cut_off: bool


class Detector:
    def __init__(self, model: bundle.Bundle) -> None:
        self.manifest = model.manifest
        self.model_id = model.model_id
        self._network = Network(model.tflite)
        self._tracker = Tracker(self.manifest.features, self.manifest.modes)
        self._presence = Presence(self.manifest.features, self.manifest.modes, self._tracker.faint)
        self._near_modes = near_modes(self.manifest.features, self.manifest.modes)
        self._sharpest = np.reshape([mode.sharpest for mode in self.manifest.modes], (-1, 2))
        highest_hz = _CLEAR_OF_CUT * self.manifest.features.rate_hz
        self._below_cut = np.array([mode.frequency_hz < highest_hz for mode in self.manifest.modes], bool)
        self._shapes = self.manifest.shapes and ShapeMeter(self.manifest.shapes)
        spec = self.manifest.classifier
        self.classifier = Classifier(spec, model.classifier_tflite) if spec else None

    def assess(
        self,
        accel_g: Samples,
        temperature_c: float | None = None,
        sensed: Sensed = AS_IS,
        held_out: HeldOut | None = None,
    ) -> Assessment:
        manifest = self.manifest
        features = extract(manifest.features, accel_g)
        standardised = self.standardised(features)
        seen = vitals(manifest.features, accel_g, features.spectrum, sensed)
        checked = self._check_sensors(seen, features, standardised)
        usable, true, faults = checked.usable, checked.true, checked.faults
        if not enough(usable):
            return self._unusable(faults, checked.miswired)
        if not usable.all() and features.tones.any():  # a tone in any channel is cut from them all
            features = extract(manifest.features, np.where(usable[:, None], accel_g, 0))
            standardised = self.standardised(features)
        errors = self.log_errors(standardised, usable, held_out.member if held_out else None)
        excess = np.where(usable, manifest.fusion.channel_excess(errors), np.nan)
        whitened = whiten(features.spectrum)
        shifts = self._tracker.shifts(whitened, usable)
        contrast = float(np.median((seen.contrast / manifest.fading.usual_contrast)[usable]))
        if self._presence.only_noise(shifts, features.spectrum[usable], contrast):
            names = tuple(np.array(manifest.channels.used)[usable].tolist())
            return self._unusable((*faults, Fault(FaultKind.NOISE_ONLY, (), names)), checked.miswired)
        doubts, believed = self._tracker.doubts(usable), self._below_cut | (not checked.cut_off)
        beyond_doubt = np.where(believed, shifts - np.clip(shifts, -doubts, doubts), np.nan)
        shifts = np.where(believed, self._confirmed(shifts, whitened, usable, excess), np.nan)
        excess = manifest.fading.unexplained(excess, seen.contrast)
        if checked.cut_off:  # only the lower modes can still be believed
            excess = np.full_like(excess, np.nan)
        modal = manifest.distance(beyond_doubt, temperature_c)
        score = manifest.fusion.score(errors, usable, modal, float(excess[usable].max()))
        sharp = sharpness(manifest.features, manifest.modes, accel_g, usable, shifts)
        beside_tone = np.logical_or(*(sharp > self._sharpest).T)
        change = (
            held_out.shapes if held_out else self._shapes.measure(accel_g, true) if self._shapes else None
        )
        opinion = self.classifier.classify(accel_g, true) if self.classifier else None
        peaks_g = np.maximum(accel_g.max(axis=1) - seen.mean_g, seen.mean_g - accel_g.min(axis=1))
        shapes = odds = np.nan
        keener = []
        if self._shapes and change and manifest.usual_shapes:
            shapes, whole = (
                manifest.usual_shapes.deviate(change.log_error_beyond_gains),
                self._shapes.shapes.deviate(change),
            )
            keener.append(
                whole if shapes > HEALTHY_SCORE else held_down(whole)
            )  # a gain that drifts is no change
        if opinion and manifest.usual_odds:
            odds = manifest.usual_odds.deviate(opinion.least_margin)
            keener.append(manifest.usual_odds.deviate(opinion.margin))
        return Assessment(
            highest(score, keener),
            shifts,
            doubts,
            excess,
            faults,
            beside_tone,
            checked.miswired,
            float(
                np.median(
                    np.log(seen.rms_g / manifest.usual_rms_g, where=usable, out=np.zeros(len(usable)))[usable]
                )
            ),
            self._presence.vanished(shifts, features.tones, contrast, bool(true.all())),
            shapes,
            odds,
            opinion,
            Hint(true, self._shapes.focus @ change.by_band)
            if self._shapes and change and not held_out
            else None,
            _summary(seen, excess, features, usable),
            float(seen.rms_g[usable].max()),
            float(peaks_g[usable].max()),
        )

    def true_channels(self, accel_g: Samples, sensed: Sensed) -> Mask:
        """Those that a classifier would be shown."""
        features = extract(self.manifest.features, accel_g)
        seen = vitals(self.manifest.features, accel_g, features.spectrum, sensed)
        return self._check_sensors(seen, features, self.standardised(features)).true

    def standardised(self, features: Features) -> Floats:
        return self.manifest.scaling.standardise(
            network_inputs(self.manifest.features, features, self._near_modes)
        )

    def log_errors(self, standardised: Floats, usable: Mask, member: int | None = None) -> Floats:
        errors = log_errors(
            self._network, self.manifest.features, standardised, self.manifest.scaling.widths, usable
        )
        return errors.mean(axis=0) if member is None else errors[member]

    def _unusable(self, faults: tuple[Fault, ...], miswired: Mask) -> Assessment:
        unseen, nothing = np.full(len(self.manifest.modes), np.nan), np.full(len(miswired), np.nan)
        return Assessment(None, unseen, unseen, nothing, faults, np.zeros(len(unseen), bool), miswired)

    def _confirmed(self, shifts: Floats, whitened: Floats, usable: Mask, excess: Floats) -> Floats:
        """One sensor that looks stranger than the rest, as on a rattling mount, moves no mode by itself."""
        ordered = np.sort(excess[usable])
        if len(ordered) < 2 or ordered[-1] - ordered[-2] < _ODD_CHANNEL:
            return shifts
        others = usable & (excess < ordered[-1])
        without = self._tracker.shifts(whitened, others)
        believed = (self._tracker.doubts(others) < _MOST_DOUBT) & (np.abs(without) < np.abs(shifts))
        return np.where(believed, without, shifts)

    def _check_sensors(self, seen: Vitals, features: Features, standardised: Floats) -> _Checked:
        manifest = self.manifest
        names = manifest.channels.used
        measurable = np.isfinite(standardised.sum(axis=(0, 2)))
        found = [fault(seen, manifest.limits, c, measurable[c]) for c in range(len(names))]
        usable = np.array([item is None for item in found])
        faults = [replace(item, channels=(name,)) for name, item in zip(names, found, strict=True) if item]
        cut = bool(usable.any()) and cut_off(
            manifest.features, features.spectrum[usable], manifest.mean_spectrum[usable]
        )
        if cut:
            usable, faults = (
                usable & self._below_cut.any(),
                [*faults, Fault(FaultKind.FILTERED, set_aside=False)],
            )
        sound, true = usable.copy(), usable & (not cut)
        for miswiring in diagnose(manifest.wiring, features.cross, usable):
            true[list(miswiring.channels)] = False
            usable[list(miswiring.channels)] &= not miswiring.fault.set_aside
            faults.append(replace(miswiring.fault, channels=tuple(names[c] for c in miswiring.channels)))
        return _Checked(usable, true, sound & ~usable, tuple(faults), cut)


def _summary(seen: Vitals, excess: Floats, features: Features, usable: Mask) -> Floats:
    channels = len(usable)
    fractal = features.fractal.reshape(channels, -1, 6).mean(axis=1)
    multifractal = features.multifractal if features.multifractal.size else np.full((channels, 5), np.nan)
    return np.where(usable[:, None], np.column_stack([seen.rms_g, excess, fractal, multifractal]), np.nan)


def load_detector(path: Path) -> Detector:
    return tested(bundle.load(path), path)


def tested(model: bundle.Bundle, path: Path | str) -> Detector:
    """Prove, on the bundle's stored window, that this machine computes what the workstation did."""
    detector = Detector(model)
    detector.assess(model.self_test_g)  # compiles every kernel before the first sample arrives
    standardised = detector.standardised(extract(model.manifest.features, model.self_test_g))
    errors = detector.log_errors(standardised, np.ones(len(model.self_test_g), bool))
    agrees = np.abs(errors - model.manifest.self_test_log_errors).mean() < _SELF_TEST_TOLERANCE
    if classifier := detector.classifier:
        logits = classifier.network(classifier.spec.standardised(model.self_test_g))
        agrees &= np.abs(logits - classifier.spec.self_test_logits).mean() < _LOGIT_TOLERANCE
    if not agrees:
        raise InputError(f"{path}: fails its self-test on this machine; reinstall kingpost, or train again")
    return detector
