"""Finding the structure's modes in the baseline, and telling them from machinery and mains hum.

Peaks of the whitened spectrum are the candidates. Frequency-domain decomposition gives each a shape,
and a single-degree-of-freedom fit to that shape's spectrum gives its frequency and damping.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.optimize import least_squares
from scipy.signal import find_peaks, peak_widths

from kingpost.edge.alarm.constants import PERSISTENCE
from kingpost.edge.arrays import Floats, Indices, Mask
from kingpost.edge.durations import HOUR_S
from kingpost.edge.features.spec import FeatureSpec
from kingpost.edge.features.spectrum import WHITENING_BINS, whiten
from kingpost.edge.features.transforms import Transforms, whole_transform
from kingpost.edge.model.modes import SHIFTS, Mode, Tracker
from kingpost.edge.model.tones import sharpness
from kingpost.train.data.baseline import Baseline
from kingpost.train.fit.alarm import median

MOST_MODES = 12

_PROMINENCE, _HEIGHT = 0.7, 0.7  # in log power
_LEAST_DAMPING, _MOST_DAMPING = 0.0012, 0.08
_TONE_SHARE = 0.15  # of windows in which a peak was steady
_MAINS_HZ = (50, 60)
_LEAST_VISIBLE, _MOST_SCATTER = 0.5, 2.5
_LOADING = 0.1
_MERGED_BINS, _LEAST_BINS = 1.5, 5
_DOUBT_TRACKS, _DOUBT_MARGIN = 2000, 1.25
_SHARPNESS_OF_NOISE, _TONE_MARGIN = 15.0, 2.2
_HANN_LEAKAGE = (1 / 6, 2 / 3, 1 / 6)


@dataclass(frozen=True, eq=False)
class Identified:
    modes: tuple[Mode, ...]
    lines_hz: tuple[float, ...]
    shifts: Floats  # windows x modes
    mean_spectrum: Floats


@dataclass(frozen=True)
class _Peak:
    prominence: float
    centre: float  # in bins, as are the widths
    width: float  # at half its prominence
    top_width: float  # near its top, where a neighbour matters less


def identify(
    spec: FeatureSpec, baseline: Baseline, with_modes: bool, finer_hz: Floats | None = None
) -> Identified:
    """`finer_hz` are the modes that longer windows show, if these windows are short."""
    whitened = whiten(baseline.features.spectrum).astype(np.float32)
    alike = _alike_windows(whitened, baseline.time_s)
    mean = whitened[alike].mean(axis=0, dtype=np.float64)
    if not with_modes:
        return Identified((), (), np.empty((len(baseline), 0)), mean)
    tone_share = baseline.features.tones.mean(axis=0)
    steady = maximum_filter1d(baseline.features.tones, 5, axis=-1).mean(axis=0) > _TONE_SHARE
    lines_hz = [spec.bin_hz * i for i in find_peaks(tone_share, distance=4)[0] if steady[i]]
    transforms = _long_transforms(spec, baseline, alike)
    peaks = [peak for peak in _peaks(spec, mean, int(alike.sum())) if not steady[round(peak.centre)]]
    modes: list[Mode] = []
    for peak in sorted(peaks, key=lambda peak: -peak.prominence):
        room = min((abs(other.centre - peak.centre) for other in peaks if other is not peak), default=np.inf)
        mode = _mode(spec, peak, room, mean, transforms)
        if abs(mode.frequency_hz - mode.centre_hz) > 0.3 * peak.top_width * spec.bin_hz:
            continue  # no oscillator fits it: a shoulder of another peak, or the traffic's own colour
        if _is_line(spec, mode):
            lines_hz.append(mode.frequency_hz)
        elif mode.damping <= _MOST_DAMPING and len(modes) < MOST_MODES and _is_one(spec, mode, finer_hz):
            modes.append(mode)
    modes.sort(key=lambda mode: mode.centre_hz)
    tracker = Tracker(spec, tuple(modes))
    shifts = _track(tracker, whitened)
    level = baseline.features.spectrum.mean(axis=(1, 2)) + 2 * np.log(baseline.vitals.rms_g.max(axis=1))
    loud = level >= np.quantile(level, 0.75)
    if not all(followed := [_can_be_followed(column, loud) for column in shifts.T]):
        modes = [mode for mode, kept in zip(modes, followed, strict=True) if kept]
        tracker = Tracker(spec, tuple(modes))
        shifts = _track(tracker, whitened)
    doubts = _doubts(tracker, whitened[~baseline.straddling], shifts[~baseline.straddling])
    # A shift of zero becomes the baseline's median, with the fitted frequency moved to match.
    for j, column in enumerate(shifts.T):
        usual = float(np.nanmedian(column))
        frequency_hz = modes[j].frequency_hz * np.exp((usual - np.nanmedian(column[alike])) / 100)
        modes[j] = dataclasses.replace(
            modes[j],
            frequency_hz=float(frequency_hz),
            usual_shift=usual,
            doubt=doubts[j].round(3),
            visibility=float(np.isfinite(column).mean()),
        )
        column -= usual
    modes = _with_tone_limits(spec, modes, baseline, shifts)
    return Identified(tuple(modes), tuple(sorted(round(float(hz), 3) for hz in lines_hz)), shifts, mean)


def _is_one(spec: FeatureSpec, mode: Mode, finer_hz: Floats | None) -> bool:
    """A coarse spectrum merges neighbours, and blurs a machine's line until it passes for a mode."""
    if finer_hz is None:
        return True
    bins = mode.frequency_hz / spec.bin_hz
    apart = np.abs(finer_hz / spec.bin_hz - bins)
    return bins > _LEAST_BINS and (apart < _MERGED_BINS).sum() == 1 and apart.min() < max(0.5, 0.01 * bins)


