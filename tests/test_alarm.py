"""The alarm's verdicts on made-up tables of frequencies. test_alarm_on_samples.py has the rest."""

import numpy as np
import pytest
from weather import CELSIUS, hours, lowered, split, year_c

from kingpost import InputError, fit

WINTER_C = [10] * 9 + ([10] * 10 + [-6] * 5) * 3 + [10] * 15


def onsets(found):
    return np.flatnonzero(found.onset).tolist()


@pytest.fixture(scope="module")
def mild():
    """The model of a mild week, and the four months that follow."""
    baseline, later = split(hours([10] * 127), 7)
    return fit(frequencies=baseline), later


def test_healthy_months_are_normal_and_a_small_step_after_them_is_flagged(mild):
    model, later = mild
    found = model.score(lowered(later, 2800, 2, ["f2"]))
    (onset,) = onsets(found)
    assert 2800 < onset < 2824
    assert found.state[:2800].eq("normal").mean() > 0.99
    assert found.reason.iloc[onset].startswith("mode 2 down")


def test_a_gross_change_is_flagged_sooner_than_a_subtle_one(mild):
    model, later = mild
    gross, subtle = (onsets(model.score(lowered(later[:200], 48, drop, ["f1"])))[0] for drop in (5, 1.7))
    assert gross - 48 == 4
    assert gross < subtle


def test_slow_damage_is_never_learnt(mild):
    model, later = mild
    fall = np.arange(len(later)) / 720  # 1 % a month
    found = model.score(lowered(later, 0, fall, ["f1"]), latch=False)
    assert 0.5 < fall[onsets(found)[0]] < 4
    assert found.state[-240:].eq("damage").all()


def test_a_few_wild_windows_are_not_damage(mild):
    model, later = mild
    wild = lowered(later[:200], 40, 9 * (np.arange(200) < 43))
    assert onsets(model.score(lowered(wild, 150, 3))) == [154]


def test_a_mode_seen_only_in_every_third_window_is_still_flagged(mild):
    model, later = mild
    sparse = lowered(later[:100], 30, 8, ["f2"])
    sparse.loc[(np.arange(100) >= 30) & (np.arange(100) % 3 > 0), "f2"] = np.nan
    assert 30 < onsets(model.score(sparse))[0] < 50


def test_a_rise_alone_is_watch(mild):
    model, later = mild
    found = model.score(lowered(later[:300], 48, -5, ["f3"]))
    assert set(found.state[60:]) == {"watch"}
    assert found.reason.iloc[-1].startswith("mode 3 up")


def test_seeing_few_modes_is_unknown(mild):
    model, later = mild
    assert model.score(later[:30].assign(f1=np.nan, f3=np.nan)).state.iloc[-1] == "unknown"


def test_a_latched_reason_keeps_what_raised_it_beside_the_present(mild):
    model, later = mild
    found = model.score(lowered(later[:200], 20, 5 * (np.arange(200) < 40)))
    (onset,) = onsets(found)
    assert (found.state.iloc[-1], found.alarming.iloc[-1]) == ("damage", False)
    assert found.reason.iloc[-1].startswith(f"latched: {found.reason.iloc[onset]}; now like the baseline")


@pytest.mark.parametrize("drop", [3, 5])
def test_a_flag_that_is_cleared_returns_while_the_drop_is_there(mild, drop):
    model, later = mild
    found = model.score(lowered(later, 20, drop), latch=False)  # cleared after every window
    assert found.alarming[30:].all()
    assert found.state[30:].eq("damage").mean() > 0.99


def test_a_smaller_budget_needs_more_evidence():
    baseline, later = split(hours([10] * 67), 7)
    ramp = lowered(later, 0, np.arange(len(later)) / 200)
    strict, loose = (
        onsets(fit(frequencies=baseline, false_alarms_per_year=budget).score(ramp))[0]
        for budget in (0.01, 10)
    )
    assert strict > loose


