"""`train --labels`, on simulated structures whose states differ by a few per cent in one mode."""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from command import kingpost, objects, over_serial, refusal, states
from scipy.signal import coherence, lfilter
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import precision_recall_fscore_support

from kingpost import Recording, fit, load
from kingpost.edge.features.streams import MAP_WIDTH, PARTNERS, StreamSpec, blank, streams
from kingpost.edge.model import bundle
from kingpost.edge.model.classifier import UNLIKE
from kingpost.edge.model.confusion import Confusion
from kingpost.edge.model.detector import Detector, load_detector
from kingpost.edge.model.network import INPUT_RANGE
from kingpost.hw.errors import InputError
from kingpost.hw.samples import Block
from kingpost.train.classify.discriminant import discriminant
from kingpost.train.data.examples import split_examples
from kingpost.train.simulator import faults

SAMPLED = {"rate_hz": 100, "unit": "g"}
GIVEN = ("--rate", 100, "--unit", "g")
STATES = {"healthy": (1, 1, 1), "bearing": (0.94, 1, 1), "crack": (1, 0.95, 0.97)}


def vibration(factors, seconds, seed, channels=4):
    """Three modes of a beam, each shaken by itself. Frequencies are shares of the rate, taken as 100 Hz."""
    rng = np.random.default_rng(seed)
    x = 0.3 * rng.standard_normal((100 * seconds, channels))
    for mode, (hz, factor) in enumerate(zip((7, 18, 33), factors, strict=True), 1):
        angle = 2 * np.pi * hz * factor / 100
        pole = 1 - 0.015 * angle
        ringing = lfilter([1], [1, -2 * pole * np.cos(angle), pole**2], rng.standard_normal(len(x)))
        x += np.outer(
            ringing / ringing.std(), np.sin(mode * np.pi * (np.arange(channels) + 0.7) / (channels + 1))
        )
    return (1e-3 * x).astype(np.float32)


def campaign(folder, name, seeds, seconds, channels=4):
    rows = ["file,label"]
    for number, (label, factors) in enumerate(STATES.items()):
        for seed in seeds:
            np.save(folder / f"{label}{seed}.npy", vibration(factors, seconds, [number, seed], channels))
            rows.append(f"{label}{seed}.npy,{label}")
    (folder / name).write_text("\n".join(rows))
    return folder / name


@pytest.fixture(scope="module")
def folder(made_once):
    def three_states(folder):
        campaign(folder, "test.csv", [9], 300)
        listed = campaign(folder, "labels.csv", range(4), 200)
        said = kingpost("train", "--labels", listed, "-o", folder / "m.kpm", "--positions", "9,0,2,3", *GIVEN)
        (folder / "said.txt").write_text(said)

    return made_once(three_states)


@pytest.fixture(scope="module")
def trained(folder):
    return load(folder / "m.kpm")


@pytest.fixture(scope="module")
def detector(folder):
    return load_detector(folder / "m.kpm")


def test_new_recordings_get_their_labels(folder):
    (found,) = objects("evaluate", folder / "m.kpm", "--labels", folder / "test.csv", *GIVEN)
    assert found["accuracy"] > 0.95
    assert list(found["states"]) == list(STATES)
    assert "precision" in (folder / "said.txt").read_text()
    assert "labelled recordings" in refusal(
        "evaluate", folder / "m.kpm", "--labels", folder / "labels.csv", *GIVEN
    )


def test_the_gateway_names_the_state_as_score_does(folder, tmp_path):
    np.save(
        tmp_path / "a.npy",
        np.concatenate([np.load(folder / f"{name}9.npy") for name in ("healthy", "crack")]),
    )
    found = over_serial(folder / "m.kpm", tmp_path / "a.npy", tmp_path, *GIVEN)
    assert set(states(found[:30])) == {"normal"}
    assert (found[-1]["state"], found[-1]["label"], len(found[-1]["location"])) == ("damage", "crack", 4)
    assert "like the state 'crack'" in found[-1]["reason"]
    index, score = (np.array([verdict[key] for verdict in found]) for key in ("damage_index", "score"))
    assert np.median(index[:30]) < 0.2 < 0.8 < np.median(index[30:])
    assert all(verdict["saliency"] is None for verdict in found if verdict["damage_index"] < 0.5)
    assert any(verdict["saliency"] for verdict in found)
    assert score[:30].max() < np.median(score[30:])


