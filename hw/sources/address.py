"""How a name such as `serial:/dev/ttyUSB0` selects a source. Each driver loads only when it is chosen."""

import functools
from dataclasses import dataclass
from pathlib import Path

from kingpost.hw.errors import RATE, SENSITIVITY, UNIT, InputError, listed
from kingpost.hw.links.port import PortLink
from kingpost.hw.samples import check_limits
from kingpost.hw.sources import Source
from kingpost.hw.sources.stream import StreamSource
from kingpost.hw.units import G_PER_UNIT
from kingpost.hw.wire.frame import FrameDecoder
from kingpost.hw.wire.text import TextDecoder
from kingpost.hw.wire.witmotion import WitMotionDecoder

FORMS = "serial:PORT, text:PORT, witmotion:PORT, tcp:HOST:PORT or ni:Dev1/ai0:2"
SERIAL_KINDS = ("serial", "text", "witmotion")
LEAST_NI_HZ = 50  # any slower, and filling its filter would keep a replugged device silent for too long


@dataclass(frozen=True)
class Address:
    """A source's name, and what it cannot say of itself."""

    name: str
    baud: int = 115200
    rate_hz: float | None = None
    unit: str | None = None
    key: Path | None = None
    ni_server: str | None = None
    ni_key: Path | None = None
    differential: bool = False
    sensitivity_mv_per_g: tuple[float, ...] | None = None
    offset_mv: tuple[float, ...] = (0.0,)

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]

    @property
    def place(self) -> str:
        return self.name.partition(":")[2]


def make_source(address: Address) -> Source:
    """Not yet opened. Its blocks carry the stated rate; `Timed` measures the true one."""
    kind, place = address.kind, address.place
    if kind not in (*SERIAL_KINDS, "tcp", "ni") or not place:
        raise InputError(f"source '{address.name}' is not of the form {FORMS}")
    if kind == "serial":
        return StreamSource(PortLink(place, address.baud), FrameDecoder)
    if kind == "tcp":
        from kingpost.hw.links.tcp import TcpLink

        return StreamSource(TcpLink(place, address.key), FrameDecoder)
    rate_hz = _stated_rate(address)
    if kind == "ni":
        return _ni_source(address, rate_hz)
    link = PortLink(place, address.baud)
    if kind == "witmotion":
        return StreamSource(link, functools.partial(WitMotionDecoder, rate_hz), counted=False)
    scale_g = G_PER_UNIT[address.unit or ""]
    return StreamSource(link, functools.partial(TextDecoder, rate_hz, scale_g), counted=False)


def _stated_rate(address: Address) -> float:
    needs = {
        RATE.like("HZ"): address.rate_hz is None,
        UNIT.like("g|mg|m/s2"): address.kind == "text" and address.unit is None,
        SENSITIVITY.like("MV_PER_G"): address.kind == "ni" and address.sensitivity_mv_per_g is None,
    }
    missing = listed([(setting,) for setting, lacking in needs.items() if lacking])
    if missing or address.rate_hz is None:
        raise InputError(f"{address.name}: give ", *missing, ", which this source does not state")
    check_limits(address.name, address.rate_hz, 1)
    return address.rate_hz


def _ni_source(address: Address, rate_hz: float) -> Source:
    try:
        from kingpost.hw.ni.source import NiSource
    except ModuleNotFoundError as error:
        raise InputError(
            f'{address.name}: needs the ni extra ({error}); in a checkout, pip install ".[ni]"'
        ) from error
    return NiSource(address, rate_hz)
