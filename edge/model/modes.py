"""Following the baseline's natural frequencies through each window, from that window alone."""

import math
from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.features.kernel import helper, kernel
from kingpost.edge.features.spec import FeatureSpec

# A shift is 100 ln(f / f_baseline): a percentage, near enough.
# The range takes in a hard frost, and damage that follows the thaw of a frozen baseline.
_STEP = 0.25
SHIFTS = np.arange(-26.0, 20.1, _STEP)

_LOBES = 4  # of the Lanczos kernel that carries a correlation from whole bins to SHIFTS
_COST_PER_SHIFT = 0.03  # in the units of the correlation
_FREE_DIFFERENCE, _COST_PER_DIFFERENCE = 3.0, 0.12  # between the shifts of neighbouring modes
_LEAST_MATCH = 0.35  # of the correlation that the baseline has with itself
_CLEAR_OF_NOISE = 2.5  # standard deviations of the correlation with a featureless spectrum
# A mode this faint comes and goes. While it is gone, a peak far from its place is some other peak.
_FAINT, _FAINT_REACH = 7.0, 6.0
_LONE_RISE, _MOST_UNEVEN = 6.0, 6.0  # frost may move one mode this many times as far as the others
_LEAST_SHARE = 0.2  # of a mode's template that must lie in usable channels


@dataclass(frozen=True, eq=False)
class Mode:
    frequency_hz: float
    damping: float  # ratio of critical
    shape: Floats  # one value a channel, the largest being 1
    first_bin: int
    template: Floats  # channels x bins: the peak in the whitened spectrum, less its slope, tapered
    match: Floats  # each channel's correlation of the template with the baseline's spectrum
    centre_hz: float  # where the template's peak lies
    doubt: Floats  # for each channel: how far the shift can be misread without it
    usual_shift: float = 0.0  # of the template, at the baseline's median frequency
    sharpest: tuple[float, float] = (0, 0)  # a `tones.sharpness` past either of these is a machine's
    visibility: float = 1.0  # the share of the baseline's windows that showed it


def near_modes(spec: FeatureSpec, modes: tuple[Mode, ...]) -> Mask:
    """The bins in which a narrow peak is more likely a mode than a machine."""
    near = np.zeros(spec.last_bin, bool)
    for mode in modes:
        centre = mode.centre_hz / spec.bin_hz
        reach = max(4, 0.08 * centre, mode.template.shape[1] / 3)
        near |= np.abs(np.arange(spec.last_bin) - centre) <= reach
    return near


class Tracker:
    """Slides each mode's template along the spectrum, then picks the shifts that fit best together.

    Choosing them together keeps two close modes from landing on one peak.
    """

    def __init__(self, spec: FeatureSpec, modes: tuple[Mode, ...]) -> None:
        self._modes = modes
        self._interpolators = []
        for mode in modes:
            lags = mode.centre_hz / spec.bin_hz * np.expm1(SHIFTS / 100)
            whole = np.arange(math.floor(lags[0]) - _LOBES, math.ceil(lags[-1]) + _LOBES + 1)
            distance = lags[:, None] - whole
            lanczos = np.sinc(distance) * np.sinc(distance / _LOBES) * (np.abs(distance) < _LOBES)
            self._interpolators.append((int(whole[0]), lanczos / lanczos.sum(axis=1, keepdims=True)))
        self._match = np.array([mode.match for mode in modes])
        self._noise = np.array([np.linalg.norm(mode.template) for mode in modes]) * math.sqrt(
            spec.segment / spec.window
        )
        self.faint = [mode.match.sum() for mode in modes] < _FAINT * self._noise
        self._reach = np.where(self.faint, _FAINT_REACH, np.inf)
        self._gaps = 100 * np.diff(np.log([mode.centre_hz for mode in modes]))

    def shifts(self, whitened: Floats, usable: Mask) -> Floats:
        """One for each mode; NaN where the mode cannot be made out."""
        if not self._modes:
            return np.empty(0)
        spectrum = np.where(usable[:, None], whitened, 0.0)
        fits = np.empty((len(self._modes), len(SHIFTS)))
        for fit, mode, (first_lag, lanczos) in zip(fits, self._modes, self._interpolators, strict=True):
            correlation = np.empty(lanczos.shape[1])
            _correlate(spectrum, mode.template, mode.first_bin + first_lag, correlation)
            fit[:] = lanczos @ correlation
        shifts, heights = np.empty((2, len(self._modes)))
        _best_path(fits, self._gaps, shifts, heights)
        expected = self._match @ usable
        visible = (heights > _LEAST_MATCH * expected) & (expected > _LEAST_SHARE * self._match.sum(axis=1))
        visible &= (heights > _CLEAR_OF_NOISE * self._noise) & (np.abs(shifts) <= self._reach)
        shifts = np.where(visible, shifts - [mode.usual_shift for mode in self._modes], np.nan)
        if visible.sum() >= 3 and (shifts > _LONE_RISE).any():
            # Damage may lower one mode alone, but nothing lifts one alone.
            shifts[shifts > _LONE_RISE + _MOST_UNEVEN * max(0, np.median(shifts[visible]))] = np.nan
        return shifts

    def doubts(self, usable: Mask) -> Floats:
        """How far each shift may lie from what all the channels would have shown.

        Training measured the loss of each channel alone. Losing several adds up, and leaves less to go on.
        """
        if usable.all() or not self._modes:
            return np.zeros(len(self._modes))
        lost = (self._match / self._match.sum(axis=1, keepdims=True))[:, ~usable].clip(0)
        after_one, after_all = np.maximum([1 - lost.max(axis=1), 1 - lost.sum(axis=1)], _LEAST_SHARE)
        return np.array([mode.doubt @ ~usable for mode in self._modes]) * (after_one / after_all) ** 2