def test_it_is_small_integer_and_keeps_nothing_between_windows(folder, detector):
    model = bundle.load(folder / "m.kpm")
    assert (folder / "m.kpm").stat().st_size < 500_000
    network = Interpreter(model_content=model.classifier_tflite)
    floats = {t["index"] for t in network.get_tensor_details() if t["dtype"] not in (np.int8, np.int32)}
    touching = {
        op["op_name"] for op in network._get_ops_details() if floats & {*op["inputs"], *op["outputs"]}
    }
    assert touching <= {
        "DEQUANTIZE",
        "SPLIT",
        "QUANTIZE",
    }  # in some runs the converter leaves one split in float
    step = network.get_input_details()[0]["quantization"][0]
    assert 255 * step == pytest.approx(2 * INPUT_RANGE)  # no inner layer has narrowed the input's range
    a, b = (vibration(factors, 10, 5).T for factors in list(STATES.values())[:2])
    first, other, again = (detector.assess(x).opinion.margin for x in (a, b, a))
    assert first == again != other


def test_rows_follow_the_positions(detector):
    assert detector.classifier.spec.streams.rows == (1, 2, 3, 0)


def test_a_state_never_seen_gets_no_label(trained):
    found = trained.score(vibration((0.8, 1.15, 0.85), 200, 1), **SAMPLED)
    assert found.label.tolist().count(UNLIKE) >= 18
    assert found.iloc[-1].state != "normal"


@pytest.mark.parametrize("channel", range(4))
def test_labels_survive_a_dead_channel(trained, channel):
    for label, factors in STATES.items():
        assert (
            trained.score(vibration(factors, 200, 2) * (np.arange(4) != channel), **SAMPLED)
            .label.tolist()
            .count(label)
            >= 17
        )


@pytest.mark.parametrize("kind", faults.FAULTS)
def test_no_sensor_fault_makes_the_classifier_flag(trained, kind):
    for channel in (0, 2):
        samples = faults.with_fault(vibration((1, 1, 1), 300, 3), kind, channel)
        assert trained.score(samples, **SAMPLED).state.eq("damage").mean() == 0


def test_states_that_cannot_be_told_apart_raise_nothing():
    labelled = {label: vibration((1, 1, 1), 300, seed) for seed, label in enumerate(STATES)}
    found = fit(labels=labelled, epochs=2, **SAMPLED).score(vibration((1, 1, 1), 900, 9), **SAMPLED)
    assert found.label.tolist().count("healthy") < 60
    assert (found.state.eq("damage").mean(), found.state.eq("normal").mean() > 0.9) == (0, True)


def test_with_most_channels_dead_it_gives_no_label(trained):
    (verdict,) = trained.verdicts(vibration(STATES["crack"], 10, 4) * [0, 1, 0, 0], **SAMPLED)
    assert json.loads(verdict.as_json())["label"] is None


def test_a_machine_that_classifies_otherwise_fails_the_self_test(folder, tmp_path):
    model = bundle.load(folder / "m.kpm")
    spec = model.manifest.classifier
    spec = dataclasses.replace(spec, self_test_logits=spec.self_test_logits + 1)
    bundle.save(
        dataclasses.replace(model, manifest=dataclasses.replace(model.manifest, classifier=spec)),
        tmp_path / "m",
    )
    with pytest.raises(InputError, match="self-test"):
        load(tmp_path / "m")


@pytest.mark.parametrize("recordings", [1, 6])
def test_no_sample_is_both_learnt_and_held_out(detector, recordings):
    pieces = np.split(vibration((1, 1, 1), 300, 6), recordings)
    learnt, held_out = split_examples(
        {"healthy": [Recording.from_array(x, **SAMPLED) for x in pieces]}, detector, 1, lambda: None
    )
    assert np.array_equal(np.concatenate(held_out.accel_g, axis=1).T, np.concatenate(pieces)[-5000:])
    assert not np.isin(
        *(np.array(part.accel_g)[:, 0] + 1j * np.array(part.accel_g)[:, 1] for part in (learnt, held_out))
    ).any()
    assert len(learnt.states) == 2 * 25 - min(recordings, 5)


