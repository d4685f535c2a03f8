"""Labelled windows, split by recording and time into those to learn from and those held out."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Floats, Indices, Mask
from kingpost.edge.model.classifier import HEALTHY, enough
from kingpost.edge.model.detector import Detector
from kingpost.edge.sensors.quality import Sensed
from kingpost.edge.windows import Window
from kingpost.edge.workers import spread
from kingpost.hw.errors import WINDOW, InputError
from kingpost.hw.recordings import Recording
from kingpost.hw.samples import Samples
from kingpost.train.data.baseline import straddle, windows_of
from kingpost.train.data.labels import Labelled

LEAST_WINDOWS = 8  # of each state

_HELD_OUT, _LEAST_HELD_OUT = 1 / 6, 3
_RECORDINGS_TO_SPLIT = 4  # with fewer, one recording is too much to give up, so the split is by time
_MOST_VALUES, _MOST_WINDOWS, _BURST = 1 << 26, 12_000, 4
_CHUNK_VALUES = 1 << 21


@dataclass(frozen=True, eq=False)
class Examples:
    """In order of state, then of time."""

    accel_g: list[Samples]
    usable: Mask  # windows x channels, as the gateway would find them
    states: Indices
    time_s: Floats
    temperature_c: Floats

    def map(self, measure: Callable[[Floats], Floats]) -> Floats:
        step = 1 + _CHUNK_VALUES // self.accel_g[0].size
        starts = range(0, len(self.accel_g), step)
        return np.concatenate([measure(np.array(self.accel_g[start : start + step])) for start in starts])

    @property
    def healthy(self) -> Mask:
        return self.states == HEALTHY


@dataclass(frozen=True, eq=False)
class _Kept:
    number: int
    recording: int
    time_s: float
    span_s: tuple[float, float]  # within its recording
    temperature_c: float | None
    accel_g: Samples
    usable: Mask


def split_examples(
    labelled: Labelled, detector: Detector, cores: int, progress: Callable[[], object]
) -> tuple[Examples, Examples]:
    """Those to learn from overlap by half. The held-out ones, the latest of each state, do not."""
    manifest = detector.manifest
    values = len(manifest.channels.used) * manifest.features.window
    most = max(4 * LEAST_WINDOWS, min(_MOST_WINDOWS, _MOST_VALUES // values) // len(labelled))
    learnt, held_out = [], []
    for state, (label, recordings) in enumerate(labelled.items()):
        kept = _read(label, recordings, detector, most, cores, progress)
        cut = _cut([item.recording for item in kept])
        learnt += [(state, item) for item in (*kept[:cut], *_straddling(kept[:cut]))]
        held_out += [(state, item) for item in kept[cut:]]
    return _examples(learnt), _examples(held_out)


def _read(
    label: str,
    recordings: list[Recording],
    detector: Detector,
    most: int,
    cores: int,
    progress: Callable[[], object],
) -> list[_Kept]:
    manifest = detector.manifest
    kept: list[_Kept] = []
    stride, count = 1, 0

    def wanted() -> Iterator[tuple[tuple[int, int, float, Window], tuple[Samples, Sensed]]]:
        nonlocal count
        for recording, time_s, window in windows_of(recordings, manifest.channels, manifest.features):
            progress()
            if not count // _BURST % stride:
                yield (count, recording, time_s, window), (window.accel_g, window.sensed)
            count += 1

    checked = spread(lambda job: detector.true_channels(*job), wanted(), cores)
    for (number, recording, time_s, window), usable in checked:
        if enough(usable) and not number // _BURST % stride:
            span_s = window.start_s, window.end_s
            kept.append(
                _Kept(number, recording, time_s, span_s, window.temperature_c, window.accel_g, usable)
            )
        if len(kept) > most:
            stride *= 2
            kept = [item for item in kept if not item.number // _BURST % stride]
    if len(kept) < LEAST_WINDOWS:
        faults = detector.assess(window.accel_g, None, window.sensed).faults if len(kept) < count else ()
        raise InputError(
            f"too little data for '{label}': {len(kept)} of its {count} windows of "
            f"{manifest.features.window_s:g} s are usable, and each state needs {LEAST_WINDOWS}",
            *([f" ({faults[0]})"] if faults else ("; a shorter ", WINDOW, " gives more")),
        )
    return kept


def _cut(recordings: list[int]) -> int:
    ideal = len(recordings) - max(_LEAST_HELD_OUT, round(_HELD_OUT * len(recordings)))
    starts = np.flatnonzero(np.diff(recordings)) + 1
    possible = starts[(starts >= len(recordings) / 2) & (starts <= len(recordings) - _LEAST_HELD_OUT)]
    if len(starts) + 1 < _RECORDINGS_TO_SPLIT or not possible.size:
        return ideal
    return int(possible[np.abs(possible - ideal).argmin()])


def _straddling(kept: list[_Kept]) -> Iterator[_Kept]:
    for first, second in itertools.pairwise(kept):
        usable = first.usable & second.usable
        if first.recording == second.recording and second.span_s[0] == first.span_s[1] and enough(usable):
            yield dataclasses.replace(first, accel_g=straddle(first.accel_g, second.accel_g), usable=usable)


def _examples(items: list[tuple[int, _Kept]]) -> Examples:
    return Examples(
        [item.accel_g for _, item in items],
        np.array([item.usable for _, item in items]),
        np.array([state for state, _ in items]),
        np.array([item.time_s for _, item in items]),
        np.array([item.temperature_c for _, item in items], np.float64),
    )