@kernel
def _correlate(spectrum: Floats, template: Floats, first: int, out: Floats) -> None:
    out[:] = 0
    for channel in range(spectrum.shape[0]):
        for tap in range(template.shape[1]):
            start = first + tap
            low, high = max(0, -start), min(out.size, spectrum.shape[1] - start)
            if low < high:
                target, source = out[low:high], spectrum[channel, start + low : start + high]
                for i in range(high - low):
                    target[i] += template[channel, tap] * source[i]


@helper
def _difference_cost(above: int) -> float:
    return _COST_PER_DIFFERENCE * max(0.0, _STEP * abs(above) - _FREE_DIFFERENCE)


@kernel
def _best_path(fits: Floats, gaps: Floats, shifts: Floats, heights: Floats) -> None:
    """Viterbi over the modes. Neighbours may close at most two thirds of the gap between them."""
    modes, steps = fits.shape
    totals, closable = np.zeros((modes, steps)), np.zeros(modes, np.int64)
    for mode in range(modes):
        if mode:
            closable[mode - 1] = min(steps - 1, int(gaps[mode - 1] * 2 / 3 / _STEP))
            totals[mode] = -np.inf
            for above in range(1 - steps, closable[mode - 1] + 1):  # the mode before, in steps
                target, source = totals[mode, max(0, -above) :], totals[mode - 1, max(0, above) :]
                for i in range(steps - abs(above)):
                    best, value = target[i], source[i] - _difference_cost(above)
                    target[i] = value if value > best else best
        for i in range(steps):
            totals[mode, i] += fits[mode, i] - _COST_PER_SHIFT * abs(SHIFTS[i])
    step = steps - 1
    for mode in range(modes - 1, -1, -1):
        best, following = -np.inf, step
        for i in range(min(steps, following + closable[mode] + 1)):
            value = totals[mode, i] - (_difference_cost(i - following) if mode < modes - 1 else 0)
            if value > best:
                best, step = value, i
        fit, top = fits[mode], step
        while 0 < top < steps - 1 and max(fit[top - 1], fit[top + 1]) > fit[top]:  # the costs bias no peak
            top += 1 if fit[top + 1] > fit[top - 1] else -1
        shifts[mode], heights[mode] = np.nan, fit[top]
        if 0 < top < steps - 1:
            bend = min(fit[top - 1] - 2 * fit[top] + fit[top + 1], -1e-12)
            shifts[mode] = SHIFTS[top] + _STEP * (fit[top - 1] - fit[top + 1]) / (2 * bend)
