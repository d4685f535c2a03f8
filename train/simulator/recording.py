"""A recording of the simulated truss, in the laboratory or out of doors."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from kingpost.edge.durations import DAY_S, HOUR_S
from kingpost.hw.errors import InputError
from kingpost.hw.recordings import writer_for
from kingpost.train.simulator import faults, laboratory, seasons, truss

_STRETCH_S = 30  # of each hour, out of doors


def simulate(
    path: Path,
    *,
    seconds: float = 0,
    days: float = 0,
    first_day: float = 0,
    bays: Sequence[int] = (),
    corrosion: truss.Corrosion | None = None,
    fault: str | None = None,
    after_s: float = 0,
    seed: int = 0,
) -> None:
    """Write `seconds` of shaker tests, or `days` of weather and traffic, to a new .avro or .csv file.

    Each of `bays` has a triaxial sensor. `corrosion` and `fault`, such as "spikes:2", begin at `after_s`.
    """
    create, placed = writer_for(path), tuple(dict.fromkeys(bays or truss.SENSOR_BAYS))
    if days:
        change = seasons.Change(first_day + after_s / DAY_S, corrosion)
        blocks = seasons.outdoors(first_day, days, HOUR_S, _STRETCH_S, seed, change, placed)
    else:
        blocks = laboratory.shaker_tests(seconds, seed, corrosion, after_s, placed)
    if fault:
        blocks = faults.from_then_on(blocks, fault, after_s)
    if (first := next(blocks, None)) is None:
        raise InputError("that is too short to hold one sample")
    started_s = seasons.FIRST_NEW_YEAR_S + first_day * DAY_S if days else None
    with contextlib.closing(create(path, first, started_s)) as writer:
        writer.write(first)
        for block in blocks:
            writer.write(block)
