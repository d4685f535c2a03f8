"""What to fix, given what the channels show."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from kingpost.edge.check.signal import Channel
from kingpost.edge.sensors.faults import FaultKind
from kingpost.edge.sensors.quality import counts_up
from kingpost.hw.samples import Samples
from kingpost.hw.units import G_PER_UNIT

_SLACK_G = 0.15  # a cheap sensor's offsets come to this much
_ECHO = 0.999
_REMEDIES = {
    FaultKind.NOT_FINITE: "Check the sensor's wiring, and the sketch's arithmetic.",
    FaultKind.FLAT: "Check its power and its signal wire.",
    FaultKind.CLIPPED: "Choose a wider range, or check the offset.",
    FaultKind.HELD: "Raise the sensor's own output rate, or read it less often.",
    **dict.fromkeys(
        (FaultKind.STUCK, FaultKind.REPEATING), "Check the wiring between the sensor and its bridge."
    ),
    FaultKind.SPIKES: "Look for a loose contact, or for interference from a motor or a radio.",
}


@dataclass(frozen=True)
class Gravity:
    """Of three channels in a row, taken as one sensor's axes."""

    channels: list[str]
    magnitude_g: float
    along: str  # the nearest axis, with its sign
    tilt_deg: float


def gravity(channels: list[Channel]) -> list[Gravity]:
    """Channels that read 0 or 1 g each may as well be separate sensors, so only a lone 1 g is claimed."""
    found = []
    size = 1 if len(channels) % 3 else 3
    groups = [channels[i : i + size] for i in range(0, len(channels), size)]
    for group in groups:
        upright = [channel for channel in group if abs(abs(channel.mean_g) - 1) < _SLACK_G]
        for axes in [[channel] for channel in upright] if len(upright) > 1 else [group]:
            magnitude_g = math.hypot(*(channel.mean_g for channel in axes))
            main = max(axes, key=lambda channel: abs(channel.mean_g))
            if magnitude_g > _SLACK_G:
                tilt_deg = math.degrees(math.acos(min(1, abs(main.mean_g) / magnitude_g)))
                along = "-+"[main.mean_g > 0] + main.name
                found.append(
                    Gravity([c.name for c in axes], round(magnitude_g, 3), along, round(tilt_deg, 1))
                )
    return found


def problems(accel_g: Samples, channels: list[Channel], kind: str) -> list[str]:
    found = []
    counting = counts_up(accel_g)
    for channel, counts in zip(channels, counting, strict=True):
        name, fault = channel.name, channel.fault
        if counts:
            found.append(f"{name} only counts up, as a time stamp does. Leave it out with train --channels.")
        elif channel.rms_g < channel.step_g / 2:
            found.append(f"{name} moves by less than one step of its converter. It needs a finer sensor.")
        elif fault:
            found.append(f"{name}: {fault}. {_REMEDIES[fault.kind]}")
    if humming := [channel for channel in channels if channel.hum]:
        found.append(
            f"Mains hum in {', '.join(channel.name for channel in humming)}. Use shielded cable, "
            "earthed at one end and away from power lines"
            + ", or --terminal differential" * (kind == "ni")
            + "."
        )
    sensors = [channel for channel, counts in zip(channels, counting, strict=True) if not counts]
    sound = [c for c, channel in enumerate(channels) if not channel.fault and not counting[c]]
    return found + _scale(sensors, kind) + _echoes(accel_g, sound)


def _scale(channels: list[Channel], kind: str) -> list[str]:
    found = []
    for seen in gravity(channels):
        if seen.magnitude_g > 1 + _SLACK_G or (len(seen.channels) == 3 and seen.magnitude_g < 1 - _SLACK_G):
            remedy = {
                "ni": "Check --sensitivity and --offset.",
                "text": "Check --unit, and the sketch's scaling.",
            }
            units = [
                unit for unit in ("m/s2", "mg") if abs(seen.magnitude_g * G_PER_UNIT[unit] - 1) < _SLACK_G
            ]
            advice = f"The samples seem to be in {units[0]}." if units else ""
            advice += " " * bool(units) + remedy.get(kind, "Check the sensor's range, scale and offset.")
            found.append(f"Gravity reads {seen.magnitude_g:.3g} g on {', '.join(seen.channels)}. {advice}")
    return found


def _echoes(accel_g: Samples, sound: list[int]) -> list[str]:
    """Differences weigh the top of the band, where each true sensor has noise of its own."""
    if len(sound) < 2:
        return []
    alike = np.asarray(np.corrcoef(np.diff(accel_g[sound].astype(np.float64))))
    return [
        f"ch{sound[a]} and ch{sound[b]} carry the same signal. An open input echoes its neighbour."
        for a, b in itertools.combinations(range(len(sound)), 2)
        if alike[a, b] > _ECHO
    ]
