"""The alarm on made-up evidence: three modes, with noise, daily warmth and frost."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from scipy.signal import lfilter

from kingpost.edge.alarm.distance import medians, unexplained
from kingpost.edge.alarm.drift import DAY_S, HOUR_S
from kingpost.edge.alarm.machine import Alarm, threshold
from kingpost.edge.alarm.spec import Labels
from kingpost.edge.causes import Cause
from kingpost.train.fit.calibrate import Series, calibrate

LABELS = Labels(np.array([4.0, 5.0, 10.0]), ("a", "b", "c"), ())
FROST = np.array([4.0, 13.0, 6.0])


def series(shifts, step_s, celsius=np.nan, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.3, shifts.shape)
    count = len(shifts)
    return Series(
        step_s * np.arange(1, count + 1), shifts + noise, np.empty((count, 0)), np.full(count, celsius)
    )


def alarm_from(baseline, budget=1.0):
    return Alarm(calibrate(baseline, 60, budget, LABELS, dated=False))


def run(alarm, later, latch=False):
    found = []
    for evidence in later.evidence(0):
        found.append(alarm.judge(evidence))
        alarm.latched = alarm.latched if latch else None
    return found


def onsets(found):
    return [count for count, judgement in enumerate(found) if judgement.onset]


def hours(days, mean_c, thermometer, frozen=0.0, extra=0.0, seed=0):
    celsius = mean_c + 4 * np.sin(2 * np.pi * np.arange(24 * days) / 24)
    shifts = -0.1 * (celsius[:, None] - 10) + np.multiply.outer(frozen, FROST) + extra
    return series(shifts, HOUR_S, celsius if thermometer else np.nan, seed)


def step(count, start, change):
    return (np.arange(count) >= start)[:, None] * np.array(change)


@pytest.fixture
def alarm():
    return alarm_from(series(np.zeros((120, 3)), 60))


def test_distance_equals_bounded_least_squares(rng):
    mix = rng.normal(size=(4, 4))
    covariance, least = mix @ mix.T + np.eye(4), rng.normal(0, 3, 4)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    expected = 2 * lsq_linear(whitening, np.zeros(4), (least, least + 1)).cost
    assert unexplained(least, least + 1, covariance) == pytest.approx(expected, rel=1e-3)


def test_medians_skip_a_few_holes_but_not_many():
    rows = np.array([[1, np.nan, np.nan], [9, 2, np.nan], [3, 4, 5]])
    assert medians(rows) == pytest.approx([3, 3, np.nan], nan_ok=True)


def test_a_healthy_week_of_minutes_is_normal(alarm):
    found = run(alarm, series(np.zeros((7 * 1440, 3)), 60, seed=1))
    assert onsets(found) == []
    assert np.mean([judgement.state == "normal" for judgement in found]) > 0.99
    assert "provisional" in found[-1].reason


def test_correlated_wander_raises_no_flag(rng):
    wander = lfilter([0.05], [1, -0.99], rng.standard_normal((10 * 1440, 3)), axis=0)
    assert onsets(run(alarm_from(series(wander[:2880], 60)), series(wander[2880:], 60, seed=1))) == []


def test_a_gross_change_takes_minutes_and_a_subtle_one_longer(alarm):
    (gross,) = onsets(run(alarm, series(step(200, 20, [-5, 0, 0]), 60, seed=1)))
    fresh = alarm_from(series(np.zeros((120, 3)), 60))
    subtle, *_ = onsets(run(fresh, series(step(200, 20, [-1.0, 0, 0]), 60, seed=1)))
    assert gross - 20 == 4
    assert subtle - 20 > 6


def test_a_few_wild_windows_are_not_damage(alarm):
    assert onsets(run(alarm, series(step(99, 40, [-9] * 3) - step(99, 43, [-9] * 3), 60, seed=1))) == []


def test_the_return_of_a_mode_that_jumped_up_alone_is_not_a_drop():
    jump = step(24 * 20, 300, [0, 0, 8]) - step(24 * 20, 310, [0, 0, 8])
    later = hours(20, 10, True, extra=jump - 9 * step(24 * 20, 0, [0, 0, 1]), seed=1)
    assert onsets(run(alarm_from(hours(7, -6, True, frozen=np.zeros(168))), later)) == []


def test_damage_latches_through_recovery_and_blindness(alarm):
    found = run(alarm, series(step(600, 20, [-5] * 3) - step(600, 40, [-5] * 3), 60, seed=1), latch=True)
    assert len(onsets(found)) == 1
    assert (found[-1].state, found[-1].alarming) == ("damage", False)
    assert alarm.blind(Cause.NO_DATA, "no data").state == "damage"


def test_blind_is_unknown(alarm):
    run(alarm, series(np.zeros((20, 3)), 60))
    assert (alarm.blind(Cause.NO_DATA, "no data").state, alarm.blind(Cause.NO_DATA, "no data").reason) == (
        "unknown",
        "no data",
    )


def test_seeing_no_mode_for_long_is_not_normal(alarm):
    last = run(alarm, series(np.full((30, 3), np.nan), 60))[-1]
    assert (last.state, "modes can be made out" in last.reason) == ("watch", True)


def test_a_smaller_budget_raises_the_threshold():
    baseline = series(np.zeros((120, 3)), 60)
    strict, loose = (threshold(calibrate(baseline, 60, budget, LABELS, False), 9, 60) for budget in (0.1, 10))
    assert strict > loose + 0.5


def test_a_slow_drift_asks_for_a_longer_baseline():
    drift = np.linspace(0, -2.5, 24 * 90)[:, None]
    found = run(alarm_from(hours(7, 10, False)), hours(90, 10, False, extra=drift, seed=1))
    assert onsets(found) == []
    assert (found[-1].state, "train --extend" in found[-1].reason) == ("watch", True)


@pytest.mark.parametrize("thermometer", [True, False])
@pytest.mark.parametrize("frosty_baseline", [False, True])
def test_frosts_and_thaws_are_not_damage_but_a_drop_after_them_is(thermometer, frosty_baseline):
    def weather(freezing, seed, extra=0.0):
        cold = np.repeat(freezing, 24)
        frozen = lfilter([0.08], [1, -0.92], cold - freezing[0]) + freezing[0]
        return hours(len(freezing), 10 - 16 * np.minimum(1, 2 * frozen), thermometer, frozen, extra, seed)

    baseline = weather([0.5, 0.5, 1, 1, 1, 1, 1] if frosty_baseline else [0] * 7, 0)
    days = [float(frosty_baseline)] * 2 + ([0] * 10 + [1] * 5) * 3 + [0] * 15
    found = run(alarm_from(baseline), weather(days, 1, step(24 * len(days), 24 * 60, [0, -5, 0])))
    (onset,) = onsets(found)
    assert 24 * 60 < onset < 24 * 61


def test_outside_the_baselines_temperatures_it_says_so_and_still_flags():
    warmer = np.linspace(10, 30, 24 * 20)
    found = run(
        alarm_from(hours(7, 10, True)), hours(20, warmer, True, extra=step(480, 456, [-5] * 3), seed=1)
    )
    assert "outside the baseline's 6 to 14 C" in found[455].reason
    assert [onset // 24 for onset in onsets(found)] == [19]


def test_a_stuck_thermometer_is_set_aside():
    last = run(alarm_from(hours(7, 10, True)), series(np.zeros((2 * int(DAY_S / HOUR_S), 3)), HOUR_S, 10.0))[
        -1
    ]
    assert "thermometer set aside: stuck at 10.0 C" in last.reason
