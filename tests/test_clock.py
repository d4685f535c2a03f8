"""The true sample rate, and resampling to the model's."""

import numpy as np
import pytest
import soxr
from arrivals import arriving
from command import kingpost, objects, over_serial, refusal, states
from scipy.signal import resample as ideally_resampled

from kingpost import Recording, load, read
from kingpost.edge.resampling import resample
from kingpost.edge.windows import Windower
from kingpost.hw.recordings import open_recording, writer_for
from kingpost.hw.samples import Block
from kingpost.hw.sources.timed import RateMeter
from kingpost.train.simulator.changes import scale_band
from kingpost.train.simulator.faults import with_fault

SAMPLED = {"rate_hz": 100, "unit": "g"}


@pytest.fixture(scope="module")
def later(ambient):
    return ambient[360_000:]


def sampled(samples, ratio):
    return ideally_resampled(samples.astype(float), round(len(samples) * ratio)).astype(np.float32)


def frequencies_hz(table):
    return table.filter(regex=r"mode\d+_hz").to_numpy()


def metered(counts, arrivals_s):
    meter, found = RateMeter(100), []
    for count, arrival_s in zip(counts, np.maximum.accumulate(arrivals_s), strict=True):
        meter.add(count, arrival_s)
        found.append((meter.rate_hz, meter.fault))
    return found


@pytest.mark.parametrize("true_hz", [80, 98, 99.9, 102])
def test_the_rate_is_found_through_jitter(rng, true_hz):
    counts = np.arange(10, 12_000, 10)
    found = metered(counts, counts / true_hz + rng.uniform(0, 0.016, len(counts)))
    assert [hz for hz, _ in found[200:]] == pytest.approx([true_hz] * len(found[200:]), rel=1e-3)
    assert found[-1] == (pytest.approx(true_hz, rel=1e-4), None)


def test_a_good_clock_keeps_its_stated_rate_through_a_stall(rng):
    counts = np.arange(10, 30_000, 10)
    arrivals_s = counts / 100.005 + rng.exponential(0.004, len(counts))
    arrivals_s[1500] += 2
    assert set(metered(counts, arrivals_s)) == {(100, None)}


def test_a_change_of_rate_is_doubted_and_then_followed():
    counts = np.arange(10, 20_000, 10)
    found = metered(counts, np.where(counts < 10_000, counts / 100, 100 + (counts - 10_000) / 98))
    misled = [abs(hz / 98 - 1) > 0.003 and not fault for hz, fault in found[1000:]]
    assert sum(misled) <= 50
    assert found[-1] == (pytest.approx(98, rel=1e-4), None)


@pytest.mark.parametrize(("doubted", "fault"), [(2, None), (50, "unsteady")])
def test_a_window_remembers_a_doubt_that_has_passed(doubted, fault):
    windower, samples = Windower(100, 100, [0]), np.zeros((100, 1), np.float32)
    assert not list(windower.feed(Block(samples[:doubted], 100, 0, rate_fault="unsteady")))
    assert [window.rate_fault for window in windower.feed(Block(samples[doubted:], 100, doubted))] == [fault]


def test_half_the_stated_rate_is_a_fault():
    counts = np.arange(10, 500, 10)
    assert metered(counts, counts / 50)[-1] == (100, "wrong sample rate (50 Hz by the clock, 100 Hz stated)")


@pytest.mark.parametrize("clock", [0.98, 1.02])
def test_a_wrong_clock_moves_no_frequency(palisaden, later, truss, rng, clock):
    simulated = load(truss / "model.kpm"), read(truss / "healthy.avro").to_array()
    for model, samples in ((palisaden, later), simulated):
        rate_hz = model.manifest.features.rate_hz
        found = model.score(arriving(sampled(samples, clock), rate_hz, clock, rng))
        usual = frequencies_hz(model.score(samples, rate_hz=rate_hz, unit="g"))[: len(found)]
        assert (found.state.eq("damage").mean(), found.state.eq("normal").mean() >= 0.9) == (0, True)
        assert np.nanmedian(frequencies_hz(found) / usual, axis=0) == pytest.approx(1, abs=1e-3)


