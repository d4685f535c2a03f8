"""The baseline, cut into windows and measured by the gateway's own code."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.channels import Channels
from kingpost.edge.features.spec import Features, FeatureSpec, extract
from kingpost.edge.sensors.quality import Sensed, Vitals, vitals
from kingpost.edge.windows import Window, Windower
from kingpost.edge.workers import spread
from kingpost.hw.recordings import Recording
from kingpost.hw.samples import Block, Samples

_MOST_WINDOWS, _MOST_STORED_VALUES = 16_000, 1 << 25
_BURST = 27  # a long baseline is thinned in bursts of consecutive windows, so their wander is still seen
_STRADDLED = 400  # in a baseline shorter than this, the network also learns from half-overlapping windows
_MOST_RAW, _MOST_RAW_VALUES = 128, 1 << 25

Stackable = TypeVar("Stackable", Features, Vitals)


@dataclass(frozen=True, eq=False)
class Baseline:
    """One row a window, in time order."""

    features: Features
    vitals: Vitals
    time_s: Floats  # of each window's end: Unix time if `dated`
    temperature_c: Floats  # NaN where there is none
    straddling: Mask  # made of its neighbours' halves, so never used to judge the model
    raw: list[Samples | None]  # samples are kept for only some windows
    dated: bool
    digest: str  # of the windows
    samples_id: str  # a digest of every sample read, whatever the window and the channels

    def __len__(self) -> int:
        return len(self.time_s)

    def sampled(self, most: int) -> list[tuple[int, Samples]]:
        """Up to so many windows whose samples were kept, spread evenly, each with its row."""
        kept = [(index, samples) for index, samples in enumerate(self.raw) if samples is not None]
        return kept[:: 1 + (len(kept) - 1) // most]

    def rows(self, keep: Mask) -> "Baseline":
        return Baseline(
            row(self.features, keep),
            row(self.vitals, keep),
            self.time_s[keep],
            self.temperature_c[keep],
            self.straddling[keep],
            [samples for samples, kept in zip(self.raw, keep, strict=True) if kept],
            self.dated,
            self.digest,
            self.samples_id,
        )


def row(stacked: Stackable, index: Any) -> Stackable:
    return type(stacked)(*(values[index] for values in vars(stacked).values()))


@dataclass(frozen=True, eq=False)
class _Measured:
    number: int
    time_s: float
    temperature_c: float | None
    straddling: bool
    features: Features
    vitals: Vitals


def read_baseline(
    recordings: list[Recording],
    channels: Channels,
    spec: FeatureSpec,
    cores: int,
    progress: Callable[[], object],
) -> Baseline:
    """Memory stays bounded however long the baseline is: past a limit, it is thinned evenly."""
    count = len(channels.used)
    most = min(_MOST_WINDOWS, max(16 * _BURST, _MOST_STORED_VALUES // (count * (spec.last_bin + 12 * count))))
    most_raw = min(_MOST_RAW, max(4, _MOST_RAW_VALUES // (count * spec.window)))
    digest, of_samples = hashlib.sha256(), hashlib.sha256()
    kept: list[_Measured] = []
    raw: dict[int, Samples] = {}
    stride = raw_stride = 1

    def digested(recording: Recording) -> Recording:
        def blocks() -> Iterator[Block]:
            for block in recording.blocks():
                of_samples.update(np.ascontiguousarray(block.accel_g).data)
                yield block

        return dataclasses.replace(recording, blocks=blocks)

    def wanted() -> Iterator[tuple[tuple[int, float, Window, bool], tuple[Samples, Sensed]]]:
        previous = None
        for number, (_, time_s, window) in enumerate(
            windows_of(list(map(digested, recordings)), channels, spec)
        ):
            digest.update(window.accel_g.data)
            progress()
            if number < _STRADDLED and previous is not None and window.start_s == previous.end_s:
                between_g = straddle(previous.accel_g, window.accel_g)
                yield (number, time_s - spec.window_s / 2, window, True), (between_g, window.sensed)
            previous = window
            if not number // _BURST % stride:
                yield (number, time_s, window, False), (window.accel_g, window.sensed)

    def measure(job: tuple[Samples, Sensed]) -> tuple[Features, Vitals]:
        features = extract(spec, job[0])
        small = dataclasses.replace(features, spectrum=features.spectrum.astype(np.float32))
        return small, vitals(spec, job[0], features.spectrum, job[1])

    for (number, time_s, window, straddling), measured in spread(measure, wanted(), cores):
        if number == _STRADDLED:
            kept = [item for item in kept if not item.straddling]
        if number // _BURST % stride:  # it was read ahead, before the stride grew
            continue
        kept.append(_Measured(number, time_s, window.temperature_c, straddling, *measured))
        if not (straddling or number % raw_stride):
            raw[number] = window.accel_g
        if len(raw) > most_raw:
            raw_stride *= 2
            raw = {n: samples for n, samples in raw.items() if not n % raw_stride}
        if len(kept) > most and number >= _STRADDLED:
            stride *= 2
            kept = [item for item in kept if not item.number // _BURST % stride]
    return Baseline(
        _stack(Features, [item.features for item in kept]),
        _stack(Vitals, [item.vitals for item in kept]),
        np.array([item.time_s for item in kept]),
        np.array([item.temperature_c for item in kept], np.float64),
        np.array([item.straddling for item in kept], bool),
        [None if item.straddling else raw.get(item.number) for item in kept],
        _dated(recordings),
        digest.hexdigest()[:16],
        of_samples.hexdigest()[:16],
    )


def windows_of(
    recordings: list[Recording], channels: Channels, spec: FeatureSpec
) -> Iterator[tuple[int, float, Window]]:
    """Each with its recording's number and its end. Undated recordings follow on in the order given."""
    time_s, dated = 0.0, _dated(recordings)
    for number, recording in enumerate(
        sorted(recordings, key=lambda r: r.started_s or 0) if dated else recordings
    ):
        origin_s = max(recording.started_s or 0, time_s) if dated else time_s
        columns = channels.columns(recording.path, recording.channels, recording.rate_hz, "the model")
        for window in Windower(spec.window, spec.rate_hz, columns).windows(recording.blocks()):
            if not window.rate_fault:
                time_s = origin_s + window.end_s
                yield number, time_s, window


def straddle(earlier_g: Samples, later_g: Samples) -> Samples:
    """The window that overlaps each of two neighbours by half."""
    half = earlier_g.shape[1] // 2
    return np.concatenate([earlier_g[:, half:], later_g[:, :half]], axis=1)


def _dated(recordings: list[Recording]) -> bool:
    return all(recording.started_s is not None for recording in recordings)


def _stack(kind: type[Stackable], items: list[Stackable]) -> Stackable:
    return kind(
        *(np.array([getattr(item, field.name) for item in items]) for field in dataclasses.fields(kind))
    )
