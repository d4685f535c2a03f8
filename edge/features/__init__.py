"""Feature kernels. Time is the last axis; any leading shape; float32 or float64."""

from kingpost.edge.features.fractal import fractal_dimensions
from kingpost.edge.features.fractional import GLStream, gl_derivative
from kingpost.edge.features.multifractal import mfdfa, multifractal_features

__all__ = ["GLStream", "fractal_dimensions", "gl_derivative", "mfdfa", "multifractal_features"]
