"""Our recording format: an Apache Avro container, only ever appended to. See docs/recordings.md."""

import binascii
import contextlib
import io
import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fastavro
import numpy as np
from fastavro.write import Writer

from kingpost.hw.errors import InputError
from kingpost.hw.recordings.recording import Given, Recording
from kingpost.hw.samples import Block, numbered_channels

VERSION = 1

_KEY = "kingpost"
_RECORD_S = 1.0
_SCHEMA = {
    "type": "record",
    "name": "kingpost.Samples",
    "fields": [
        {"name": "index", "type": "long", "doc": "Number of the first sample; a jump is a gap"},
        {"name": "temperature_c", "type": ["null", "float"]},
        {"name": "accel_g", "type": "bytes", "doc": "Little-endian float32, samples x channels"},
        {"name": "crc32", "type": "long", "doc": "Of accel_g, starting from the low 32 bits of index"},
    ],
}
_PARSED_SCHEMA = fastavro.parse_schema(_SCHEMA)
# fastavro has no error class of its own for bytes that it cannot parse.
_UNREADABLE = (ValueError, EOFError, IndexError, KeyError, TypeError, MemoryError, OverflowError)

log = logging.getLogger(__name__)


class FileWriter:
    def __init__(self, path: Path, first: Block, started_s: float | None) -> None:
        header = {
            "version": VERSION,
            "rate_hz": first.rate_hz,
            "channels": numbered_channels(first.accel_g.shape[1]),
            "started_s": started_s,
        }
        self._file = path.open("xb")
        self._avro = Writer(self._file, _SCHEMA, metadata={_KEY: json.dumps(header)})
        self._held: list[Block] = []

    def write(self, block: Block) -> None:
        if self._held and (block.lost or block.index - self._held[0].index >= _RECORD_S * block.rate_hz):
            self._write_held()
        self._held.append(block)

    def sync(self) -> None:
        self._write_held()
        self._avro.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._file:
            self.sync()

    def _write_held(self) -> None:
        held, self._held = self._held, []
        if held:
            index, data = held[0].index, b"".join(block.accel_g.astype("<f4").tobytes() for block in held)
            celsius = held[-1].mean_temperature_c
            self._avro.write(
                {"index": index, "temperature_c": celsius, "accel_g": data, "crc32": _crc(index, data)}
            )


def read(path: Path, given: Given) -> Recording:
    try:
        with path.open("rb") as file:
            header = json.loads(fastavro.reader(file).metadata[_KEY])
        if (version := header["version"]) == VERSION:
            stated_hz, channels, started_s = (
                float(header["rate_hz"]),
                tuple(header["channels"]),
                header["started_s"],
            )
    except (*_UNREADABLE, fastavro.schema.SchemaParseException) as error:
        raise InputError(f"{path}: is cut short in its header, or is not a kingpost recording") from error
    if version != VERSION:
        raise InputError(
            f"{path}: has format version {version}, and this release reads {VERSION}; upgrade kingpost"
        )
    rate_hz, _ = given.settle(path, stated_hz, ["g"])

    def blocks() -> Iterator[Block]:
        origin, end = None, 0
        for record in _intact_records(path):
            origin = record["index"] if origin is None else origin
            accel_g = np.frombuffer(record["accel_g"], "<f4").reshape(-1, len(channels))
            celsius = record["temperature_c"]
            readings = None if celsius is None else np.full(len(accel_g), celsius, np.float32)
            index = record["index"] - origin
            yield Block(accel_g, rate_hz, index, index - end, temperature_c=readings)
            end = index + len(accel_g)
        if origin is None:
            raise InputError(f"{path}: is cut short before its first sample")

    return Recording(path, rate_hz, channels, blocks, started_s)


def _intact_records(path: Path) -> Iterator[dict[str, Any]]:
    """Every record that passes its check. Damage costs only the records that it touches."""
    intact = damaged = 0
    with path.open("rb") as file:
        fastavro.reader(file)
        header_size = file.tell()
        file.seek(0)
        header = file.read(header_size)
        for group in _groups(file, sync_marker=header[-16:]):
            whole = False
            with contextlib.suppress(*_UNREADABLE):
                for record in _parse(group):
                    if record["crc32"] == _crc(record["index"], record["accel_g"]) and record["accel_g"]:
                        intact += 1
                        yield record
                    else:
                        damaged += 1
                whole = True
            damaged += not whole
    if damaged and intact:
        log.warning("%s: is cut short or damaged; only its intact samples are used", path)


def _groups(file: io.BufferedReader, sync_marker: bytes) -> Iterator[bytes]:
    """Avro ends each group of records with the file's marker, so that a reader can find the next one."""
    rest = b""
    while data := file.read(1 << 20):
        *groups, rest = (rest + data).split(sync_marker)
        yield from groups
        rest = rest[-(1 << 24) :]  # no group of ours is this long
    if rest:
        yield rest


def _parse(group: bytes) -> Iterator[Any]:
    stream = io.BytesIO(group)
    count: Any = fastavro.schemaless_reader(stream, "long", None)
    fastavro.schemaless_reader(stream, "long", None)  # the group's size in bytes
    for _ in range(count):
        yield fastavro.schemaless_reader(stream, _PARSED_SCHEMA, None)
    if not count or stream.read(1):
        raise ValueError("the group's count does not match its bytes")


def _crc(index: int, data: bytes) -> int:
    return binascii.crc32(data, index & 0xFFFFFFFF)