@pytest.mark.slow
def test_it_transfers_to_other_sensors_and_another_rate(folder, tmp_path):
    other = ("--rate", 250, "--unit", "g")
    listed = campaign(tmp_path, "labels.csv", [0], 300, channels=6)
    kingpost(
        "train", tmp_path / "healthy0.npy", "--from", folder / "m.kpm", "-o", tmp_path / "zero.kpm", *other
    )
    kingpost("train", "--labels", listed, "--from", folder / "m.kpm", "-o", tmp_path / "tuned.kpm", *other)
    test = campaign(tmp_path, "test.csv", [9], 200, channels=6)
    assert objects("evaluate", tmp_path / "tuned.kpm", "--labels", test, *other)[0]["accuracy"] > 0.9
    found = objects("score", tmp_path / "zero.kpm", tmp_path / "healthy9.npy", *other)
    assert {verdict["label"] for verdict in found} <= {"healthy", "damaged"}
    assert "damage" not in states(found)
    source, zero, tuned = (
        np.frombuffer(bundle.load(path).shared_npy[128:], np.float32)
        for path in (folder / "m.kpm", tmp_path / "zero.kpm", tmp_path / "tuned.kpm")
    )
    assert np.array_equal(source, zero)
    assert np.flatnonzero(source != tuned)[0] > len(source) / 2  # only the dense layers, which come last


@pytest.mark.slow
def test_the_papers_method_searches_for_its_order_and_learns(folder, tmp_path):
    options = ("--method", "dual-stream", "--epochs", 15, *GIVEN)
    said = kingpost("train", "--labels", folder / "labels.csv", "-o", tmp_path / "m.kpm", *options)
    assert all(f"\n    {tenths / 10:.1f} " in said for tenths in range(2, 21))
    assert (
        objects("evaluate", tmp_path / "m.kpm", "--labels", folder / "test.csv", *GIVEN)[0]["accuracy"] > 0.7
    )
    last = objects("score", tmp_path / "m.kpm", folder / "crack9.npy", *GIVEN)[-1]
    assert (last["state"], len(last["location"])) == ("damage", 4)
    assert "only the default" in refusal(
        "train", folder / "crack9.npy", "--from", tmp_path / "m.kpm", "-o", tmp_path / "n"
    )


@pytest.mark.slow
def test_the_printed_size_converts_and_runs(tmp_path):
    options = (
        "--method",
        "dual-stream",
        "--size",
        "printed",
        "--order",
        1.3,
        "--epochs",
        1,
        "--window",
        2.56,
    )
    kingpost(
        "train", "--labels", campaign(tmp_path, "a.csv", [0], 60), "-o", tmp_path / "m.kpm", *options, *GIVEN
    )
    model = bundle.load(tmp_path / "m.kpm")
    assert len(model.classifier_tflite) > 700_000
    a, b = (vibration(factors, 3, 5).T[:, :256] for factors in list(STATES.values())[:2])
    detector = Detector(model)
    first, other, again = (detector.assess(x).opinion.margin for x in (a, b, a))
    assert first == again != other


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (["crack0.npy,crack", "bearing0.npy,ok"], (), "no recording is labelled 'healthy'"),
        (["healthy0.npy,healthy"], (), "without --labels"),
        (["healthy0.npy,healthy", "short.npy,crack"], ("--window", 10), "too little data for 'crack'"),
        (["healthy0.npy,healthy", "flat.npy,crack"], (), "dead (flat)"),
        (["healthy0.npy,healthy", "narrow.npy,crack"], (), "narrow.npy: has 3 channels"),
        (["healthy0.npy,healthy"], ("--size", "printed"), "--size is for"),
    ],
)
def test_a_bad_campaign_gets_one_line(folder, tmp_path, rows, options, cause):
    folder = Path(shutil.copytree(folder, tmp_path / "copy"))
    np.save(folder / "short.npy", vibration((1, 1, 1), 50, 0))
    np.save(folder / "flat.npy", np.zeros((20_000, 4)))
    np.save(folder / "narrow.npy", vibration((1, 1, 1), 50, 0, 3))
    (folder / "bad.csv").write_text("\n".join(["file,label", *rows]))
    assert cause in refusal("train", "--labels", folder / "bad.csv", "-o", folder / "n.kpm", *GIVEN, *options)