@pytest.mark.parametrize("thermometer", [True, False])
@pytest.mark.parametrize("first_c", [[10] * 9, [-2, -2] + [-6] * 7])
def test_frosts_and_thaws_are_not_damage_but_a_drop_after_them_is(thermometer, first_c):
    baseline, later = split(hours(first_c + WINTER_C[9:] + [10] * 25), 7, thermometer)
    (onset,) = onsets(fit(frequencies=baseline).score(lowered(later, 24 * 85, 5, ["f2"])))
    assert 24 * 85 < onset < 24 * 86


@pytest.mark.parametrize("thermometer", [True, False])
def test_after_a_frozen_baseline_a_drop_in_frost_is_not_normal(thermometer):
    baseline, later = split(hours([-6] * 3 + [-1] + [-6] * 10), 7, thermometer)
    found = fit(frequencies=baseline).score(lowered(later, 72, 15, ["f2"]))
    assert found.state[:72].eq("normal").mean() > 0.9
    assert "normal" not in set(found.state[78:])


def test_a_stretch_of_the_baseline_that_followed_another_peak_hides_no_damage():
    baseline, later = split(hours([10] * 10), 7)
    mispaired = lowered(baseline, 60, 20 * (np.arange(168) < 90), ["f1"])
    assert onsets(fit(frequencies=mispaired).score(lowered(later, 24, 5, ["f1"]))) == [28]


def test_a_mode_that_is_rounded_to_one_value_is_refused():
    with pytest.raises(InputError, match="f1 never changes"):
        fit(frequencies=hours([10] * 7).round({"f1": 0}))


def test_outside_the_baselines_temperatures_it_says_so_and_still_flags():
    baseline, later = split(hours([10] * 7 + list(np.linspace(10, 30, 20))), 7)
    found = fit(frequencies=baseline).score(lowered(later, 456, 5))
    assert "outside the baseline's 6 to 14 C" in found.reason.iloc[455]
    assert onsets(found) == [460]


@pytest.fixture(scope="module", params=[7, 365])
def seasons(request):
    """The model of a week or a year, and the half year from October on."""
    baseline, later = split(hours(year_c(request.param + 180, -request.param)), request.param)
    return fit(frequencies=baseline), later


def in_the_sun(table):
    return table[CELSIUS] + 10 * ((table.index.hour >= 10) & (table.index.hour < 16))


def failed(table):
    return table[CELSIUS].where(np.arange(len(table)) < 240, 0.0)


def jittering(table):
    return failed(table) + np.random.default_rng(0).choice([-0.1, 0, 0.1], len(table))


def high(table):
    return table[CELSIUS] + 5 * (np.arange(len(table)) > table[CELSIUS].lt(1).argmax())


@pytest.mark.parametrize("reading", [in_the_sun, failed, jittering, high])
def test_a_wrong_thermometer_is_not_damage_and_hides_none(seasons, reading):
    model, later = seasons
    found = model.score(lowered(later.assign(**{CELSIUS: reading}), len(later) - 48, 10))
    assert onsets(found) == [len(later) - 44]
    assert found.reason[300:].str.contains("stuck at -?0").all() == (reading in (failed, jittering))


def test_extending_with_a_change_is_refused_unless_it_is_known(tmp_path):
    baseline, later = split(hours([10] * 14), 7)
    baseline.to_csv(tmp_path / "first.csv")
    model, changed = fit(frequencies=tmp_path / "first.csv"), lowered(later, 0, 5)
    assert fit(frequencies=later, extend=model).commissioning.windows == 2 * 168
    unwatched = lowered(later, 0, 1.5).shift(60, "D")  # too long ago to flag
    assert set(model.score(unwatched).state[9:]) == {"watch"}
    for table in changed, unwatched:
        with pytest.raises(InputError, match=r"mode 1 down.*known_change"):
            fit(frequencies=table, extend=model)
    assert fit(frequencies=changed, extend=model, known_change=True).commissioning.windows == 2 * 168
