"""Temperatures that were logged apart from the vibration, matched to it by date."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kingpost.hw.errors import InputError
from kingpost.hw.recordings.recording import Recording
from kingpost.hw.recordings.text.table import read_temperatures
from kingpost.hw.samples import Block
from kingpost.hw.sources.thermometer import STALE_S


class TemperatureLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._dates_s, self._celsius = read_temperatures(path)

    def attach(self, recording: Recording) -> Recording:
        if (started_s := recording.started_s) is None:
            raise InputError(f"{recording.path}: is not dated, so it cannot be matched with {self._path}")

        def blocks() -> Iterator[Block]:
            for block in recording.blocks():
                dates_s = started_s + np.arange(block.index, block.end) / block.rate_hz
                after = np.clip(np.searchsorted(self._dates_s, dates_s), 1, len(self._dates_s) - 1)
                apart_s = np.minimum(
                    abs(self._dates_s[after] - dates_s), abs(self._dates_s[after - 1] - dates_s)
                )
                celsius = np.where(
                    apart_s < STALE_S, np.interp(dates_s, self._dates_s, self._celsius), np.nan
                )
                yield dataclasses.replace(block, temperature_c=celsius.astype(np.float32))

        return dataclasses.replace(recording, blocks=blocks, temperature_log=self._path)
