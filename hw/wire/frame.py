"""The serial frame. docs/wire-format.md is its specification."""

import binascii
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kingpost.hw.samples import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, Block, Samples, rounded_rate

SYNC = b"\xa5\x4b"
VERSION = 1
MAX_PAYLOAD = 4096
COUNTER_MODULUS = 2**32

# sync, version, flags, encoding, channels, samples, boot id, counter, rate, scale, temperature
_FIELDS = struct.Struct("<2sBBBBHIIfff")
_LIKENESS = struct.Struct("<6sHII12s")  # the same, with only samples, boot id and counter as numbers
_HEADER = _FIELDS.size + 2
_CRC = 4
OVERHEAD = _HEADER + _CRC
_REPLAYED, _TIMED, _DOUBTED = 1, 2, 4
_FRAME_S = 0.25


class Encoding(IntEnum):
    """How one value is sent. Each member's value is its size in bytes."""

    INT16 = 2
    INT24 = 3
    FLOAT32 = 4


@dataclass(frozen=True, eq=False)
class Frame:
    values: NDArray[Any]  # samples x channels, in steps of `scale_g`
    rate_hz: float
    counter: int  # the number of the first sample, modulo 2**32
    boot_id: int
    encoding: Encoding = Encoding.FLOAT32
    scale_g: float = 1.0
    temperature_c: float | None = None
    replayed: bool = False
    timed: bool = False  # the sender has measured its rate
    doubted: bool = False  # and found it wrong or unsteady

    @property
    def accel_g(self) -> Samples:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.values.astype(np.float32) * np.float32(self.scale_g)


def framed(block: Block, boot_id: int, most: int | None = None) -> Iterator[Frame]:
    """A block as float32 frames of up to `most` samples."""
    size = most or _samples_per_frame(block.accel_g.shape[1], block.rate_hz)
    for start in range(0, len(block.accel_g), size):
        part = block.part(start, start + size)
        celsius = part.mean_temperature_c
        yield Frame(
            part.accel_g, part.rate_hz, part.index, boot_id, temperature_c=celsius, replayed=part.replayed
        )


def _samples_per_frame(channels: int, rate_hz: float) -> int:
    return min(MAX_PAYLOAD // (Encoding.FLOAT32 * channels), round(_FRAME_S * rate_hz))


def encode(frame: Frame) -> bytes:
    samples, channels = frame.values.shape
    if not _plausible(frame.encoding, channels, samples, frame.rate_hz, frame.scale_g):
        raise ValueError(f"{samples} samples x {channels} channels at {frame.rate_hz} Hz do not fit a frame")
    if frame.encoding is Encoding.FLOAT32:
        payload = frame.values.astype("<f4").tobytes()
    else:
        limit = 1 << (8 * frame.encoding - 1)
        if not -limit <= frame.values.min() <= frame.values.max() < limit:
            raise ValueError(f"a value does not fit {frame.encoding.name}")
        words = np.ascontiguousarray(frame.values, "<i4").view(np.uint8).reshape(-1, 4)
        payload = words[:, : frame.encoding].tobytes()
    fields = _FIELDS.pack(
        SYNC,
        VERSION,
        _REPLAYED * frame.replayed | _TIMED * frame.timed | _DOUBTED * frame.doubted,
        frame.encoding,
        channels,
        samples,
        frame.boot_id,
        frame.counter % COUNTER_MODULUS,
        frame.rate_hz,
        frame.scale_g,
        math.nan if frame.temperature_c is None else frame.temperature_c,
    )
    body = fields + _header_check(fields) + payload
    return body + _frame_check(body)


class FrameDecoder:
    """Finds whole, intact frames in a byte stream. It never holds more than one frame's bytes."""

    def __init__(self) -> None:
        self._pending = b""
        self.foreign_version: int | None = None  # seen in an intact header that this release cannot read

    @property
    def complaint(self) -> str:
        if self.foreign_version is not None:
            return f"sends frames of version {self.foreign_version}, and this release reads version {VERSION}"
        return "sends bytes but no valid frame"

    def feed(self, data: bytes) -> list[Frame]:
        """Frames that follow on, and are alike in all else, are given as one."""
        runs: list[list[bytes]] = []
        expected = None
        for raw in self._intact(self._pending + data):
            form, samples, boot_id, counter, settings = _LIKENESS.unpack_from(raw)
            if (form, samples, boot_id, counter, settings) != expected:
                runs.append([])
            runs[-1].append(raw)
            expected = form, samples, boot_id, (counter + samples) % COUNTER_MODULUS, settings
        return list(map(_decode, runs))

    def _intact(self, stream: bytes) -> Iterator[bytes]:
        position = 0
        while (start := stream.find(SYNC, position)) >= 0:
            size = self._announced_size(stream[start : start + _HEADER])
            if start + size > len(stream):
                self._pending = stream[start:]
                return
            raw = stream[start : start + size]
            if size and _frame_check(raw[:-_CRC]) == raw[-_CRC:]:
                yield raw
                position = start + size
            else:
                position = start + 1
        self._pending = stream[max(position, len(stream) - 1) :]

    def _announced_size(self, header: bytes) -> int:
        """The bytes to wait for, or 0 for a false start. The header's own check vouches for the length."""
        if len(header) < _HEADER:
            return _HEADER
        if _header_check(header[:-2]) != header[-2:]:
            return 0
        _, version, _, encoding, channels, samples, _, _, rate_hz, scale_g, _ = _FIELDS.unpack_from(header)
        if version != VERSION:
            self.foreign_version = version
            return 0
        if not _plausible(encoding, channels, samples, rate_hz, scale_g):
            return 0
        return OVERHEAD + encoding * channels * samples


def _header_check(fields: bytes) -> bytes:
    return binascii.crc_hqx(fields, 0).to_bytes(2, "little")


def _frame_check(body: bytes) -> bytes:
    return binascii.crc32(body).to_bytes(_CRC, "little")


def _plausible(encoding: int, channels: int, samples: int, rate_hz: float, scale_g: float) -> bool:
    return (
        Encoding.INT16 <= encoding <= Encoding.FLOAT32
        and channels <= MAX_CHANNELS
        and 0 < encoding * channels * samples <= MAX_PAYLOAD
        and MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ
        and 0 < scale_g < math.inf
    )


def _decode(run: list[bytes]) -> Frame:
    _, _, flags, size, channels, _, boot_id, counter, rate_hz, scale_g, celsius = _FIELDS.unpack_from(run[0])
    payload = b"".join([raw[_HEADER:-_CRC] for raw in run])
    if size == Encoding.INT24:
        # Read each value as the top three bytes of a word; the shift drops the fourth and keeps the sign.
        values = np.ndarray(len(payload) // size, "<i4", b"\0" + payload, 0, (3,)) >> 8
    else:
        values = np.frombuffer(payload, "<i2" if size == Encoding.INT16 else "<f4")
    return Frame(
        values.reshape(-1, channels),
        rounded_rate(rate_hz),
        counter,
        boot_id,
        Encoding(size),
        scale_g,
        celsius if math.isfinite(celsius) else None,
        bool(flags & _REPLAYED),
        bool(flags & _TIMED),
        bool(flags & _DOUBTED),
    )
