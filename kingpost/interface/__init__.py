"""The Python interface. Its names are imported from `kingpost` itself, and the commands call them."""