def test_a_wrong_clock_hides_no_damage(palisaden, later, rng):
    damaged = sampled(scale_band(later, 100, 0, 8, 0.98), 0.98)
    assert palisaden.score(arriving(damaged, 100, 0.98, rng)).iloc[-1].state == "damage"


@pytest.mark.parametrize("skipped", [2, 4, 5, 6])
@pytest.mark.parametrize(("from_s", "to_s"), [(0, 1800), (300, 1200)])
def test_samples_skipped_with_no_counter_are_not_damage(palisaden, later, truss, rng, skipped, from_s, to_s):
    simulated = load(truss / "model.kpm"), read(truss / "baseline.avro").to_array()
    for model, samples in ((palisaden, later), simulated):
        rate_hz, index = model.manifest.features.rate_hz, np.arange(len(samples))
        kept = np.flatnonzero(
            (index % 200 >= skipped) | (index < from_s * rate_hz) | (index > to_s * rate_hz)
        )
        found = model.score(arriving(samples[kept], rate_hz, 1, rng, kept / rate_hz, counted=False))
        assert found.state.eq("damage").mean() == 0


@pytest.mark.parametrize(
    ("clock", "factor", "state"),
    [(0.98, 1, "normal"), (0.98, 0.98, "unknown"), (0.98, 0.95, "damage"), (1.02, 0.98, "damage")],
)
def test_with_no_counter_only_a_drop_that_skipping_could_explain_is_doubted(
    palisaden, later, rng, clock, factor, state
):
    samples = sampled(scale_band(later, 100, 0, 8, factor), clock)
    last = palisaden.score(arriving(samples, 100, clock, rng, counted=False)).iloc[-1]
    assert (last.state, "may be skipping" in last.reason) == (state, state == "unknown")


def test_time_stamps_that_drift_are_followed(palisaden, later, tmp_path):
    first, second = later[:60_000], sampled(later[60_000:], 1.02)
    times_s = np.append(np.arange(len(first)) / 100, 600 + np.arange(len(second)) / 102)
    header = ",".join(["time [s]", *(f"ch{c} [g]" for c in range(6))])
    table = np.column_stack([times_s, np.concatenate([first, second])])
    np.savetxt(tmp_path / "a.csv", table, "%.9g", ",", header=header, comments="")
    found = palisaden.score(open_recording(tmp_path / "a.csv"))
    assert (found.state.eq("damage").mean(), found.state.eq("normal").mean() >= 0.9) == (0, True)
    usual = np.nanmedian(frequencies_hz(palisaden.score(later, **SAMPLED))[-15:], axis=0)
    assert np.nanmedian(frequencies_hz(found)[-15:], axis=0) == pytest.approx(usual, rel=3e-3)


@pytest.mark.parametrize("name", ["a.avro", "a.csv"])
def test_a_recording_keeps_the_measured_rate(palisaden_model, later, tmp_path, rng, name):
    blocks = list(arriving(sampled(later[:31_000], 1.02), 100, 1.02, rng).blocks())
    writer = writer_for(tmp_path / name)(tmp_path / name, blocks[0], None)
    for block in blocks:
        writer.write(block)
    writer.close()
    assert objects("inspect", tmp_path / name)[0]["rate_hz"] == pytest.approx(102, rel=3e-4)
    found = over_serial(palisaden_model, tmp_path / name, tmp_path)
    assert states(found) == ["normal"] * 5
    assert found[-1]["end_s"] == pytest.approx(300, abs=0.1)


def test_250_hz_feeds_a_model_of_100_hz_and_50_hz_does_not(palisaden_model, later, tmp_path):
    np.save(tmp_path / "a.npy", sampled(later[:36_000], 2.5))
    found = over_serial(palisaden_model, tmp_path / "a.npy", tmp_path, "--rate", 250, "--unit", "g")
    assert [(verdict["end_s"], verdict["state"]) for verdict in found] == [
        (60 * n, "normal") for n in range(1, 7)
    ]
    assert "lacks part of the band" in refusal(
        "score", palisaden_model, tmp_path / "a.npy", "--rate", 50, "--unit", "g"
    )


