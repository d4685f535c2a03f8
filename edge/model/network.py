"""A quantized network run by LiteRT, and the autoencoder's errors."""

from dataclasses import dataclass

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.features.spec import FeatureSpec

# Features are standardised. int8 spans this many standard deviations; one glitch must not coarsen it.
INPUT_RANGE = 6.0
WHOLE, TRIMMED = 0, 1  # the score takes the first error, the alarm the second

_REGIONS, _REGIONS_LEFT_OUT = 8, 2


@dataclass(frozen=True, eq=False)
class Scaling:
    """Members x channels x features. Each member of the ensemble knows only its own training windows."""

    centre: Floats
    scale: Floats
    widths: tuple[int, ...]  # features in each family

    def standardise(self, inputs: list[Floats]) -> Floats:
        return (np.concatenate(inputs, axis=-1)[..., None, :, :] - self.centre) / self.scale


class Network:
    def __init__(self, tflite: bytes) -> None:
        # Unlike the default delegate, the built-in kernels do exact integer arithmetic and print nothing.
        resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self._interpreter = Interpreter(
            model_content=tflite, num_threads=1, experimental_op_resolver_type=resolver
        )
        self._interpreter.allocate_tensors()
        (self._input,), (self._output,) = (
            self._interpreter.get_input_details(),
            self._interpreter.get_output_details(),
        )

    def __call__(self, x: Floats) -> Floats:
        """One example in, one out. A scale of 0 marks a network whose weights alone are int8."""
        scale, zero = self._input["quantization"]
        given = np.clip(np.rint(x / scale) + zero, -128, 127) if scale else x
        self._interpreter.set_tensor(
            self._input["index"], given.astype(self._input["dtype"]).reshape(self._input["shape"])
        )
        self._interpreter.invoke()
        scale, zero = self._output["quantization"]
        return (self._interpreter.get_tensor(self._output["index"])[0].astype(np.float64) - zero) * (
            scale or 1
        )


def log_errors(
    network: Network, spec: FeatureSpec, standardised: Floats, widths: tuple[int, ...], usable: Mask
) -> Floats:
    """ln of the mean squared reconstruction error, as members x (WHOLE, TRIMMED) x families x channels.

    The error is taken against the unclipped features, since int8 saturates on the very outliers sought.
    """
    x = np.where(usable[:, None], standardised, 0)
    squares = np.split((x - network(x)) ** 2, np.cumsum(widths[:-1]), axis=-1)
    errors = np.empty((len(x), 2, len(widths), x.shape[1]))
    for f, (family, part) in enumerate(zip(spec.families, squares, strict=True)):
        errors[:, :, f] = part.mean(axis=-1)[:, None]
        if family == "spectrum":
            errors[:, TRIMMED, f] = _without_worst_regions(part)
    return np.log(errors + 1e-6)


def _without_worst_regions(squares: Floats) -> Floats:
    """A machine that starts, stops or moves changes one region of the spectrum; damage changes many."""
    edges = np.arange(_REGIONS + 1) * squares.shape[-1] // _REGIONS
    regions = np.add.reduceat(squares, edges[:-1], axis=-1) / (edges[1:] - edges[:-1])
    return np.sort(regions, axis=-1)[..., :-_REGIONS_LEFT_OUT].mean(axis=-1)
