"""A first look at the baseline, from which the window and the band follow."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks

from kingpost.edge.arrays import Floats
from kingpost.edge.channels import Channels
from kingpost.edge.features.spec import Family, FeatureSpec
from kingpost.edge.features.spectrum import band_centres, band_means, log_spectrum
from kingpost.edge.features.transforms import short_transforms
from kingpost.edge.sensors.quality import counts_up
from kingpost.hw.errors import CHANNELS, InputError
from kingpost.hw.recordings import Recording
from kingpost.hw.samples import same_rate

LEAST_WINDOWS = 12
SHORTEST_WINDOW, MOST_WINDOW_VALUES = 128, 1 << 24

WANTED_WINDOWS = 16
_USUAL_WINDOW = 6000  # samples: a minute at 100 Hz
_CYCLES = 100  # of the lowest resonance in a window
_ROUND_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 300, 600)
_SEGMENTS, _SHORTEST_SEGMENT, _RESOLVING_CYCLES = 6, 128, 12
_SLOTS, _SHORTEST_SLOT = 60, 32
_PAPER_WINDOW_S, _PAPER_SLOTS = 20.0, 20
_CLASSIFIER_WINDOW_S, _CLASSIFIER_WINDOW = 10.0, 1000
_FIRST_BIN, _MOST_BINS, _LEAST_BINS = 3, 2048, 100
# Of the rate. Above it anti-alias filters shape the spectrum, so only a resonance takes the band further.
_USABLE_BAND = 0.45
_PEAK_BANDS = 25
_ALIKE = 1.05  # faster recordings are counted, but the resonances are sought in the others
_ENOUGH_S, _PROBE_VALUES = 24 * 600, 1 << 22


@dataclass(frozen=True, eq=False)
class Survey:
    rate_hz: float
    channels: int
    runs: list[int]  # lengths of the gap-free stretches read; reading stops once there is plenty
    resonances_hz: Floats

    def windows(self, size: int) -> int:
        return sum(run // size for run in self.runs)


def survey(recordings: list[Recording], channels: Channels) -> Survey:
    runs: list[list[Floats]] = []
    lengths: list[float] = []
    total = 0.0
    for recording in recordings:
        columns = channels.columns(
            recording.path, recording.channels, recording.rate_hz, str(recordings[0].path)
        )
        step = 1 if same_rate(recording.rate_hz, channels.rate_hz) else recording.rate_hz / channels.rate_hz
        for block in recording.blocks() if total < _ENOUGH_S * channels.rate_hz else ():
            if block.lost or not block.index:
                runs.append([])
                lengths.append(0)
            if total * len(columns) < _PROBE_VALUES and step < _ALIKE:
                runs[-1].append(block.accel_g[:, columns])
            lengths[-1] += len(block.accel_g) / step
            if (total := total + len(block.accel_g) / step) >= _ENOUGH_S * channels.rate_hz:
                break
    probe = [np.concatenate(run).T for run in runs if run]
    if probe and (counting := counts_up(max(probe, key=np.size))).any():
        name = channels.used[counting.argmax()]
        raise InputError(f"{name} only counts up, as a time stamp does; name the others with ", CHANNELS)
    return Survey(
        channels.rate_hz, len(channels.used), list(map(round, lengths)), _resonances(probe, channels.rate_hz)
    )


def default_spec(found: Survey, window_s: float | None, families: tuple[Family, ...]) -> FeatureSpec:
    lowest_hz = found.resonances_hz.min(initial=math.inf)
    ideal_s = max(_USUAL_WINDOW / found.rate_hz, 1.5 * _CYCLES / lowest_hz)
    return _spec(found, _window(found, window_s, ideal_s), _SLOTS, families, pooled=True)


def paper_spec(found: Survey, window_s: float | None) -> FeatureSpec:
    return _spec(found, _window(found, window_s, _PAPER_WINDOW_S), _PAPER_SLOTS, ("fractal",), pooled=False)


def classifier_window_s(found: Survey) -> float:
    """The dual-stream paper's, unless that holds too few samples or the recordings are too short."""
    return (
        _longest_window(found, max(_CLASSIFIER_WINDOW_S, _CLASSIFIER_WINDOW / found.rate_hz)) / found.rate_hz
    )


