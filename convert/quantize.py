"""Conversion to int8, refused unless the result agrees with Keras."""

import contextlib
import io
import os
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from kingpost.edge.arrays import Floats
from kingpost.edge.model.network import INPUT_RANGE, Network
from kingpost.hw.errors import InputError

MAX_DISAGREEMENT = 0.2
MAX_LABELS_LOST = 0.02

# oneDNN takes twenty times as long as TensorFlow's own kernels over the gradient of a wide convolution.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

_EXAMPLES = 300
_CLEAR_LOGIT = 1.0


@dataclass(frozen=True)
class Quantized:
    tflite: bytes
    disagreement: float  # RMS difference from Keras, as a share of Keras's own reconstruction error


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """TensorFlow's native code writes straight to standard error. Its real failures are exceptions."""
    saved = os.dup(2)
    with (
        tempfile.TemporaryFile() as sink,
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def quantize(model: Any, examples: Floats) -> Quantized:
    """An autoencoder with batch size 1, and healthy inputs to set its ranges and check it on."""
    chosen = _some(examples)
    tflite = _convert(model, chosen)
    return Quantized(tflite, check_parity(model, tflite, chosen))


def quantize_classifier(
    model: Any, examples: Floats, checks: Floats, states: int, unrolled: bool
) -> tuple[bytes, float]:
    """With the share of `checks` on which it agrees with Keras.

    Asking for int8 throughout crashes the converter on a rolled LSTM, so there only the weights are int8.
    """
    tflite = _convert(model, _some(examples) if unrolled else None)
    return tflite, check_labels(model, tflite, _some(checks), states)


def _some(examples: Floats) -> Floats:
    chosen = examples[np.linspace(0, len(examples) - 1, min(len(examples), _EXAMPLES)).astype(int)]
    return np.clip(chosen, -INPUT_RANGE, INPUT_RANGE).astype(np.float32)


def _convert(model: Any, examples: Floats | None) -> bytes:
    with quiet():
        import tensorflow as tf

        converter = tf.lite.TFLiteConverter.from_keras_model(model)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if examples is not None:
            converter.representative_dataset = lambda: ([example[None]] for example in examples)
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
            converter.inference_input_type = converter.inference_output_type = tf.int8
        return converter.convert()


def check_labels(model: Any, tflite: bytes, examples: Floats, states: int) -> float:
    """A near tie may fall either way. A label that Keras gave clearly must stay."""
    network = Network(tflite)
    with quiet():
        expected = model.predict(examples, batch_size=1, verbose=0)[:, :states]
    found = np.array([network(example)[:states].argmax() for example in examples])
    lost = float((expected.max(axis=1) - expected[np.arange(len(found)), found] > _CLEAR_LOGIT).mean())
    if not lost <= MAX_LABELS_LOST:
        raise InputError(
            f"the quantized classifier disagrees with Keras on {lost:.0%} of windows "
            f"(the limit is {MAX_LABELS_LOST:.0%}), so no model was written"
        )
    return float((found == expected.argmax(axis=1)).mean())


def check_parity(model: Any, tflite: bytes, examples: Floats) -> float:
    """Run in the gateway's own runtime."""
    network = Network(tflite)
    expected = model.predict(examples, batch_size=1, verbose=0)
    difference = np.array([network(example) for example in examples]) - expected
    disagreement = float(np.sqrt((difference**2).mean() / ((examples - expected) ** 2).mean()))
    if not disagreement <= MAX_DISAGREEMENT:
        raise InputError(
            f"the int8 model disagrees with Keras by {disagreement:.0%} of its reconstruction error "
            f"(the limit is {MAX_DISAGREEMENT:.0%}), so no model was written"
        )
    return disagreement
