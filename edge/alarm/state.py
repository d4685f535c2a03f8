"""All that the alarm remembers, and what it concludes from each window.

Evidence is in the state-space model's units, in which damage lowers every piece.
"""

from dataclasses import dataclass

from kingpost.edge.alarm.spec import Estimate
from kingpost.edge.arrays import Floats

AGE, COUNT = 0, 1  # the rows of `AlarmState.onsets`


@dataclass(frozen=True, eq=False)
class Change:
    sizes: Floats  # of the fall in each piece of evidence, as the test estimates it
    before: Floats  # the level of each as the change began


@dataclass(frozen=True, eq=False)
class AlarmState:
    estimate: Estimate
    age_s: float
    count: int  # of observations
    reading_c: float | None  # the thermometer's last
    reading_s: float  # the age at which that last changed
    recent: Floats  # PERSISTENCE x evidence: the latest values seen of each piece, less the season's effect
    scores: tuple[float, ...]  # of the latest windows
    missed: Floats  # for each piece of evidence, the windows in a row without it
    onsets: Floats  # 2 x ONSETS. The first is the end of the baseline, and is never given up
    levels: Floats  # ONSETS x evidence: the medians of `recent` just before each onset
    absorbed: Floats  # states x ONSETS x (step, ramp) x directions; see `kalman.update`
    sums: Floats  # 2 x the same
    episode: Change | None = None
    recovery: float = 0.0  # the log likelihood ratio that the episode's change has gone


@dataclass(frozen=True, eq=False)
class Decision:
    change: Change | None  # the one to flag, or else the strongest that is worth watching
    alarming: bool  # the change passed the threshold, and is still there
    onset: bool  # this window began its episode
    fall: Floats  # of each piece of evidence since the change began, or else since the baseline
    shifts: Floats  # of the modes, as the latest windows show them
    fallen: bool  # a mode stands lower than it ever did, though weather could explain it
    risen: bool  # a mode stands higher than it ever did, and no frost explains it
    high_score: bool
    classified: bool  # a classifier's odds of damage have risen
    stuck: bool  # the thermometer is
    strongest_z: Floats  # the evidence of damage in each direction, in standard deviations