def _alike_windows(whitened: Floats, time_s: Floats) -> Mask:
    """Weather smears a long baseline's peaks and frost doubles them, so take windows like its most usual."""
    count = len(whitened)
    if count <= 64 or (time_s[-1] - time_s[0] < 6 * HOUR_S and count < 300):
        return np.ones(count, bool)
    flat = whitened.reshape(count, -1)
    flat = flat / np.linalg.norm(flat, axis=1, keepdims=True)
    sample = flat[:: max(1, count // 500)]
    typical = np.quantile(sample @ sample.T, 0.7, axis=1).argmax()
    like_typical = sample[np.argsort(sample @ sample[typical])[-16:]].mean(axis=0)
    likeness = flat @ like_typical
    return likeness >= np.sort(likeness)[-max(48, count // 3)]


def _peaks(spec: FeatureSpec, mean: Floats, windows: int) -> list[_Peak]:
    least = max(_PROMINENCE, 8 / np.sqrt(windows * spec.window / spec.segment))  # six standard errors
    found = []
    for channel in gaussian_filter1d(mean, 0.6):
        bins, shape = find_peaks(channel, _HEIGHT, prominence=least, width=0, wlen=WHITENING_BINS)
        top = (np.minimum(shape["prominences"], 2), shape["left_bases"], shape["right_bases"])
        top_widths = peak_widths(channel, bins, prominence_data=top)[0]
        for i, prominence, width, top_width in zip(
            bins, shape["prominences"], shape["widths"], top_widths, strict=True
        ):
            if i > spec.first_bin and top_width < max(0.25 * i, min(4, 0.6 * i)):
                before, height, after = channel[i - 1 : i + 2]
                centre = i + (before - after) / (2 * (before - 2 * height + after))
                found.append(_Peak(prominence, centre, width, top_width))
    peaks: list[_Peak] = []
    for peak in sorted(found, key=lambda peak: -peak.prominence):
        if all(abs(peak.centre - p.centre) > max(2, 0.02 * peak.centre, 0.4 * p.top_width) for p in peaks):
            peaks.append(peak)
    return peaks


def _long_transforms(spec: FeatureSpec, baseline: Baseline, alike: Mask) -> Transforms:
    """Of whole windows, six times finer than the features: windows x channels x bins."""
    kept = [
        (samples, chosen) for samples, chosen in zip(baseline.raw, alike, strict=True) if samples is not None
    ]
    x = np.array(
        [samples for samples, chosen in kept if chosen] or [samples for samples, _ in kept], np.float64
    )
    return (whole_transform(x) / x.std(axis=-1).max(axis=-1)[:, None, None]).astype(np.complex64)


def _mode(spec: FeatureSpec, peak: _Peak, room: float, mean: Floats, transforms: Transforms) -> Mode:
    finer = spec.window / spec.segment
    centre, reach = peak.centre * finer, max(4, min(peak.top_width, 0.55 * room) * finer)
    bins = np.arange(
        max(2, round(centre - 2 * reach)), min(transforms.shape[-1], round(centre + 2 * reach) + 1)
    )
    away = np.abs(bins - centre) / reach
    band = transforms[..., bins].astype(np.complex128)
    band /= np.sqrt((np.abs(band) ** 2).sum(axis=(1, 2), keepdims=True))
    top, flanks = (
        np.einsum("wak,wbk->ab", part, part.conj()).real / part.shape[-1]
        for part in (band[..., away <= 0.3], band[..., away >= 0.8])
    )
    # The mix of channels in which the peak stands out most, even from under a stronger mode's tail.
    mix = eigh(top, flanks + _LOADING * np.diag(np.diag(flanks)))[1][:, -1]
    shape = (top - flanks) @ mix
    log_power = np.log(np.abs(np.einsum("c,wck->wk", mix, band[..., away <= 1])) ** 2 + 1e-30).mean(axis=0)
    natural, damping = _fit_oscillator(bins[away <= 1], log_power, centre)
    first_bin, template = _template(peak, mean)
    return Mode(
        float(natural / spec.window_s),
        damping,
        shape / shape[np.abs(shape).argmax()],
        first_bin,
        template,
        (template * mean[:, first_bin : first_bin + template.shape[1]]).sum(axis=1),
        float(peak.centre * spec.bin_hz),
        np.zeros(len(mean)),
    )


def _fit_oscillator(bins: Indices, log_power: Floats, centre: float) -> tuple[float, float]:
    """The natural frequency, in bins, and the damping ratio. The Hann window's own width is modelled."""
    wider = np.arange(bins[0] - 1, bins[-1] + 2)

    def misfit(parameters: Floats) -> Floats:
        natural, log_damping, log_floor = parameters
        half_width = np.exp(log_damping) * natural
        # A Lorentzian integrated over each bin, so that a peak narrower than a bin keeps its area.
        area = np.diff(np.arctan((np.append(wider, wider[-1] + 1) - 0.5 - natural) / half_width))
        resonance = np.convolve(area, _HANN_LEAKAGE, "valid")
        difference = np.log(resonance / resonance.max() + np.exp(log_floor)) - log_power
        return difference - difference.mean()

    bounds = ([bins[0], np.log(1e-4), -12], [bins[-1], np.log(0.3), 2])
    start = [np.clip(centre, bins[0] + 0.1, bins[-1] - 0.1), np.log(0.015), -3]
    fitted = least_squares(misfit, start, bounds=bounds, x_scale=[centre / 100, 1, 1], ftol=1e-6)
    natural, log_damping, _ = fitted.x
    return float(natural), float(np.exp(log_damping))


def _template(peak: _Peak, mean: Floats) -> tuple[int, Floats]:
    """Blind to the level and slope around the peak, which belong to the traffic."""
    reach = 1.5 * peak.width + 1
    bins = np.flatnonzero(np.abs(np.arange(mean.shape[1]) - peak.centre) < reach)
    taper = np.cos(np.pi / 2 * (bins - peak.centre) / reach)
    shape = gaussian_filter1d(mean, 0.6)[:, bins]
    slope, level = np.polyfit(bins, shape.T, 1, w=np.sqrt(taper))
    return int(bins[0]), (shape - level[:, None] - slope[:, None] * bins) * taper


def _is_line(spec: FeatureSpec, mode: Mode) -> bool:
    resolved = mode.frequency_hz * spec.window_s * _LEAST_DAMPING > 1
    harmonics_hz = np.outer(_MAINS_HZ, np.arange(1, 6))
    aliases_hz = np.abs((harmonics_hz + spec.rate_hz / 2) % spec.rate_hz - spec.rate_hz / 2)
    at_mains = (
        np.abs(harmonics_hz / mode.frequency_hz - 1).min() < 0.005
        or np.abs(aliases_hz - mode.frequency_hz).min() < 0.05
    )
    return bool(
        (resolved and mode.damping < _LEAST_DAMPING) or (at_mains and mode.damping < 3 * _LEAST_DAMPING)
    )


def _track(tracker: Tracker, whitened: Floats, without: int = -1) -> Floats:
    usable = np.arange(whitened.shape[1]) != without
    return np.array([tracker.shifts(window.astype(np.float64), usable) for window in whitened])


def _doubts(tracker: Tracker, whitened: Floats, shifts: Floats) -> Floats:
    """Modes x channels: the most that losing the channel moved the alarm's median, and a margin."""
    size, channels = PERSISTENCE, whitened.shape[1]
    count = min(len(whitened) // size + 1, max(6, _DOUBT_TRACKS // (size * channels)))
    stretches = np.linspace(0, len(whitened) - size, count).astype(int)[:, None] + np.arange(size)
    rows, places = np.unique(stretches, return_inverse=True)  # the stretches may overlap
    usual = [median(stretch) for stretch in shifts[stretches]]
    tracks = (_track(tracker, whitened[rows], c)[places.reshape(stretches.shape)] for c in range(channels))
    moved = [np.subtract(list(map(median, track)), usual) for track in tracks]
    most = np.fmax.reduce(np.abs(moved), axis=1).T
    return np.nan_to_num(_DOUBT_MARGIN * most, nan=np.ptp(SHIFTS))


def _with_tone_limits(spec: FeatureSpec, modes: list[Mode], baseline: Baseline, shifts: Floats) -> list[Mode]:
    """A lightly damped mode is sharp by itself, so each mode's limit comes from its own windows."""
    found = [
        sharpness(spec, tuple(modes), samples, np.ones(len(samples), bool), shifts[index])
        for index, samples in baseline.sampled(len(baseline))
    ]
    usual = np.maximum(np.quantile(found, 0.9, axis=0), _SHARPNESS_OF_NOISE)
    usual *= (usual / _SHARPNESS_OF_NOISE) ** 0.25  # the sharper the mode, the more it varies
    # A mode that moves may come to lie beside its neighbour, which is no machine.
    places = 100 * np.log([mode.frequency_hz for mode in modes])
    neighbours = (np.abs(places - places[:, None]) < -SHIFTS[0]) & ~np.eye(len(modes), dtype=bool)
    limits = _TONE_MARGIN * np.maximum(usual, (neighbours * usual[:, 0]).max(axis=1, initial=0)[:, None])
    return [
        dataclasses.replace(mode, sharpest=(first, others))
        for mode, (first, others) in zip(modes, limits.round(1).tolist(), strict=True)
    ]


def _can_be_followed(shifts: Floats, loud: Mask) -> bool:
    """Stronger shaking brings a mode out, but drowns an idling engine."""
    seen = np.isfinite(shifts)
    visible = min(seen.mean(), seen[loud].mean())
    return visible >= _LEAST_VISIBLE and np.median(np.abs(np.diff(shifts[seen]))) < _MOST_SCATTER
