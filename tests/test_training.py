"""`train`, `evaluate` and `score`, on the simulated truss."""

import shutil

import numpy as np
import pytest
from command import kingpost, objects, refusal, states
from scipy.signal import resample_poly
from sklearn.metrics import roc_auc_score

from kingpost import read
from kingpost.convert.quantize import check_parity, quantize
from kingpost.edge.model import bundle
from kingpost.hw.errors import InputError
from kingpost.train.fit import autoencoder

GIVEN = ("--rate", 200, "--unit", "g")


def test_normal_turns_to_damage_across_files(truss):
    found = objects("score", truss / "model.kpm", truss / "healthy.avro", truss / "corroded.avro")
    assert set(states(found[:12])) == {"normal"}
    assert set(states(found[-6:])) == {"damage"}
    assert [verdict["start_s"] for verdict in found[11:14]] == [330, 0, 30]


def test_a_score_comes_from_its_window_alone(truss):
    alone = objects("score", truss / "model.kpm", truss / "healthy.avro")
    after = objects("score", truss / "model.kpm", truss / "corroded.avro", truss / "healthy.avro")[12:]
    assert [verdict["score"] for verdict in after] == [verdict["score"] for verdict in alone]
    assert set(states(after)) == {"damage"}


def test_training_ends_with_what_it_can_promise(truss):
    said = (truss / "summary.txt").read_text()
    for part in (
        "15 min, 30 windows of 30 s",
        "false alarms in the last",
        "% drop",
        "too short to prove",
        "Provisional",
    ):
        assert part in said


def test_a_seed_gives_the_same_model(truss, tmp_path):
    kingpost("train", truss / "baseline.avro", "-o", tmp_path / "again.kpm")
    assert (tmp_path / "again.kpm").read_bytes() == (truss / "model.kpm").read_bytes()


def test_extend_lengthens_the_baseline_in_place(truss, tmp_path):
    model = shutil.copy(truss / "model.kpm", tmp_path)
    kingpost("train", truss / "healthy.avro", truss / "baseline.avro", "--extend", model, "-o", model)
    assert bundle.load(tmp_path / "model.kpm").manifest.provenance.windows == 30 + 12


def test_the_papers_method_keeps_its_shape_and_sees_a_gross_change(truss, tmp_path):
    kingpost("train", truss / "baseline.avro", "-o", tmp_path / "m.kpm", "--method", "fractal-autoencoder")
    manifest = bundle.load(tmp_path / "m.kpm").manifest
    assert (manifest.features.window_s, manifest.scaling.centre.shape[1:], manifest.modes) == (
        20,
        (3, 120),
        (),
    )
    healthy = read(truss / "healthy.avro").to_array()
    np.save(tmp_path / "slower.npy", resample_poly(healthy, 2, 1))
    found = objects("score", tmp_path / "m.kpm", truss / "healthy.avro", tmp_path / "slower.npy", *GIVEN)
    assert (set(states(found[:18])), found[-1]["state"]) == ({"normal"}, "damage")


def test_evaluate_agrees_with_the_scores(truss):
    model, healthy, damaged = (truss / name for name in ("model.kpm", "healthy.avro", "corroded.avro"))
    (found,) = objects("evaluate", model, "--healthy", healthy, "--damaged", damaged)
    scores = [verdict["score"] for verdict in objects("score", model, healthy, damaged)]
    assert found["auc"]["model"]["value"] == pytest.approx(roc_auc_score([0] * 12 + [1] * 12, scores))
    assert found["auc"]["RMS level"]["low"] < found["auc"]["RMS level"]["high"] < 0.95
    assert (found["false_alarms"], found["detection_rate"]["value"], found["delays_s"]) == (
        0,
        1,
        {str(damaged): 180},
    )
    assert "in the model's baseline" in refusal("evaluate", model, "--healthy", truss / "baseline.avro")


def test_a_model_that_disagrees_with_keras_is_refused(rng):
    x = rng.standard_normal((40, 1, 2, 1)) + 0.3 * rng.standard_normal((40, 1, 2, 12))
    model = autoencoder.train_network(
        autoencoder.DENOISING, x, (12,), np.ones((1, 40), bool), 0, lambda: None
    )
    quantized = quantize(model, x)
    assert quantized.disagreement < 0.1
    model.set_weights([0.8 * weights for weights in model.get_weights()])
    with pytest.raises(InputError, match="disagrees with Keras"):
        check_parity(model, quantized.tflite, x.astype(np.float32))


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda x: x[:500], (), "too little data"),
        (lambda x: x * np.nan, (), "not finite"),
        (lambda x: x * [1, 0, 1], (), "ch1: dead (flat)"),
        (lambda x: x, ("--window", 0.1), "must be 128 to"),
        (lambda x: x, ("--channels", "north"), "has no channel north"),
    ],
)
def test_a_bad_baseline_gets_one_line_and_no_model(truss, tmp_path, change, options, cause):
    np.save(tmp_path / "a.npy", change(read(truss / "healthy.avro").to_array()))
    assert cause in refusal("train", tmp_path / "a.npy", "-o", tmp_path / "m.kpm", *GIVEN, *options)
    assert not (tmp_path / "m.kpm").exists()


def test_a_recording_is_not_overwritten_by_a_model(truss):
    assert "will not be overwritten" in refusal(
        "train", truss / "baseline.avro", "-o", truss / "healthy.avro"
    )


@pytest.mark.parametrize(
    ("shape", "rate", "cause"),
    [
        ((9000, 2), 200, "has 2 channels, but the model has 3"),
        ((9000, 3), 100, "100 Hz, but the model has 200 Hz"),
        ((900, 3), 200, "too short to score"),
    ],
)
def test_a_recording_that_does_not_fit_the_model_is_named(truss, tmp_path, shape, rate, cause):
    np.save(tmp_path / "a.npy", np.ones(shape))
    assert cause in refusal("score", truss / "model.kpm", tmp_path / "a.npy", "--rate", rate, "--unit", "g")


def test_a_sketchs_time_stamps_are_not_trained_on(tmp_path, rng):
    np.save(tmp_path / "a.npy", np.column_stack([rng.normal(size=9000), 10 * np.arange(9000)]))
    said = refusal("train", tmp_path / "a.npy", "-o", tmp_path / "m.kpm", "--rate", 100, "--unit", "g")
    assert "ch1 only counts up" in said
