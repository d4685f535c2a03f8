"""Errors as a caller in Python should read them."""

import contextlib
import importlib.util
from collections.abc import Iterator

from kingpost.hw.errors import InputError


@contextlib.contextmanager
def naming_keywords() -> Iterator[None]:
    """An error that asks for a setting then says `rate_hz=`, where the command says `--rate`."""
    try:
        yield
    except InputError as error:
        error.args = (error.worded(lambda setting: f"{setting.key}="),)
        raise


def require(*packages: str) -> None:
    """Of the workstation's packages, which a gateway does not have."""
    if missing := [name for name in packages if not importlib.util.find_spec(name)]:
        raise InputError(
            f'this needs {missing[0]}, so it runs on the workstation; in a checkout: pip install ".[train]"'
        )
