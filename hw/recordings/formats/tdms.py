"""NI's TDMS, through npTDMS."""

import contextlib
import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager

from kingpost.hw.recordings.formats.traces import Trace, held, of_array, read_traces
from kingpost.hw.recordings.given import Given
from kingpost.hw.recordings.recording import Recording
from kingpost.hw.recordings.timebase import UNIX_TIMES_S
from kingpost.hw.units import SECONDS_PER_UNIT, recognise

WHOLE_BYTES = 1 << 27  # a larger file streams, which takes longer

log = logging.getLogger(__name__)


def read(path: Path, given: Given) -> Recording:
    log_manager.set_level(logging.CRITICAL)

    def traces(tdms: Any) -> list[Trace]:
        if tdms.file_status.incomplete_final_segment:
            log.warning("%s: is cut short; only its whole samples are used", path)
        channels = [c for group in tdms.groups() for c in group.channels() if c.dtype.kind in "fiuM"]
        counts = Counter(channel.name for channel in channels)
        return [_trace(c, c.name if counts[c.name] == 1 else f"{c.group_name}/{c.name}") for c in channels]

    # Given a path, npTDMS would trust an index file beside it, which may be out of date.
    @contextlib.contextmanager
    def streamed() -> Iterator[list[Trace]]:
        with path.open("rb") as file, TdmsFile.open(file) as tdms:
            yield traces(tdms)

    def load() -> list[Trace]:
        with path.open("rb") as file:
            return traces(TdmsFile.read(file))

    return read_traces(
        path, given, "a TDMS file", held(load) if path.stat().st_size <= WHOLE_BYTES else streamed
    )


def _trace(channel: Any, name: str) -> Trace:
    said = channel.properties
    unit = (
        "s" if channel.dtype.kind == "M" else said.get("unit_string") or said.get("NI_UnitDescription") or ""
    )
    step = said.get("wf_increment", 1)  # LabVIEW's default of 1 says nothing
    if (seconds := SECONDS_PER_UNIT.get(recognise(said.get("wf_xunit_string") or "s") or "")) is None:
        unit = f"{unit} against {said['wf_xunit_string']}".strip()  # such as a spectrum
    started_s = 0.0
    if isinstance(started := said.get("wf_start_time"), np.datetime64):
        started_s = (started - np.datetime64(0, "s")) / np.timedelta64(1, "s") + said.get(
            "wf_start_offset", 0
        )
    return Trace(
        name,
        str(unit),
        len(channel),
        of_array(channel),
        rate_hz=1 / (step * seconds) if seconds and step not in (0, 1) else None,
        started_s=float(started_s) if started_s > UNIX_TIMES_S[0] else None,
    )