def test_a_baseline_may_mix_rates(truss, tmp_path):
    block = Block(sampled(read(truss / "healthy.avro").to_array(), 1.25), 250, 0)
    writer = writer_for(tmp_path / "b.avro")(tmp_path / "b.avro", block, None)
    writer.write(block)
    writer.close()
    said = kingpost("train", truss / "baseline.avro", tmp_path / "b.avro", "-o", tmp_path / "m.kpm")
    assert ("42 windows of 30 s" in said, "at 200 Hz" in said) == (True, True)
    assert states(objects("score", tmp_path / "m.kpm", truss / "corroded.avro"))[-1] == "damage"


@pytest.mark.parametrize(
    ("fault", "name"), [("dead", "dead"), ("stuck", "stuck"), ("clipping", "clipped"), ("spikes", "spikes")]
)
@pytest.mark.parametrize("rate_hz", [102, 250])
def test_resampling_hides_no_sensor_fault(palisaden, later, fault, name, rate_hz):
    found = palisaden.score(
        Recording.from_array(with_fault(sampled(later[:60_000], rate_hz / 100), fault, 2), rate_hz, "g")
    )
    assert sum(f"ch2 set aside: {name}" in reason for reason in found.reason) >= 0.8 * len(found)


def test_a_hung_logger_and_a_missing_value_show_through_resampling(palisaden, later):
    samples = sampled(later[:18_000], 2.5)
    assert (
        palisaden.score(Recording.from_array(np.tile(samples[:4096], (12, 1)), 250, "g"))
        .state.eq("unknown")
        .mean()
        == 1
    )
    samples[20_000, 1] = np.nan
    assert ["not finite" in reason for reason in palisaden.score(samples, rate_hz=250, unit="g").reason] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(("name", "last"), [("healthy", "normal"), ("corroded", "damage")])
def test_a_filter_that_cuts_into_the_models_band_neither_makes_damage_nor_hides_it(truss, name, last):
    filtered = soxr.resample(read(truss / f"{name}.avro").to_array(), 200, 250)
    found = load(truss / "model.kpm").score(Recording.from_array(filtered, 250, "g"))
    assert all("filters away the top" in reason for reason in found.reason)
    assert found.iloc[-1].state == last


def test_a_source_that_slows_below_the_models_rate_is_unknown(palisaden, later):
    first = Block(later[:9000], 100, 0)
    slow = Recording.from_blocks([first, Block(later[9000:15_000], 90, 9000)])
    reasons = palisaden.score(slow).reason.tolist()
    assert reasons[1] == "gap: the sample rate changed"
    assert "sample rate too low (90 Hz" in reasons[2]


@pytest.mark.parametrize("rate_hz", [102, 250, 1651.6, 6400])
def test_a_tone_above_the_models_nyquist_frequency_is_80_db_down(rate_hz):
    times_s = np.arange(round(60 * rate_hz)) / rate_hz
    tones_hz = [hz for hz in (50, 50.1, 50.9, 55, 60, 100, 110, 700) if hz < rate_hz / 2]
    tones = np.sin(2 * np.pi * np.outer(times_s, tones_hz) + 1).astype(np.float32)
    (window,) = Windower(6000, 100, list(range(len(tones_hz)))).feed(Block(tones, rate_hz, 0))
    assert window.accel_g.std(axis=1).max() < 1e-4 * tones.std()


@pytest.mark.parametrize("step", [0.98, 1.02, 2, 2.5, 64])
@pytest.mark.parametrize("hz", [4, 47])
def test_a_tone_in_the_band_is_kept_to_the_windows_ends(step, hz):
    def tone(count, apart):
        return 1 + 0.1 * np.sin(2 * np.pi * hz * np.arange(count) * apart / 100 + 1)

    found = resample(tone(round(1000 * step), 1 / step)[None].astype(np.float32), step, 1000)
    assert found[0] == pytest.approx(tone(1000, 1), abs=1e-5)
