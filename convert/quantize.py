"""Full-int8 conversion, refused unless the result agrees with Keras."""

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
from kingpost.edge.model.network import Network
from kingpost.hw.errors import InputError

# Features are standardised. int8 spans this many standard deviations; one glitch must not coarsen it.
INPUT_RANGE = 6.0
MAX_DISAGREEMENT = 0.2

_EXAMPLES = 300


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
    chosen = examples[np.linspace(0, len(examples) - 1, min(len(examples), _EXAMPLES)).astype(int)]
    chosen = np.clip(chosen, -INPUT_RANGE, INPUT_RANGE).astype(np.float32)
    with quiet():
        import tensorflow as tf

        converter = tf.lite.TFLiteConverter.from_keras_model(model)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([example[None]] for example in chosen)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
        tflite = converter.convert()
    return Quantized(tflite, check_parity(model, tflite, chosen))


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
