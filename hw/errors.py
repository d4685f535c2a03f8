"""The error that means "the input is at fault, not the program"."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Setting:
    """Something that the user can give. The command, the site file and Python each have a name for it."""

    option: str  # on the command line
    key: str  # in Python, and in the site file's [sensor] table
    example: str = ""  # of its value on the command line

    def like(self, example: str) -> "Setting":
        return Setting(self.option, self.key, example)

    def as_option(self) -> str:
        return f"{self.option} {self.example}".strip()


RATE = Setting("--rate", "rate_hz")
UNIT = Setting("--unit", "unit")
CHANNELS = Setting("--channels", "channels")
SENSITIVITY = Setting("--sensitivity", "sensitivity_mv_per_g")
COUNTS = Setting("--counts-per-g", "counts_per_g")
OFFSET = Setting("--offset", "offset_mv")
KEY = Setting("--key", "key")
NI_KEY = Setting("--ni-key", "ni_key")
LABELS = Setting("--labels", "labels")
FREQUENCIES = Setting("--frequencies", "frequencies")
EXTEND = Setting("--extend", "extend")
KNOWN_CHANGE = Setting("--known-change", "known_change")
TRANSFER = Setting("--from", "transfer_from")
METHOD = Setting("--method", "method")
WINDOW = Setting("--window", "window_s")
POSITIONS = Setting("--positions", "positions_m")
SIZE = Setting("--size", "size")
ORDER = Setting("--order", "order")
EPOCHS = Setting("--epochs", "epochs")

Phrase = tuple[str | Setting, ...]


class InputError(ValueError):
    """Its message is one line that names the cause; the command prints it and exits with 2.

    The settings that it asks for stay values among its `parts`, so each interface can use its own names.
    """

    def __init__(self, *parts: str | Setting) -> None:
        self.parts = parts
        super().__init__(self.worded(Setting.as_option))

    def worded(self, name: Callable[[Setting], str]) -> str:
        return "".join(name(part) if isinstance(part, Setting) else part for part in self.parts)


class NoRecordingError(InputError):
    """The file is something else, such as a note. In a folder of recordings it is passed over."""


def listed(phrases: list[Phrase]) -> Phrase:
    """Joined by "and"."""
    return tuple(part for phrase in phrases for part in (" and ", *phrase))[1:]