def test_extend_will_not_drop_a_classifier(folder):
    said = refusal(
        "train", folder / "healthy9.npy", "--extend", folder / "m.kpm", "-o", folder / "n.kpm", *GIVEN
    )
    assert "has a classifier" in said


def test_nothing_of_a_missing_channel_is_shown(rng):
    spec, x = StreamSpec(1.3, 200, 20, 4, (2, 0, 1, 3)), rng.standard_normal((4, 300))
    present = np.array([True, False, True, True])  # the second row is the first channel
    before = blank(streams(spec, x), present, spec.partners())
    x[0] = np.nan
    assert np.array_equal(blank(streams(spec, x), present, spec.partners()), before)


def test_the_bands_hold_phase_and_coherence(rng):
    source = rng.standard_normal(40_001)
    x = np.array([source[1:], source[:-1] + 0.5 * rng.standard_normal(40_000)])
    bands = streams(StreamSpec(1, 0, 10, 2000, (0, 1)), x)[0, MAP_WIDTH:].reshape(10, len(PARTNERS))
    assert np.arctan2(bands[:, 4], bands[:, 3]) == pytest.approx((np.arange(10) + 0.5) * np.pi / 10, abs=0.05)
    assert np.mean(bands[:, 3] ** 2 + bands[:, 4] ** 2) == pytest.approx(coherence(*x)[1].mean(), abs=0.02)
    assert bands[:, 2].mean() == pytest.approx(-np.log(1.25), abs=0.03)


@pytest.mark.parametrize("windows", [30, 600])
def test_the_contests_pick_what_a_linear_discriminant_picks(rng, windows):
    state = np.arange(windows) % 3
    means = rng.standard_normal((3, 2, 20)) * np.array([0.2, 0.2, 3])[:, None, None]
    x, test = (means[np.arange(n) % 3] + rng.standard_normal((n, 2, 20)) for n in (windows, 300))

    class Shrunken:
        def fit(self, values):
            self.covariance_ = np.cov(values.T, bias=True) + 0.5 * np.eye(40)

    peer = LinearDiscriminantAnalysis("lsqr", covariance_estimator=Shrunken()).fit(
        x.reshape(windows, -1), state
    )
    found = discriminant(x, state)
    contests = (np.einsum("nrf,rfs->ns", test, found.projection) @ found.contests).reshape(
        -1, 3, 3
    ) + found.biases
    assert np.array_equal(
        (contests + np.eye(3)).min(axis=2).argmax(axis=1), peer.predict(test.reshape(300, -1))
    )


def test_the_scores_of_a_confusion_matrix_are_scikit_learns(rng):
    true, given = rng.choice(list("abc"), 200).tolist(), rng.choice(["a", "b", "c", UNLIKE], 200).tolist()
    expected = precision_recall_fscore_support(true, given, labels=list("abc"))[:3]
    found = [list(Confusion.of(true, given).scores(state).values()) for state in "abc"]
    assert np.allclose(np.transpose(found), expected)


def test_a_gap_after_a_flag_is_no_wrong_label(folder):
    x = vibration(STATES["crack"], 300, 77)
    broken = Recording.from_blocks([Block(x[:25_170], 100, 0), Block(x[26_000:], 100, 26_000, lost=830)])
    model = load(folder / "m.kpm")
    found = model.score(broken)
    assert found.state[found.cause == "gap"].tolist() == ["damage"]
    assert model.confusion({"crack": broken}).counts == {"crack": {"crack": len(found) - 1}}
