"""The source and the outputs that a site asks for. Each library loads only if it is needed."""

import socket
from pathlib import Path

from kingpost.edge.outputs import Output
from kingpost.edge.service.config import Site, as_tuple
from kingpost.hw.errors import InputError
from kingpost.hw.sources import Source
from kingpost.hw.sources.address import LEAST_NI_HZ, Address
from kingpost.hw.sources.live import live_source


def name_of(site: Site) -> str:
    return site.name or socket.gethostname()


def source_of(site: Site, model_hz: float | None) -> Source:
    sensor, rate_hz = site.sensor, site.sensor.rate_hz
    if not site.source:
        raise InputError("source: is missing")
    if site.source.startswith("ni:") and model_hz:  # the one source that is told its rate
        rate_hz = rate_hz or max(LEAST_NI_HZ, model_hz)
    address = Address(
        site.source,
        sensor.baud,
        rate_hz,
        sensor.unit,
        sensor.key,
        sensor.ni_server,
        sensor.ni_key,
        sensor.terminal == "differential",
        as_tuple(sensor.sensitivity_mv_per_g),
        as_tuple(sensor.offset_mv) or (0.0,),
    )
    return live_source(address, sensor.temperature, shared=True)


def outputs_of(site: Site, folder: Path) -> list[Output]:
    """Not yet started."""
    outputs: list[Output] = []
    if site.gpio:
        from kingpost.edge.outputs.gpio import Lines

        outputs.append(Lines(site.gpio))
    if site.mqtt:
        from kingpost.edge.outputs.mqtt import Publisher

        outputs.append(Publisher(site.mqtt, name_of(site), folder))
    if site.metrics:
        from kingpost.edge.outputs.metrics import Exporter

        outputs.append(Exporter(site.metrics))
    return outputs


def in_keys(config: Path, error: InputError) -> InputError:
    """The error, with the site file's names for the settings that it asks for."""
    return InputError(f"{config}: " + error.worded(lambda setting: f"sensor.{setting.key}"))
