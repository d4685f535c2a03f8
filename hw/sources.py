"""What a live source is, and how its name selects one."""

from typing import Protocol

from kingpost.hw.errors import InputError
from kingpost.hw.samples import Block


class Source(Protocol):
    @property
    def trouble(self) -> str:
        """The likely cause, should `read` keep returning nothing."""

    def open(self) -> None:
        """Raises InputError if the device is not there. After this, the source reconnects by itself."""

    def read(self) -> list[Block]:
        """Whatever has arrived, within a fraction of a second."""

    def close(self) -> None: ...


def make_source(name: str, baud: int) -> Source:
    """The source that a name such as `serial:/dev/ttyUSB0` stands for, not yet opened."""
    kind, _, address = name.partition(":")
    if kind == "serial" and address:
        from kingpost.hw.serial_source import SerialSource

        return SerialSource(address, baud)
    raise InputError(f"source '{name}' is not of the form serial:PORT, such as serial:/dev/ttyUSB0")
