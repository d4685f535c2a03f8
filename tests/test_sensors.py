"""Faults, injected into a real recording, are named and are never damage."""

import itertools

import numpy as np
import pytest

from kingpost.edge import workers
from kingpost.edge.model import detector
from kingpost.edge.sensors.repeats import LONGEST_BUFFER
from kingpost.edge.sensors.wiring import diagnose
from kingpost.train.simulator.changes import scale_band
from kingpost.train.simulator.faults import FAULTS, with_fault

SAMPLED = {"rate_hz": 100, "unit": "g"}
NAMES = {
    "dead": "dead",
    "noise": "dead or loose",
    "stuck": "stuck",
    "clipping": "clipped",
    "spikes": "spikes",
    "gain": "gain",
    "reversed": "turned round",
    "turned": "turned",
    "swapped": "swapped",
    "copied": "copy",
}


@pytest.fixture(scope="module")
def later(ambient):
    return ambient[360_000:]


@pytest.mark.parametrize("channel", [0, 3, 5])
@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_named_and_monitoring_goes_on(palisaden, later, fault, channel):
    found = palisaden.score(with_fault(later, fault, channel), **SAMPLED)
    parts = [part for verdict in found.itertuples() for part in verdict.reason.split("; ")]
    assert sum(f"ch{channel}" in part and NAMES[fault] in part for part in parts) >= 0.8 * len(found)
    assert (found.state.eq("damage").mean(), found.state.eq("normal").mean() >= 0.9) == (0, True)


@pytest.mark.parametrize("buffer", [3, 512, 4096, 6000, 10_000, LONGEST_BUFFER])
def test_a_channel_that_repeats_one_buffer_is_set_aside(palisaden, later, buffer):
    samples = later.copy()
    samples[:, 1] = np.resize(later[:buffer, 1], len(later))
    found = palisaden.score(samples, **SAMPLED)
    named = ["ch1 set aside: stuck (it repeats" in verdict.reason for verdict in found.itertuples()]
    assert named == [verdict.end_s > buffer / 100 for verdict in found.itertuples()]
    assert found.state.eq("normal").mean() == 1


def test_a_hung_logger_is_unknown(palisaden, later):
    found = palisaden.score(np.tile(later[:16_384], (10, 1)), **SAMPLED)
    assert [verdict.state for verdict in found.itertuples()] == ["normal"] * 2 + ["unknown"] * 25


@pytest.mark.parametrize("hold", [10, 20])
def test_a_repeated_buffer_whose_values_change_seldom_is_unknown(palisaden, later, hold):
    found = palisaden.score(np.tile(later[:20].repeat(hold, axis=0), (6000 // hold, 1)), **SAMPLED)
    assert {(verdict.state, verdict.reason.count("it repeats")) for verdict in found.itertuples()} == {
        ("unknown", 6)
    }


@pytest.mark.parametrize("hold", [2, 2.5, 4, 8])
def test_sensors_that_update_more_slowly_than_they_are_read_are_unknown(palisaden, later, hold):
    found = palisaden.score(later[(np.arange(len(later)) // hold * hold).astype(int)], **SAMPLED)
    assert {(verdict.state, verdict.reason.count("value is held")) for verdict in found.itertuples()} == {
        ("unknown", 6)
    }


@pytest.mark.parametrize("steps", [0.3, 1, 3])
def test_a_coarse_converters_ties_are_not_held_values(palisaden, later, steps):
    step_g = later.std(axis=0) / steps
    assert not any(
        "value is held" in v.reason
        for v in palisaden.score((later / step_g).round() * step_g, **SAMPLED).itertuples()
    )


@pytest.mark.parametrize("alive", range(6))
def test_one_channel_left_alive_is_unknown(palisaden, later, alive):
    assert set(palisaden.score(later * (np.arange(6) == alive), **SAMPLED).state) == {"unknown"}


@pytest.mark.parametrize("value", [0, 0.98, np.nan, np.inf])
def test_all_channels_dead_is_unknown(palisaden, later, value):
    found = palisaden.score(np.full_like(later[:18_000], value), **SAMPLED)
    assert (set(found.state), found.score.isna().all()) == ({"unknown"}, True)
    assert found.iloc[0].reason.startswith("sensor fault")


def test_all_channels_giving_only_noise_is_unknown(palisaden, later, rng):
    assert (
        palisaden.score(rng.normal(0, later.std(axis=0), later.shape), **SAMPLED).state.eq("unknown").mean()
        == 1
    )


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "not finite"), (None, "stuck")])
def test_a_brief_fault_costs_one_channel_one_window(palisaden, later, value, cause):
    samples = later[:18_000].copy()
    samples[7000:7032, 2] = value or samples[7000, 2]
    assert [
        f"ch2 set aside: {cause}" in v.reason for v in palisaden.score(samples, **SAMPLED).itertuples()
    ] == [False, True, False]


def test_damage_is_still_seen_past_a_dead_channel(palisaden, later):
    last = palisaden.score(with_fault(scale_band(later, 100, 0, 8, 0.97), "dead", 0), **SAMPLED).iloc[-1]
    assert (last.state, "ch0 set aside" in last.reason) == ("damage", True)


def test_swapped_cables_that_show_only_now_and_then_stay_out_of_the_evidence(palisaden, ambient, monkeypatch):
    monkeypatch.setattr(workers, "ALONE_S", np.inf)  # the cycle is this process's
    shown = itertools.cycle([True, True, False])
    monkeypatch.setattr(detector, "diagnose", lambda *given: diagnose(*given) if next(shown) else [])
    found = palisaden.verdicts(with_fault(ambient[360_000:432_000], "swapped", 2), **SAMPLED)
    hidden = [verdict for verdict in found if "swapped" not in verdict.reason]
    assert len(hidden) == 4
    # The swapped pair has the two largest errors, so the worst channel shows whether it was left out.
    assert all(
        verdict.features[2:4, 1].min() > verdict.remembered.observation.others["worst"] for verdict in hidden
    )
