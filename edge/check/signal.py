"""What a stretch of samples shows of each channel: its level, its noise, its hum and its peaks."""

from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.features.levels import unit_rms
from kingpost.edge.features.spec import FeatureSpec
from kingpost.edge.features.spectrum import band_centres, band_means, log_spectrum, whiten
from kingpost.edge.features.transforms import Transforms, short_transforms
from kingpost.edge.sensors.faults import Fault
from kingpost.edge.sensors.quality import Sensed, fault, limits_without_baseline, vitals
from kingpost.edge.sensors.repeats import Repeats
from kingpost.hw.samples import Samples

FEWEST_SAMPLES = 256
MAINS_HZ = (50, 60)

_SEGMENTS, _FIRST_BIN = 8, 3
_HANN_POWER = 3 / 8
_MAINS_WANDER_HZ, _HUM_RATIO = 0.2, 10.0  # of its power to the floor's around it
_PEAKS, _PEAK_HEIGHT, _PEAK_BANDS = 5, 1.5, 3  # at most so many; in log power; apart


@dataclass(frozen=True)
class Hum:
    mains_hz: int
    seen_at_hz: float  # lower, where the rate is too low for it and it aliases
    rms_g: float


@dataclass(frozen=True)
class Channel:
    name: str
    mean_g: float
    rms_g: float
    noise_g_per_root_hz: float  # the quietest quarter of the spectrum: the sensor's, or the structure's
    step_g: float  # the least difference between two of its values
    clipped: int  # samples
    hum: Hum | None
    peaks_hz: list[float]
    fault: Fault | None


def _analysed(accel_g: Samples, rate_hz: float) -> tuple[FeatureSpec, Transforms, Floats]:
    size = accel_g.shape[1]
    segment = 2 * max(32, size // _SEGMENTS // 2)
    spec = FeatureSpec(rate_hz, size, segment, segment, _FIRST_BIN, segment // 2 + 1, (), True)
    x, rms_g = unit_rms(accel_g)
    transforms = short_transforms(x, segment)
    density = (np.abs(transforms) ** 2).mean(axis=1) * rms_g[:, None] ** 2 * 2 / _HANN_POWER / rate_hz
    return spec, transforms, density


def densities(accel_g: Samples, rate_hz: float) -> tuple[Floats, Floats]:
    """Frequencies, and each channel's power at them in g squared a hertz."""
    spec, _, density = _analysed(accel_g, rate_hz)
    return np.arange(density.shape[1]) * spec.bin_hz, density


def channels(accel_g: Samples, rate_hz: float) -> list[Channel]:
    spec, transforms, density = _analysed(accel_g, rate_hz)
    spectrum, tones = log_spectrum(transforms, spec.last_bin, np.inf)
    seen = vitals(spec, accel_g, spectrum, Sensed(Repeats(len(accel_g)).after(accel_g)))
    x = np.where(seen.not_finite[:, None], 0, accel_g).astype(np.float64)
    limits = limits_without_baseline(len(x), spec.window)
    return [
        Channel(
            f"ch{c}",
            float(seen.mean_g[c]),
            float(seen.rms_g[c]),
            float(np.sqrt(np.quantile(density[c], 0.25))),
            float(np.diff(np.unique(x[c])).min(initial=np.ptp(x[c]))),
            int(seen.clipped[c]) if seen.clipped[c] >= limits.clipped[c] and seen.rms_g[c] else 0,
            _hum(density[c], tones, spec),
            _peaks_hz(spectrum[c], spec) if seen.rms_g[c] else [],
            fault(seen, limits, c, True),
        )
        for c in range(len(x))
    ]


def _hum(density: Floats, tones: Mask, spec: FeatureSpec) -> Hum | None:
    hz = np.arange(len(density)) * spec.bin_hz
    for mains_hz in MAINS_HZ:
        alias_hz = abs(mains_hz - round(mains_hz / spec.rate_hz) * spec.rate_hz)
        apart = np.abs(hz - alias_hz) / max(_MAINS_WANDER_HZ, spec.bin_hz)
        line, around = apart <= 1.5, (apart > 3) & (apart < 8)
        # At half the rate a tone beats with its own image, and does not look steady.
        steady = tones[line].any() or line[-1]
        if (
            steady
            and around.any()
            and density[line].max() > _HUM_RATIO * (floor := np.median(density[around]))
        ):
            return Hum(
                mains_hz,
                round(alias_hz, 2),
                float(np.sqrt(np.abs(density[line] - floor).sum() * spec.bin_hz)),
            )
    return None


def _peaks_hz(spectrum: Floats, spec: FeatureSpec) -> list[float]:
    """The highest, in order of frequency. Steady tones are already cut out."""
    heights = whiten(band_means(spectrum, spec.first_bin, spec.last_bin))
    centres = band_centres(spec.first_bin, spec.last_bin)
    found = []
    for band in np.argsort(-heights):
        near = slice(max(0, band - _PEAK_BANDS), band + _PEAK_BANDS + 1)
        inside = 0 < band < len(heights) - 1
        if inside and heights[band] >= max(_PEAK_HEIGHT, heights[near].max()):
            low, high = round(centres[band - 1]), round(centres[band + 1]) + 1
            power = np.exp(2 * (spectrum[low:high] - spectrum[low:high].max()))
            found.append(float(f"{np.average(np.arange(low, high), weights=power) * spec.bin_hz:.3g}"))
    return sorted(found[:_PEAKS])
