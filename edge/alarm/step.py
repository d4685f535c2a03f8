"""The alarm: one pure step from a state and an observation to the next state and a decision.

A Kalman filter follows the healthy structure. Beside it, one test weighs every change that may have begun
at any of ONSETS past windows: a step or a ramp, in one piece of evidence or in all the modes together.
"""

import dataclasses
import math
import statistics

import numpy as np

from kingpost.edge.alarm import constants as k
from kingpost.edge.alarm import kalman
from kingpost.edge.alarm.spec import FLAGGING, AlarmSpec, Estimate, Observation, Other
from kingpost.edge.alarm.state import AGE, COUNT, AlarmState, Change, Decision
from kingpost.edge.alarm.state_space import SEASON, StateSpace
from kingpost.edge.arrays import Floats
from kingpost.edge.durations import DAY_S, YEAR_S


class Alarm:
    """It holds only what follows from the spec, and never changes."""

    def __init__(self, spec: AlarmSpec) -> None:
        self.spec, self.model = spec, StateSpace(spec)
        size, modes = len(spec.centres), spec.modes
        every = [np.arange(size) < modes] * (modes > 1)
        self._directions = np.array([*np.eye(size), *every], float)  # directions x evidence
        self._flagging = np.array([True] * modes + [o in FLAGGING for o in spec.others] + [True] * len(every))
        self._odds = modes + spec.others.index(Other.ODDS) if Other.ODDS in spec.others else None
        self._scatter = self.model.variances[:SEASON].sum(axis=0)  # the variance within a day
        weights = self._directions / self._scatter
        self._weights = weights / weights.sum(axis=1, keepdims=True)
        self._deviations = np.sqrt(self.model.variances[:, :modes].sum(axis=0))
        self._range = k.WATCH_Z / 2 * self._deviations  # of each mode about its usual level, either way

    def start(self) -> AlarmState:
        """As the baseline ended."""
        assert self.spec.start
        level, changes = self.model.level(self.spec.start), (k.ONSETS, 2, len(self._directions))
        return AlarmState(
            estimate=self.spec.start,
            age_s=0.0,
            count=0,
            reading_c=None,
            reading_s=0.0,
            recent=np.tile(level, (k.PERSISTENCE, 1)),
            scores=(),
            missed=np.zeros(len(level)),
            onsets=np.zeros((2, k.ONSETS)),
            levels=np.tile(level, (k.ONSETS, 1)),
            absorbed=np.zeros((len(self.model.stationary), *changes)),
            sums=np.zeros((2, *changes)),
        )

    def threshold(self, spacing_s: float) -> float:
        """In standard deviations: the budget, shared among the changes tested and a year's fresh looks."""
        looks = YEAR_S / max(min(spacing_s, self.spec.step_s), k.WANDER_S[0])
        tests = k.HEAVY_TAILS * 2 * k.ONSETS * int(self._flagging.sum()) * looks
        chance = min(0.5, self.spec.false_alarms_per_year / tests)
        return max(k.WATCH_Z, -statistics.NormalDist().inv_cdf(chance))

    def step(self, state: AlarmState, seen: Observation) -> tuple[AlarmState, Decision]:
        after = self._filtered(state, seen)
        middle = _medians(after.recent)
        z, sizes = self._evidence(after, middle)
        damage = z * self._flagging
        limit = threshold = self.threshold(after.age_s / after.count)
        if classified := self._odds is not None and bool(z[..., self._odds].max() > k.WATCH_Z):
            limit = math.sqrt(max(threshold**2 - 2 * math.log(k.CLASSIFIER_ODDS), k.WATCH_Z**2))
        episode, recovery, onset = state.episode, 0.0, False
        if episode:
            recovery = max(0.0, state.recovery + self._gone(episode, after))
            if recovery > k.WATCH_Z**2 / 2:
                # The filter has taken some of the change for health, so it starts again from the baseline.
                return self.step(self.start(), seen)
        elif onset := bool(damage.max() > limit):
            episode = self._likeliest(after, damage, sizes)
        change = episode or (self._likeliest(after, z, sizes) if z.max() > k.WATCH_Z else None)
        estimate, modes, read = after.estimate, self.spec.modes, self._read(after, after.age_s)
        level = self.model.level(estimate)
        apart = (middle - level)[:modes]
        shifts = apart + self.model.usual(estimate, estimate.season_c)
        reach = self._range + seen.shift_std
        low = (apart < -reach) | estimate.unthawed  # until the thaw, the usual level follows any fall
        frosty = read and after.age_s < estimate.frost_s
        decision = Decision(
            change=change,
            alarming=episode is not None,
            onset=onset,
            fall=(change.before if change else level) - middle,
            shifts=shifts,
            fallen=bool((low & (shifts < self.spec.lowest - self._deviations)).any()),
            risen=not frosty and bool(((apart > reach) & (shifts > self.spec.highest)).any()),
            high_score=statistics.median(after.scores) > threshold,
            classified=classified,
            stuck=seen.temperature_c is not None and not read,
            strongest_z=damage.max(axis=(0, 1)),
        )
        return dataclasses.replace(after, episode=episode, recovery=recovery), decision

    def _read(self, state: AlarmState, age_s: float) -> bool:
        """Whether the thermometer's reading has changed within a day."""
        return state.reading_c is not None and age_s - state.reading_s <= DAY_S + self.spec.step_s

    def _filtered(self, state: AlarmState, seen: Observation) -> AlarmState:
        """The state with the observation taken in, before any decision."""
        spec, model, before, modes = self.spec, self.model, state.estimate, self.spec.modes
        age_s = max(seen.age_s, state.age_s)
        values = model.units * (np.array(seen.evidence(spec.others)) - spec.centres)
        # A reading that only jitters about the last is no news, so a stuck thermometer misleads only once.
        reading_c, last_c = seen.temperature_c, state.reading_c
        if (
            reading_c is not None
            and last_c is not None
            and abs(reading_c - last_c) < k.UNEVEN**2 * k.THERMOMETER_C
        ):
            reading_c = None
        read = reading_c is not None or self._read(state, age_s)
        season_c, frost_s = before.season_c, before.frost_s
        if reading_c is not None:
            season_c -= (reading_c - season_c) * math.expm1(-min(age_s - state.reading_s, DAY_S) / k.THAW_S)
        usual, seasonal = model.level(before)[:modes], model.usual(before, season_c) - spec.centres[:modes]
        deseasoned = np.concatenate([values[:modes] - seasonal + usual, values[modes:]])
        recent = np.where(np.isnan(values), state.recent, np.vstack([state.recent[1:], deseasoned]))
        risen = np.maximum(recent[-2:, :modes].max(axis=0) - usual - self._range, 0)
        cold = reading_c is not None and reading_c < k.FROST_C
        if cold or (not read and (_medians(recent)[:modes] - usual > k.UNEVEN * k.FROST_RISE).any()):
            frost_s = age_s + k.THAW_S
        thaw_s = k.THAW_S if read else k.WANDER_S[-1]  # only a season tells a steady frost from none

        thawing = before.unthawed and bool((deseasoned[:modes] < usual - self._deviations).any())
        lost = np.minimum(state.missed[:modes] / k.PERSISTENCE, 1)
        mean, covariance, kept = model.predict(before, age_s - state.age_s, risen, lost, thawing, seen, read)
        moved = max(float(np.fmax.reduce(values[:modes], initial=0)), float(np.abs(seasonal).max(initial=0)))
        design, excess = model.design(mean, seen, moved, read)
        measured = excess + np.append(math.nan if reading_c is None else reading_c - spec.reference_c, values)
        variances = np.zeros(len(design))
        variances[0], variances[1 : 1 + modes] = (k.UNEVEN * k.THERMOMETER_C) ** 2, np.square(seen.shift_std)

        slot, absorbed = self._spare(state), state.absorbed * kept[:, None, None, None]
        onsets, levels, sums = state.onsets.copy(), state.levels.copy(), state.sums.copy()
        onsets[:, slot], absorbed[:, slot], sums[:, slot] = (state.age_s, state.count), 0, 0
        levels[slot] = _medians(state.recent)
        levels[slot, :modes] = np.minimum(levels[slot, :modes], usual + self._deviations)  # a thaw is no fall
        effects = np.zeros((len(design), *sums.shape[1:]))
        effects[1:, :, 0] = -self._directions.T[:, None]
        effects[:, :, 1] = effects[:, :, 0] * (age_s - onsets[AGE, :, None]) / YEAR_S
        flat, *changing = (array.reshape(len(array), -1) for array in (effects, absorbed, sums))
        kalman.update(design, measured, variances, flat, k.CLIP, mean, covariance, *changing)
        return AlarmState(
            estimate=Estimate(
                mean, covariance, season_c, frost_s, before.unthawed and age_s < frost_s + thaw_s
            ),
            age_s=age_s,
            count=state.count + 1,
            reading_c=state.reading_c if reading_c is None else reading_c,
            reading_s=state.reading_s if reading_c is None else age_s,
            recent=recent,
            scores=(*state.scores, seen.score)[-math.isqrt(k.PERSISTENCE) :],
            missed=np.where(np.isnan(values), state.missed + 1, 0),
            onsets=onsets,
            levels=levels,
            absorbed=absorbed,
            sums=sums,
        )

    def _spare(self, state: AlarmState) -> int:
        """The onset to give up. Those left lie at evenly growing ages, or have the most evidence."""
        order = np.argsort(state.onsets[COUNT], kind="stable")
        ages = np.log(np.append(state.count + 1 - state.onsets[COUNT, order], 1))
        strengths = (state.sums[0] ** 2 / (state.sums[1] + np.finfo(float).eps)).max(axis=(1, 2))
        return int(order[1 + np.argmin((ages[:-2] - ages[2:]) * (1 + strengths[order[1:]]))])

    def _evidence(self, state: AlarmState, middle: Floats) -> tuple[Floats, Floats]:
        """For each onset, shape and direction: z, and the likeliest present size of the fall.

        A change counts only while the `middle` of the latest windows shows at least half of it.
        """
        correlation, information = state.sums[0], state.sums[1] + np.finfo(float).eps
        sizes = correlation / information
        sizes[:, 1] *= (state.age_s - state.onsets[AGE, :, None]) / YEAR_S
        shown = ((state.levels - middle) @ self._weights.T)[:, None] >= sizes / 2
        return np.maximum(correlation, 0) / np.sqrt(information) / self.spec.inflation * shown, sizes

    def _likeliest(self, state: AlarmState, z: Floats, sizes: Floats) -> Change:
        onset, shape, direction = np.unravel_index(z.argmax(), z.shape)
        return Change(sizes[onset, shape, direction] * self._directions[direction], state.levels[onset])

    def _gone(self, episode: Change, state: AlarmState) -> float:
        """The latest window's log likelihood ratio that the episode's change has gone. Two can end it."""
        ratios = episode.sizes * (episode.sizes / 2 - (episode.before - state.recent[-1])) / self._scatter
        most = k.WATCH_Z**2 / math.isqrt(k.PERSISTENCE)
        return float(np.clip(ratios[state.missed == 0].sum(), -most, most))


def _medians(rows: Floats) -> Floats:
    return np.sort(rows, axis=0)[len(rows) // 2]
