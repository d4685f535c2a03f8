"""What to ask of the device, checked against its limits before it is touched."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kingpost.hw.errors import OFFSET, RATE, SENSITIVITY, InputError, Setting
from kingpost.hw.sources.address import LEAST_NI_HZ, Address

RANGE_V = 10.0
MOST_HZ = 50_000  # over all channels
INPUTS, DIFFERENTIAL_INPUTS = 8, 4

_MOST_OVERSAMPLING = 64  # scanning faster than needed leaves each input less time to settle
_SPAN = re.compile(r"(?:/?([^/]+)/)?ai(\d{1,3})(?::(?:ai)?(\d{1,3}))?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Plan:
    device: str
    inputs: tuple[int, ...]
    differential: bool
    rate_hz: float  # of the samples delivered
    scan_hz: float  # asked of the device
    volts_per_g: NDArray[np.float64]
    offset_v: NDArray[np.float64]

    @property
    def physical_channels(self) -> str:
        return ",".join(f"{self.device}/ai{number}" for number in self.inputs)


def plan(address: Address, rate_hz: float) -> Plan:
    device, inputs = _inputs(address)
    count, available = len(inputs), DIFFERENTIAL_INPUTS if address.differential else INPUTS
    if max(inputs) >= available:
        mode = "differential" if address.differential else "single-ended"
        raise InputError(f"{address.name}: the USB-6002's {mode} inputs are ai0 to ai{available - 1}")
    if rate_hz < LEAST_NI_HZ:
        raise InputError(
            f"{address.name}: ", RATE, f" is {LEAST_NI_HZ} at least; a slower model resamples it"
        )
    if rate_hz * count > MOST_HZ:
        raise InputError(
            f"{address.name}: the USB-6002 takes {MOST_HZ} samples a second over all channels, so ",
            RATE,
            f" is {MOST_HZ // count} at most",
        )

    def volts(setting: Setting, millivolts: tuple[float, ...]) -> NDArray[np.float64]:
        if len(millivolts) not in (1, count):
            raise InputError(
                setting, f" gives {len(millivolts)} values for {count} channels; give 1 or {count}"
            )
        return np.broadcast_to(millivolts, count) / 1000

    volts_per_g = volts(SENSITIVITY, address.sensitivity_mv_per_g or ())
    if not volts_per_g.all():
        raise InputError(SENSITIVITY, " cannot be 0")
    scan_hz = rate_hz * min(_MOST_OVERSAMPLING, MOST_HZ // (rate_hz * count))
    offset_v = volts(OFFSET, address.offset_mv)
    return Plan(device, inputs, address.differential, rate_hz, scan_hz, volts_per_g, offset_v)


def _inputs(address: Address) -> tuple[str, tuple[int, ...]]:
    device, inputs = "", list[int]()
    for part in address.place.split(","):
        found = _SPAN.fullmatch(part.strip())
        device = device or (found and found[1]) or ""
        if not found or not device or found[1] not in (None, device):
            raise InputError(
                f"{address.name}: name one device's inputs, as in ni:Dev1/ai0:2 or ni:Dev1/ai0,ai4"
            )
        first, last = int(found[2]), int(found[3] or found[2])
        inputs += range(first, last + 1) if first <= last else range(first, last - 1, -1)
    if len(set(inputs)) < len(inputs):
        raise InputError(f"{address.name}: names an input twice")
    return device, tuple(inputs)
