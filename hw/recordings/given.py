"""What the user says of a file that does not say it itself. Nothing is guessed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kingpost.hw.errors import COUNTS, RATE, SENSITIVITY, UNIT, InputError, Phrase, Setting, listed
from kingpost.hw.units import G_PER_UNIT, MV_PER_UNIT

_ROUNDED_RATE = 0.01  # --rate may be a nominal figure; the file's own rate is the one used


@dataclass(frozen=True)
class Given:
    rate_hz: float | None = None
    unit: str | None = None
    channels: tuple[str, ...] | None = None  # names, or patterns such as deck*
    sensitivity_mv_per_g: tuple[float, ...] | None = None  # for all voltages, or for each
    counts_per_g: tuple[float, ...] | None = None  # likewise, for channels with no unit

    def settle(
        self, path: Path, rate_hz: float | None, units: Sequence[str | None]
    ) -> tuple[float, list[float]]:
        """The rate, and each channel's factor to g, from what the file states and what was given."""
        unit = self.unit and self.unit.lower()
        missing: dict[str, Phrase] = {}
        if rate_hz is None and self.rate_hz is None:
            missing["sample rate"] = (RATE.like("HZ"),)
        if None in units and not (unit or self.counts_per_g):
            missing["unit"] = (
                (UNIT.like("V|mV"),)
                if self.sensitivity_mv_per_g
                else (UNIT.like("g|mg|m/s2"), " (or ", COUNTS.like("N"), " for raw counts)")
            )
        if missing:
            raise InputError(
                f"{path}: does not state its {' or '.join(missing)}; give ", *listed([*missing.values()])
            )
        if rate_hz and self.rate_hz and not math.isclose(rate_hz, self.rate_hz, rel_tol=_ROUNDED_RATE):
            raise InputError(f"{path}: is sampled at {rate_hz:g} Hz, but ", RATE, f" says {self.rate_hz:g}")
        if unit and self.counts_per_g:
            raise InputError("give ", UNIT, " or ", COUNTS, ", not both")
        if unit and (others := set(units) - {None, unit}):
            raise InputError(f"{path}: is in {others.pop()}, but ", UNIT, f" says {self.unit}")
        return rate_hz or self.rate_hz or 0, self._factors(path, [stated or unit for stated in units])

    def _factors(self, path: Path, units: list[str | None]) -> list[float]:
        def each(values: tuple[float, ...] | None, count: int, setting: Setting) -> list[float]:
            if count and (not values or len(values) not in (1, count) or 0 in values):
                raise InputError(
                    f"{path}: give ", setting, f": one number, or one for each of {count} channels, and not 0"
                )
            return list(values * count if values and len(values) == 1 else values or ())

        volts = each(
            self.sensitivity_mv_per_g,
            sum(unit in MV_PER_UNIT for unit in units),
            SENSITIVITY.like("MV_PER_G"),
        )
        counts = each(self.counts_per_g, units.count(None), COUNTS.like("N"))
        return [
            1 / counts.pop(0) if unit is None else G_PER_UNIT.get(unit) or MV_PER_UNIT[unit] / volts.pop(0)
            for unit in units
        ]
