"""The kinds of sensor fault, and the words for each."""

from dataclasses import dataclass
from enum import StrEnum


class FaultKind(StrEnum):
    """What is wrong with a sensor. docs/alarm.md says how each is recognised."""

    NOT_FINITE = "not_finite"
    FLAT = "flat"
    QUIET = "quiet"
    NOISE_ONLY = "noise_only"
    REPEATING = "repeating"
    STUCK = "stuck"
    HELD = "held"
    CLIPPED = "clipped"
    SPIKES = "spikes"
    GRAVITY = "gravity"
    COPIED = "copied"
    LOOSE = "loose"
    REVERSED = "reversed"
    GAIN = "gain"
    SWAPPED = "swapped"
    TURNED = "turned"
    FILTERED = "filtered"
    THERMOMETER = "thermometer"


# Each kind's short name, and what explains it. The braces take `Fault.values`.
_WORDS = {
    FaultKind.NOT_FINITE: ("not finite", " (NaN or missing values)"),
    FaultKind.FLAT: ("dead", " (flat)"),
    FaultKind.QUIET: ("dead", " (far quieter than ever in the baseline)"),
    FaultKind.NOISE_ONLY: ("dead or loose", " (only noise, no resonances)"),
    FaultKind.REPEATING: ("stuck", " (it repeats the same samples)"),
    FaultKind.STUCK: ("stuck", " (flat for a stretch)"),
    FaultKind.HELD: ("stuck", " (each value is held: the sensor updates more slowly than it is read)"),
    FaultKind.CLIPPED: ("clipped", ""),
    FaultKind.SPIKES: ("spikes", ""),
    FaultKind.GRAVITY: ("turned, or its gain changed", " (gravity reads {:.2f} g, not {:.2f})"),
    FaultKind.COPIED: ("the same signal", " (one is a copy)"),
    FaultKind.LOOSE: ("dead or loose", " (it no longer moves with the others)"),
    FaultKind.REVERSED: ("turned round", " (its sign is reversed)"),
    FaultKind.GAIN: ("changed gain", " (x{:.2g})"),
    FaultKind.SWAPPED: ("swapped", ""),
    FaultKind.TURNED: ("turned", " by about {:g} degrees"),
    FaultKind.FILTERED: (
        "this source filters away the top of the model's band",
        "; train on a baseline from this source",
    ),
    FaultKind.THERMOMETER: ("stuck", " at {:.1f} C"),
}


@dataclass(frozen=True)
class Fault:
    """One fault in one window. `str` gives its words."""

    kind: FaultKind
    values: tuple[float, ...] = ()  # what was measured: gravity in g, a gain, degrees, or a temperature
    channels: tuple[str, ...] = ()  # none, if the fault is the whole source's
    set_aside: bool = True  # False: the channels are still in use

    @property
    def name(self) -> str:
        return _WORDS[self.kind][0]

    @property
    def description(self) -> str:
        """Without the channels."""
        return self.name + _WORDS[self.kind][1].format(*self.values)

    def __str__(self) -> str:
        if not self.channels:
            return self.description
        action = "set aside" if self.set_aside else "still in use"
        # Sign and gain show only relative to another channel, so of a lone pair either may be the one.
        either = len(self.channels) > 1 and self.kind in (FaultKind.REVERSED, FaultKind.GAIN)
        return f"{' and '.join(self.channels)} {action}: {'one of them ' * either}{self.description}"


def stuck_thermometer(reading_c: float) -> Fault:
    return Fault(FaultKind.THERMOMETER, (reading_c,), ("thermometer",))