def _longest_window(found: Survey, ideal_s: float) -> int:
    """The longest round window, up to the ideal, of which there are enough without much waste."""
    total = sum(found.runs)
    sizes = [round(seconds * found.rate_hz) for seconds in _ROUND_SECONDS if seconds <= ideal_s * 1.001]
    fitting = [
        size
        for size in sizes
        if 2 * SHORTEST_WINDOW <= size <= MOST_WINDOW_VALUES / found.channels
        and found.windows(size) >= max(WANTED_WINDOWS, 0.7 * total / size)
    ]
    return max(fitting, default=2 * SHORTEST_WINDOW)


def _window(found: Survey, window_s: float | None, ideal_s: float) -> int:
    size = _longest_window(found, ideal_s) if window_s is None else round(window_s * found.rate_hz)
    if not SHORTEST_WINDOW <= size <= MOST_WINDOW_VALUES / found.channels:
        raise InputError(
            f"a window of {window_s:g} s is {size} samples, and must be {SHORTEST_WINDOW} "
            f"to {MOST_WINDOW_VALUES // found.channels}"
        )
    if (count := found.windows(size)) < LEAST_WINDOWS and sum(found.runs) < _ENOUGH_S * found.rate_hz:
        raise InputError(
            f"too little data: {sum(found.runs) / found.rate_hz:.4g} s hold {count} gap-free windows of "
            f"{size / found.rate_hz:.4g} s, and training needs at least {LEAST_WINDOWS}"
        )
    return size


def _spec(found: Survey, window: int, slots: int, families: tuple[Family, ...], pooled: bool) -> FeatureSpec:
    # A window that holds few cycles of most resonances trades some averaging for resolution.
    resolving = (
        _RESOLVING_CYCLES * found.rate_hz / np.median(found.resonances_hz) if found.resonances_hz.size else 0
    )
    segment = max(window // _SEGMENTS, min(max(_SHORTEST_SEGMENT, int(resolving)), window // 2))
    bin_hz = found.rate_hz / segment
    first, last = _FIRST_BIN, int(_USABLE_BAND * segment)
    if found.resonances_hz.size:  # bins far from any resonance hold only noise, which dilutes a change
        highest = found.resonances_hz.max() / bin_hz
        last = min(max(last, round(1.1 * highest)), max(_LEAST_BINS, round(3 * highest)), segment // 2)
    slot = max(window // slots, _SHORTEST_SLOT)
    return FeatureSpec(found.rate_hz, window, slot, segment, first, min(last, _MOST_BINS), families, pooled)


def _resonances(runs: list[Floats], rate_hz: float) -> Floats:
    total = sum(run.shape[1] for run in runs)
    segment = int(min(max((run.shape[1] for run in runs), default=0), total // 24, 60 * rate_hz))
    if segment < 64:
        return np.empty(0)
    last = segment // 2
    long_enough = [np.nan_to_num(run, posinf=0, neginf=0) for run in runs if run.shape[1] >= segment]
    transforms = np.concatenate([short_transforms(run, segment) for run in long_enough], axis=1)
    spectrum, _ = log_spectrum(transforms, last, cycles_per_bin=0)
    centres_hz = band_centres(_FIRST_BIN, last) * rate_hz / segment
    # Mirrored at the top, as a sampled spectrum is, so that a resonance just under it is a peak too.
    bands = np.pad(band_means(spectrum, _FIRST_BIN, last), ((0, 0), (0, _PEAK_BANDS)), "reflect")
    peaks = np.concatenate([find_peaks(channel, prominence=1.2, wlen=_PEAK_BANDS)[0] for channel in bands])
    return centres_hz[peaks[peaks < len(centres_hz)]]
