"""From samples to modes, as training finds them, beside pyOMA2's covariance SSI on the same record."""

import functools
import logging

import numpy as np
from modes import NEAR, stable_poles

from kingpost import Recording
from kingpost.train.data import sensors, survey
from kingpost.train.data.baseline import read_baseline
from kingpost.train.fit.identify import identify
from kingpost.train.pipeline import Settings, chosen_channels
from timing import structure
from timing.race import met, race
from timing.structure import RATE_HZ

CASES = ((3, 1800), (6, 3600), (16, 1800), (5, 4 * 3600))  # channels, seconds


def found_hz(samples):
    recordings = [Recording.from_array(samples, RATE_HZ, "g")]
    channels = chosen_channels(recordings[0], Settings())
    spec = survey.default_spec(survey.survey(recordings, channels), None, ("spectrum",))
    baseline = read_baseline(recordings, channels, spec, 1, lambda: None)
    baseline = sensors.sound_windows(baseline, sensors.fit_limits(spec, baseline.vitals), channels.used)
    return [mode.frequency_hz for mode in identify(spec, baseline, True).modes]


def run(_):
    logging.disable(logging.WARNING)
    for channels, seconds in CASES:
        samples = structure.samples(channels, seconds)
        ssi = functools.partial(stable_poles, samples.astype(np.float64), RATE_HZ)
        race(
            f"{channels} channels, {seconds / 3600:g} h",
            functools.partial(found_hz, samples),
            {"SSI": ssi},
            5,
        )
        poles_hz = ssi()[0]
        apart = [hz / np.median(poles_hz[np.abs(poles_hz / hz - 1) < NEAR]) - 1 for hz in found_hz(samples)]
        worst = np.abs(apart).max()
        print(f"  {len(apart)} modes, within {worst:.2%} of its stable poles (0.5 % {met(worst <= 0.005)})")
