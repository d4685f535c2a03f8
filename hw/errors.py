"""The one error that means "the input is at fault, not the program"."""


class InputError(ValueError):
    """Its message is one line that names the cause; the command prints it and exits with 2."""
