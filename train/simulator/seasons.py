"""The same truss out of doors: seasons, frost and traffic, sampled one stretch at a time."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from kingpost.edge.arrays import Floats
from kingpost.edge.durations import DAY_S, HOUR_S, YEAR_S
from kingpost.hw.errors import InputError
from kingpost.hw.samples import Block
from kingpost.train.simulator import truss
from kingpost.train.simulator.response import MEMORY, RATE_HZ, acceleration_g, digitise, receptance

FIRST_NEW_YEAR_S = 1_735_689_600.0  # day 0 is 1 January 2025
LAST_DAY = 5 * 366

_STEP_S = 600.0
_MEAN_C, _SEASONAL_C, _DAILY_C, _SPELLS_C, _SPELL_S = 10.0, 10.0, 4.0, 4.0, 3 * DAY_S
_DECK_LAG_S, _FREEZING_LAG_S = 3 * HOUR_S, 12 * HOUR_S
_STIFFNESS_PER_C = -0.002  # so frequencies fall 0.1 % a degree, as the Z24 bridge's first does
_FROZEN_DECK = 0.7  # stiffness that frost adds to the deck's bars
_NIGHT_TRAFFIC, _VEHICLE_S, _LANES = 1 / 6, 1.5, 3


@dataclass(frozen=True)
class Change:
    """From `day` on: a corroded bar, or one mode's frequency lowered by a share."""

    day: float
    corrosion: truss.Corrosion | None = None
    mode: int = 0
    drop: float = 0.0


@dataclass(frozen=True, eq=False)
class Climate:
    """A temperate one. A seed is one history of weather, whichever days are taken from it."""

    time_s: Floats
    air_c: Floats
    deck_c: Floats
    frozen: Floats  # 0 to 1

    @staticmethod
    def of(seed: int) -> "Climate":
        time_s = np.arange(0, (LAST_DAY + 1) * DAY_S, _STEP_S)
        spells = _lagged(np.random.default_rng(seed).standard_normal(len(time_s)), _SPELL_S, 0)
        air_c = _MEAN_C + _SPELLS_C * spells / spells.std()
        air_c -= _SEASONAL_C * np.cos(2 * np.pi * (time_s - 20 * DAY_S) / YEAR_S)
        air_c -= _DAILY_C * np.cos(2 * np.pi * (time_s - 3 * HOUR_S) / DAY_S)
        deck_c = _lagged(air_c, _DECK_LAG_S, air_c[0])
        return Climate(time_s, air_c, deck_c, _lagged(np.clip(-deck_c / 2, 0, 1), _FREEZING_LAG_S, 0))


def outdoors(
    first_day: float,
    days: float,
    every_s: float,
    stretch_s: float,
    seed: int,
    change: Change | None = None,
    bays: tuple[int, ...] = truss.SENSOR_BAYS,
) -> Iterator[Block]:
    """A stretch of samples at each interval, with the air temperature. Indices count from `first_day`."""
    if first_day + days > LAST_DAY:
        raise InputError(f"the simulated weather ends on day {LAST_DAY}")
    climate = Climate.of(seed)
    size, end = round(stretch_s * RATE_HZ), 0
    for index in range(0, round(days * DAY_S * RATE_HZ), max(size, round(every_s * RATE_HZ))):
        time_s = first_day * DAY_S + index / RATE_HZ
        rng = np.random.default_rng([seed, round(time_s * RATE_HZ)])
        air_c, deck_c, frozen = (
            np.interp(time_s, climate.time_s, v) for v in (climate.air_c, climate.deck_c, climate.frozen)
        )
        now = change if change and time_s >= change.day * DAY_S else Change(0)
        modes = truss.modes(
            now.corrosion,
            (1 + _STIFFNESS_PER_C * (deck_c - _MEAN_C)) * (1 + _FROZEN_DECK * frozen * truss.DECK_BARS),
        )
        lowered = 1 - now.drop * (np.arange(len(modes.frequencies_hz)) == now.mode)
        modes = dataclasses.replace(modes, frequencies_hz=modes.frequencies_hz * lowered)
        loaded = [
            truss.node(rng.integers(1, truss.BAYS).item(), rng.integers(2).item()) for _ in range(_LANES)
        ]
        accel_g = digitise(
            acceleration_g(receptance(modes, loaded, bays), _traffic(time_s, size + MEMORY - 1, rng)), rng
        )
        reading_c = np.full(size, round(air_c + rng.normal(0, 0.2), 1), np.float32)
        yield Block(accel_g, RATE_HZ, index, index - end, temperature_c=reading_c)
        end = index + size


def _lagged(values: Floats, lag_s: float, start: float) -> Floats:
    kept = np.exp(-_STEP_S / lag_s)
    return lfilter([1 - kept], [1, -kept], values - start) + start


def _traffic(time_s: float, samples: int, rng: np.random.Generator) -> Floats:
    """A rumble that follows the hour, and passing vehicles of scattered weight. Its colour varies too."""
    busy = _NIGHT_TRAFFIC + (1 - _NIGHT_TRAFFIC) * np.sin(np.pi * (time_s - 3 * HOUR_S) / DAY_S) ** 2
    t = np.arange(samples) / RATE_HZ
    envelopes = np.full((_LANES, samples), 0.3 * busy)
    for _ in range(rng.poisson(busy * t[-1] / 5)):
        passing = np.exp(-(((t - rng.uniform(0, t[-1])) / _VEHICLE_S) ** 2))
        envelopes[rng.integers(_LANES)] += rng.lognormal(0, 0.6) * passing
    return lfilter([1], [1, -rng.uniform(-0.3, 0.6)], rng.standard_normal((_LANES, samples))) * envelopes
