import contextlib
import dataclasses
import zipfile

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from command import refusal
from scipy.signal import resample_poly

from kingpost.edge.model import bundle
from kingpost.edge.model.detector import Detector, load_detector
from kingpost.hw.errors import InputError


@pytest.fixture
def model(truss):
    return bundle.load(truss / "model.kpm")


def test_it_saves_as_it_was_loaded(truss, model, tmp_path):
    bundle.save(model, tmp_path / "m.kpm")
    assert (tmp_path / "m.kpm").read_bytes() == (truss / "model.kpm").read_bytes()


def test_the_network_is_integer_throughout(model):
    tensors = Interpreter(model_content=model.tflite).get_tensor_details()
    assert {tensor["dtype"] for tensor in tensors} <= {np.int8, np.int32}


def test_the_network_keeps_nothing_between_windows(model):
    detector, window = Detector(model), model.self_test_g
    first, other, again = (
        detector.assess(x).score for x in (window, resample_poly(window, 2, 1, axis=1)[:, :6000], window)
    )
    assert first == again != other


def test_a_damaged_byte_is_refused_or_harmless(truss, model, tmp_path):
    whole, loaded = (truss / "model.kpm").read_bytes(), 0
    places = [*range(0, 300, 3), *range(300, len(whole), 4001), *range(len(whole) - 260, len(whole), 2)]
    for place in places:
        (tmp_path / "m.kpm").write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        with contextlib.suppress(InputError):
            assert bundle.load(tmp_path / "m.kpm").tflite == model.tflite
            loaded += 1
    assert loaded < len(places) / 2


def test_a_cut_or_missing_bundle_gets_one_line(truss, tmp_path):
    assert "no such model file" in refusal("score", tmp_path / "m.kpm", truss / "healthy.avro")
    (tmp_path / "m.kpm").write_bytes((truss / "model.kpm").read_bytes()[:-500])
    assert "is damaged" in refusal("score", tmp_path / "m.kpm", truss / "healthy.avro")


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.kpm", "w") as archive:
        archive.writestr("bundle.json", '{"version": 4}')
    with pytest.raises(InputError, match=r"version 4.*upgrade"):
        bundle.load(tmp_path / "m.kpm")


def test_a_machine_that_computes_otherwise_fails_the_self_test(model, tmp_path):
    manifest = dataclasses.replace(
        model.manifest, self_test_log_errors=model.manifest.self_test_log_errors + 0.2
    )
    bundle.save(dataclasses.replace(model, manifest=manifest), tmp_path / "m.kpm")
    with pytest.raises(InputError, match="self-test"):
        load_detector(tmp_path / "m.kpm")
