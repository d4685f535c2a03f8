"""What a classifier is shown, and how that is standardised."""

import dataclasses

import numpy as np

from kingpost.edge.arrays import Floats
from kingpost.edge.features.fractional import MEMORY
from kingpost.edge.features.streams import MAP_WIDTH, PARTNERS, StreamSpec, blank, streams, there
from kingpost.edge.model.bundle import Manifest
from kingpost.edge.model.classifier import ClassifierSpec
from kingpost.train.classify.learning import Inputs
from kingpost.train.data.examples import Examples

_DEFAULT_SAMPLES, _PAPER_SAMPLES = 1024, 4096  # of the derivative, at most
_MOST_BANDS, _MOST_BAND_VALUES, _LEAST_HALF_BAND = 256, 12_000, 2
_RANGING_WINDOWS, _HEADROOM = 300, 2
_USABLE_BAND = 0.96  # of the Nyquist frequency


def stream_spec(manifest: Manifest, order: float, spectral: bool) -> StreamSpec:
    features, places = manifest.features, manifest.channels.places
    rows = tuple(np.argsort(places, kind="stable").tolist())
    samples = min(features.window - MEMORY, _DEFAULT_SAMPLES if spectral else _PAPER_SAMPLES)
    if not spectral:
        return StreamSpec(order, samples, 0, 0, rows)
    # The baseline's band ends short of the usual only where there is no resonance anywhere near its top.
    reach = 2.5 * features.last_bin / features.segment
    bins = int(min(_USABLE_BAND, reach) * features.window / 2)
    most = min(_MOST_BANDS, _MOST_BAND_VALUES // (len(PARTNERS) * len(rows)))
    band_bins = 2 * max(_LEAST_HALF_BAND, -(-bins // (2 * most)))
    return StreamSpec(order, samples, max(1, bins // band_bins), band_bins, rows)


def fit_spec(labels: tuple[str, ...], spec: StreamSpec, examples: Examples) -> ClassifierSpec:
    """Centred on the healthy state, so that 0 means the same on every structure."""
    values = examples.map(lambda accel_g: streams(spec, accel_g)[..., spec.samples :])
    present = examples.usable[:, spec.rows]
    masked = np.ma.array(values, mask=~there(present, spec.partners()[:, spec.samples :]))
    centre = masked[examples.healthy].mean(axis=0).filled(0).astype(np.float64)
    scale = masked.std(axis=0).filled(1).astype(np.float64) + 1e-3
    centre[:, MAP_WIDTH - 1], scale[:, MAP_WIDTH - 1] = 0, 1  # the mark that a channel is there
    return ClassifierSpec(labels, spec, centre.round(4), scale.round(4), None, np.empty(0))


def inputs(spec: ClassifierSpec, examples: Examples) -> Inputs:
    present = examples.usable[:, spec.streams.rows]
    return Inputs(
        blank(examples.map(spec.standardised), present, spec.streams.partners()), present, examples.states
    )


def ranging(spec: StreamSpec, lessons: Inputs) -> Floats:
    """Examples that set int8's ranges, with room for other traffic and for missing channels."""
    rows = np.linspace(0, len(lessons.x) - 1, _RANGING_WINDOWS).astype(int)
    x, present = _HEADROOM * lessons.x[rows], lessons.present[rows]
    x[..., spec.samples + MAP_WIDTH - 1] = 1
    present[::2] &= np.arange(len(x[::2]))[:, None] % x.shape[1] != np.arange(x.shape[1])
    return blank(x, present, spec.partners())


def with_noise(examples: Examples, share: float, seed: int) -> Examples:
    """White noise of this share of each channel's RMS."""
    rng = np.random.default_rng(seed)
    noisy = [
        x + share * x.std(axis=1, keepdims=True) * rng.standard_normal(x.shape, np.float32)
        for x in map(np.nan_to_num, examples.accel_g)
    ]
    return dataclasses.replace(examples, accel_g=noisy)
