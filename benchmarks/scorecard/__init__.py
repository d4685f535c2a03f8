"""The parts of `make field`."""
