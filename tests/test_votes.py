"""What the alarm makes of a classifier's answers, on made-up evidence."""

import dataclasses
import itertools

import numpy as np
import pytest

from kingpost.edge.alarm.machine import Alarm
from kingpost.edge.alarm.spec import Evidence, Labels, States, Wander
from kingpost.edge.alarm.votes import HEALTHY, UNLIKE, Vote
from kingpost.train.fit.calibrate import Series, calibrate

STATES = States(("healthy", "crack"), Wander(-4, 0.6, 0.2), (0, 2), (5, 15))
SOUND, CRACK, NEW = Vote(HEALTHY, -4, True), Vote(1, 4, True), Vote(UNLIKE, 1, False)


def after(votes, celsius=10, **changes):
    """The judgement on the last of 30 windows that repeat these votes."""
    nothing = np.empty((60, 0))
    baseline = Series(10.0 * np.arange(1, 61), nothing, nothing, np.full(60, np.nan))
    spec = calibrate(baseline, 10, 1, Labels(np.empty(0), (), ()), dated=False)
    alarm = Alarm(dataclasses.replace(spec, states=dataclasses.replace(STATES, **changes)))
    for count, vote in zip(range(30), itertools.cycle(votes)):
        judgement = alarm.judge(Evidence(10 * count, np.empty(0), np.empty(0), celsius, vote=vote))
    return judgement


def test_a_known_damaged_state_is_flagged_by_name():
    judgement = after([CRACK, CRACK, CRACK, SOUND])
    assert (judgement.state, judgement.reason) == ("damage", "like the state 'crack'; at 10.0 C")


@pytest.mark.parametrize("votes", [[SOUND], [SOUND, SOUND, CRACK], [SOUND, NEW, SOUND], [None]])
def test_stray_answers_raise_nothing(votes):
    assert after(votes).state == "normal"


@pytest.mark.parametrize(
    ("votes", "conditions"),
    [
        ([Vote(1, 4, False)], {}),
        ([Vote(1, 0.5, True)], {}),  # one channel makes most of it
        ([CRACK], {"celsius": 25}),
        ([CRACK], {"least_margins": None}),  # zero-shot
        ([Vote(UNLIKE, -4, False)], {}),
        ([CRACK, NEW], {}),
    ],
)
def test_less_than_sure_is_watch(votes, conditions):
    assert after(votes, **conditions).state == "watch"
