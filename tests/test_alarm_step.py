"""The alarm as a pure step: its arithmetic, its saved state, and the evidence that tables cannot carry."""

import dataclasses

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest
from scipy.linalg import block_diag
from weather import CELSIUS, MODES_HZ, hours, lowered

from kingpost.edge.alarm import kalman, wording
from kingpost.edge.alarm.latch import Latch
from kingpost.edge.alarm.spec import Labels, Observation, Other
from kingpost.edge.alarm.step import Alarm
from kingpost.edge.durations import DAY_S, HOUR_S
from kingpost.edge.service import memory
from kingpost.train.fit.alarm import fit_alarm

LABELS = Labels(np.array(list(MODES_HZ.values())), ("a", "b", "c"), ())


def observations(table):
    shifts = 100 * np.log(table[list(MODES_HZ)].to_numpy() / LABELS.frequencies_hz)
    rows = zip(shifts, table[CELSIUS], table.index, strict=True)
    return [Observation(HOUR_S * (n + 1), x, c, date.timestamp()) for n, (x, c, date) in enumerate(rows)]


def run(alarm, later, restart_at=None):
    state, latch, found = alarm.start(), Latch(alarm.spec), []
    for count, seen in enumerate(later):
        if count == restart_at:
            saved = memory.encode(memory.Checkpoint("model", count, state))
            alarm, state = Alarm(alarm.spec), memory.checkpoint_of(saved).state
        state, decision = alarm.step(state, seen)
        found.append(latch.judge(state, seen, decision, wording.Notes()))
    return found, state


def first_flag(alarm, later):
    return next((count for count, found in enumerate(run(alarm, later)[0]) if found.state == "damage"), None)


def test_the_update_equals_generalised_least_squares(rng):
    """For constant states, the filter's sums have a closed form."""
    design, effects = rng.normal(size=(12, 4)), rng.normal(size=(12, 3))
    values, variances = rng.normal(size=12), rng.uniform(0.5, 2, 12)
    prior = block_diag([[2, 1], [1, 2]], 1.0, 3.0)
    mean, covariance, absorbed, sums = np.zeros(4), prior.copy(), np.zeros((4, 3)), np.zeros((2, 3))
    for rows in np.split(np.arange(12), 3):
        given = design[rows], values[rows], variances[rows], effects[rows]
        kalman.update(*given, 1e9, mean, covariance, absorbed, sums)
    precision = np.linalg.inv(design @ prior @ design.T + np.diag(variances))
    assert mean == pytest.approx(prior @ design.T @ precision @ values)
    assert covariance == pytest.approx(prior - prior @ design.T @ precision @ design @ prior)
    assert sums[0] == pytest.approx(effects.T @ precision @ values)
    assert sums[1] == pytest.approx(np.diag(effects.T @ precision @ effects))


@pytest.fixture(scope="module")
def eventful():
    """A frost and its thaw, a stuck thermometer, a missing mode, and a drop that comes and goes."""
    table = hours([10] * 7 + [8, -6, -6, 5, 10, 10, 10, 10, 10])
    alarm, later = Alarm(fit_alarm(observations(table[:168]), LABELS, 60, 1)), table[168:].copy()
    later.iloc[100:135, -1], later.iloc[140:155, 0] = 3.0, np.nan
    later = observations(lowered(later, 170, 5 * (np.arange(len(later)) < 195)))
    return alarm, later, run(alarm, later)


@hypothesis.settings(max_examples=20)
@hypothesis.given(st.integers(0, 215))
@hypothesis.example(80)  # the morning after the frost
@hypothesis.example(130)  # the thermometer is set aside
@hypothesis.example(196)  # the episode is ending
def test_a_restart_at_any_window_changes_no_verdict(eventful, window):
    alarm, later, (expected, last) = eventful
    found, state = run(alarm, later, window)
    assert found == expected
    assert np.array_equal(state.sums, last.sums)
    assert [count for count, judgement in enumerate(found) if judgement.onset] == [174]
    assert "stuck" in found[130].reason


@pytest.mark.parametrize("date_is_used", [True, False])
def test_a_stale_date_in_frost_is_not_damage(date_is_used):
    """The gateway believes that the baseline has only just ended, though 47 days have passed."""
    table = hours([10] * 52 + [-6] * 6 + [10] * 12)
    alarm = Alarm(fit_alarm(observations(table[:168]), LABELS, 60, 1))
    later = [
        dataclasses.replace(seen, date_s=seen.date_s - 47.3 * DAY_S if date_is_used else None)
        for seen in observations(lowered(table[24 * 54 :], 350, 5))
    ]
    assert first_flag(alarm, later) == 354


def minutes(count, seed, drop=0.0, level=0.0, **others):
    """Each argument may be one figure a window."""
    rng = np.random.default_rng(seed)
    shifts = rng.normal(0, 0.2, (count, 3)) - np.reshape(drop, (-1, 1))
    levels = level + rng.normal(0, 0.1, count)
    raised = {
        name: others.get(name.value, 0) + rng.normal(0, 1, count) for name in (Other.SHAPES, Other.ODDS)
    }
    return [
        Observation(60 * (n + 1), shifts[n], level=levels[n], others={o: x[n] for o, x in raised.items()})
        for n in range(count)
    ]


@pytest.fixture(scope="module")
def alarm():
    return Alarm(fit_alarm(minutes(120, 0), LABELS, 60, 1, (Other.SHAPES, Other.ODDS)))


def test_softening_under_bells_is_not_damage_unless_it_stays(alarm):
    count = np.arange(120)
    bells = (count >= 30) & (count < 60)
    assert first_flag(alarm, minutes(120, 1, 2 * bells, np.log(30) * bells)) is None
    assert 60 <= first_flag(alarm, minutes(120, 1, 2 * (count >= 30), np.log(30) * bells)) < 80
    assert first_flag(alarm, minutes(120, 1, 2 * bells)) == 34


@pytest.mark.parametrize(("name", "cause"), [("odds", "classifier"), ("shapes", "mode_shapes")])
def test_a_classifier_or_the_shapes_alone_give_watch(alarm, name, cause):
    last = run(alarm, minutes(60, 1, **{name: 20}))[0][-1]
    assert (last.state, last.cause) == ("watch", cause)


def test_a_classifiers_odds_bring_a_flag_forward(alarm):
    ramp = np.arange(600) / 200
    assert first_flag(alarm, minutes(600, 1, ramp, odds=20)) < first_flag(alarm, minutes(600, 1, ramp))
