"""A Keras model becomes a quantized, parity-checked bundle."""
