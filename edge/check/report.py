"""The whole check, and how it reads."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from kingpost.edge.check import advice, delivery, signal
from kingpost.hw.errors import InputError
from kingpost.hw.links.port import lasting_name
from kingpost.hw.samples import Block
from kingpost.hw.sources.address import SERIAL_KINDS, Address, make_source
from kingpost.hw.sources.tap import find_tap

_ANY_RATE_HZ = 100.0  # what a decoder is told when the rate is to be measured


@dataclass(frozen=True)
class Report:
    source: str
    device: str | None  # what a serial port's name leads to
    through_gateway: bool
    problems: list[str]  # each with what to do
    delivery: "delivery.Delivery | None" = None
    gravity: list[advice.Gravity] = field(default_factory=list)
    channels: list[signal.Channel] = field(default_factory=list)

    def as_json(self) -> str:
        channels = [asdict(c) | {"fault": c.fault and str(c.fault)} for c in self.channels]
        return json.dumps(asdict(self) | {"channels": channels})


def check(address: Address | None, seconds: float, listening: Callable[[Address], object]) -> Report:
    """Listen to a source, or with no address to the running gateway's. `listening` is told when it begins."""
    stated = True
    if tap := find_tap(address):
        address = tap.address
    elif address is None:
        raise InputError("give --source, unless just one gateway is running on this machine")
    elif address.rate_hz is None and address.kind in ("text", "witmotion"):
        address, stated = replace(address, rate_hz=_ANY_RATE_HZ), False
    source = tap or make_source(address)
    listening(address)
    return report(address, *delivery.listen(source, seconds), stated, tap is not None)


def report(address: Address, blocks: list[Block], trouble: str | None, stated: bool, tapped: bool) -> Report:
    device = str(Path(address.place).resolve()) if address.kind in SERIAL_KINDS else None
    problems = [f"{'The samples stopped' if blocks else 'No samples'}: {trouble}."] if trouble else []
    if device == address.place and (lasting := lasting_name(device)):
        problems.append(f"{device} may get another number when it is replugged. Use {lasting}.")
    if not blocks:
        return Report(address.name, device, tapped, problems)
    blocks = delivery.after_banner(blocks)
    seen, accel_g = delivery.delivery(blocks, stated), delivery.longest_run(blocks)
    problems += delivery.problems(seen, address.kind)
    if seen.rate_hz is None or accel_g.shape[1] < signal.FEWEST_SAMPLES:
        lacking = (
            "Too few samples came without a gap" if seen.rate_hz else "With no --rate, it is not possible"
        )
        return Report(address.name, device, tapped, [*problems, f"{lacking} to judge the signal."], seen)
    channels = signal.channels(accel_g, seen.rate_hz)
    problems += advice.problems(accel_g, channels, address.kind)
    return Report(address.name, device, tapped, problems, seen, advice.gravity(channels), channels)


def lines(found: Report) -> list[str]:
    place = found.source + (f" ({found.device})" if found.device and found.device not in found.source else "")
    rows = [("Source", place + ", through the running gateway" * found.through_gateway)]
    if seen := found.delivery:
        lost = f"{seen.lost} samples in {seen.gaps} gap{'s' * (seen.gaps != 1)}" if seen.gaps else "none"
        lost += " seen" * (not seen.gaps and found.source.startswith(("text:", "witmotion:")))
        rows += [("Rate", _rate(seen)), ("Loss", f"{lost}; {seen.samples} samples arrived")]
    for pull in found.gravity:
        tilt = f", tilted by {pull.tilt_deg:g} degrees" * (len(pull.channels) > 1)
        rows.append(("Gravity", f"{pull.magnitude_g:.3f} g along {pull.along}{tilt}"))
    if found.channels and not found.gravity:
        rows.append(("Gravity", "none shows: the sensors are horizontal, or do not pass it"))
    for channel in found.channels:
        noise = f"noise {1e6 * channel.noise_g_per_root_hz:.4g} ug/rtHz"
        clipping = f"{channel.clipped} samples clipped" if channel.clipped else "no clipping"
        levels = f"mean {channel.mean_g:.3f} g, {1e3 * channel.rms_g:.4g} mg RMS"
        peaks = (
            f"peaks at {', '.join(map(str, channel.peaks_hz))} Hz" if channel.peaks_hz else "no clear peak"
        )
        rows += [(channel.name, f"{levels}, {noise}, {clipping}"), ("", f"{_hum(channel.hum)}; {peaks}")]
    rows += [("Fix", problem) for problem in found.problems] or [("Fix", "nothing")]
    return [f"{name:9}{text}" for name, text in rows]


def _rate(seen: delivery.Delivery) -> str:
    stated = f"{seen.stated_hz:g} Hz stated" if seen.stated_hz else "none stated"
    if seen.measured_hz is None:
        return f"{stated}; not measured here" + " (a replay)" * seen.replayed
    error = f" ({100 * (seen.measured_hz / seen.stated_hz - 1):+.2f} %)" if seen.stated_hz else ""
    return f"{seen.measured_hz:g} Hz measured, {stated}{error}"


def _hum(hum: signal.Hum | None) -> str:
    if hum is None:
        return "no mains hum"
    aliased = f", seen at {hum.seen_at_hz:g} Hz" * (abs(hum.seen_at_hz - hum.mains_hz) > 0.01)
    return f"{hum.mains_hz} Hz mains hum of {1e3 * hum.rms_g:.3g} mg RMS{aliased}"
