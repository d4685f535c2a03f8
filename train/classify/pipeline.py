"""Labelled recordings in, a bundle out: the healthy-only model, with a classifier beside it."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from kingpost.convert.quantize import quantize_classifier
from kingpost.edge.features.fractional import ORDER
from kingpost.edge.features.streams import MAP_WIDTH
from kingpost.edge.model.bundle import BaselineFile, Bundle
from kingpost.edge.model.classifier import Classifier
from kingpost.edge.model.commissioning import Classes
from kingpost.edge.model.confusion import Confusion
from kingpost.edge.model.detector import Detector
from kingpost.train import pipeline
from kingpost.train.classify import limits, networks, order, transfer
from kingpost.train.classify.discriminant import discriminant
from kingpost.train.classify.inputs import fit_spec, inputs, ranging, stream_spec
from kingpost.train.classify.learning import Inputs, Learner, Schedule, seed_everything
from kingpost.train.commissioning import commissioned
from kingpost.train.data import survey
from kingpost.train.data.examples import Examples, split_examples
from kingpost.train.data.labels import HEALTHY_LABEL, Labelled
from kingpost.train.pipeline import Settings, progress_bar

DAMAGED_LABEL = "damaged"  # all that another structure's classifier can say

_DEFAULT = Schedule(
    3e-3, 64, rounds=12, patience=12, noise=1.0, smoothing=0.03, annealed=True, most_steps=100
)
_FINE_TUNING = dataclasses.replace(_DEFAULT, learning_rate=1e-4, annealed=False)
_PAPER = Schedule(1e-3, 32, rounds=100, patience=10, stall=3)


@dataclass(frozen=True)
class Choices:
    printed_size: bool = False
    order: float | None = None  # None: the paper's method searches for it, and the default takes ORDER
    source: Bundle | None = None  # another structure's classifier
    rounds: int | None = None
    streams: tuple[networks.Stream, ...] | None = None  # None: all that the method has


@dataclass(frozen=True, eq=False)
class TrainedClassifier:
    bundle: Bundle
    keras_model: Any


def train_classifier(
    labelled: Labelled, settings: Settings, choices: Choices, files: tuple[BaselineFile, ...] = ()
) -> TrainedClassifier:
    """The healthy state comes first. With no other, no weight of `choices.source` changes (zero-shot)."""
    base = commissioned(pipeline.train(labelled[HEALTHY_LABEL], _with_window(labelled, settings), files))
    with progress_bar(settings, "reading states", None, " windows") as bar:
        learnt, held_out = split_examples(labelled, Detector(base), settings.cores, bar.update)
    labels = tuple(labelled) if len(labelled) > 1 else (HEALTHY_LABEL, DAMAGED_LABEL)
    layout = _layout(base, settings, choices, len(labelled) if len(labelled) > 1 else 0)
    trials = []
    if not layout.default and choices.order is None:
        with progress_bar(settings, "searching", len(order.ORDERS), " orders") as bar:
            trials = order.search(labels, layout, learnt, held_out, settings.seed, bar.update)
        layout = dataclasses.replace(layout, spec=dataclasses.replace(layout.spec, order=order.best(trials)))
    spec = fit_spec(labels, layout.spec, learnt)
    lessons, tests = inputs(spec, learnt), inputs(spec, held_out)
    model = _learn(layout, lessons, tests, settings, choices)
    exported = networks.build(layout, exported=True)
    networks.copy_weights(model, exported)
    tflite, agreement = quantize_classifier(
        exported, ranging(layout.spec, lessons), tests.x, len(labels), layout.size.unrolled
    )

    classifier = Classifier(spec, tflite)
    spec = dataclasses.replace(
        spec,
        known=limits.fit_known(classifier, lessons, held_out, tests.x) if layout.states else None,
        self_test_logits=classifier.network(spec.standardised(base.self_test_g)),
    )
    classes = Classes(
        labels,
        float(layout.spec.order),
        len(tflite),
        float(agreement),
        spec.known is None,
        _confusion(Classifier(spec, tflite), held_out),
        tuple(trials),
        order.NOISE_DB,
    )
    manifest = base.manifest
    assert manifest.commissioning
    manifest = dataclasses.replace(
        manifest,
        usual_odds=limits.usual_odds(classifier, held_out, tests.x),
        classifier=spec,
        commissioning=dataclasses.replace(manifest.commissioning, classifier=classes),
    )
    packed = dataclasses.replace(
        base,
        manifest=manifest,
        classifier_tflite=tflite,
        shared_npy=transfer.pack(model) if layout.default else b"",
    )
    return TrainedClassifier(packed, exported)


def _with_window(labelled: Labelled, settings: Settings) -> Settings:
    """Every recording is checked before any work, and the shortest state sets the window."""
    channels = pipeline.chosen_channels(labelled[HEALTHY_LABEL][0], settings)
    for recording in (recording for recordings in labelled.values() for recording in recordings):
        channels.columns(
            recording.path, recording.channels, recording.rate_hz, str(labelled[HEALTHY_LABEL][0].path)
        )
    if settings.window_s:
        return settings
    windows_s = [
        survey.classifier_window_s(survey.survey(recordings, channels)) for recordings in labelled.values()
    ]
    return dataclasses.replace(settings, window_s=min(windows_s))


def _layout(base: Bundle, settings: Settings, choices: Choices, states: int) -> networks.Layout:
    paper = settings.method == "dual-stream"
    size = networks.DEFAULT if not paper else networks.PRINTED if choices.printed_size else networks.COMPACT
    inherited = choices.source and choices.source.manifest.classifier
    chosen = inherited.streams.order if inherited else ORDER if choices.order is None else choices.order
    spec = stream_spec(base.manifest, chosen, spectral=not paper)
    streams = choices.streams or (("temporal", "spatial") if paper else ("temporal", "spatial", "spectral"))
    return networks.Layout(size, streams, spec, tuple(sorted(base.manifest.channels.places)), states)


def _learn(
    layout: networks.Layout, lessons: Inputs, tests: Inputs, settings: Settings, choices: Choices
) -> Any:
    seed_everything(settings.seed)
    model = networks.build(layout)
    if choices.source:
        transfer.take_over(model, choices.source)
    if not layout.states:
        return model
    if layout.default:
        bands = lessons.x[..., layout.spec.samples + MAP_WIDTH :]
        networks.start_from(model, discriminant(np.ascontiguousarray(bands), lessons.states))
    schedule = _FINE_TUNING if choices.source else _DEFAULT if layout.default else _PAPER
    schedule = dataclasses.replace(schedule, rounds=choices.rounds or schedule.rounds)
    with progress_bar(settings, "training states", schedule.rounds, " rounds") as bar:
        Learner(model, layout, schedule, len(lessons.x), settings.seed).learn(lessons, tests, bar.update)
    return model


def _confusion(classifier: Classifier, examples: Examples) -> Confusion:
    opinions = map(classifier.classify, examples.accel_g, examples.usable)
    labels = classifier.spec.labels
    return Confusion.of(
        [labels[s] for s in examples.states], [opinion.label if opinion else None for opinion in opinions]
    )
