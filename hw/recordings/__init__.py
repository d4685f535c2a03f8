"""Recordings on disk. The extension picks the format, and each format loads only when used."""

import importlib
from collections.abc import Callable
from pathlib import Path

from kingpost.hw.errors import InputError
from kingpost.hw.recordings.recording import Given, Recording, Writer, in_memory
from kingpost.hw.samples import Block, check_limits

__all__ = ["Given", "Recording", "Writer", "in_memory", "open_recording", "open_recordings", "writer_for"]

_READERS = {".avro": "avro", ".csv": "csv", ".tsv": "csv", ".txt": "csv", ".npy": "npy"}
_WRITERS = {".avro": "avro", ".csv": "csv_writer"}


def open_recording(path: Path, given: Given = Given()) -> Recording:  # noqa: B008 (frozen)
    """Read the file's head. Samples are read later, in bounded memory, by `Recording.blocks`."""
    if not path.is_file():
        raise InputError(f"{path}: {'is a folder, not a recording' if path.is_dir() else 'no such file'}")
    if not path.stat().st_size:
        raise InputError(f"{path}: the file is empty")
    recording: Recording = importlib.import_module(_module(path, _READERS, "read")).read(path, given)
    check_limits(path, recording.rate_hz, len(recording.channels))
    return recording


def open_recordings(paths: list[Path], given: Given, temperature_log: Path | None) -> list[Recording]:
    recordings = [open_recording(path, given) for path in paths]
    if temperature_log is None:
        return recordings
    from kingpost.hw.recordings.temperature_log import TemperatureLog

    return list(map(TemperatureLog(temperature_log).attach, recordings))


def writer_for(path: Path) -> Callable[[Path, Block, float | None], Writer]:
    """Check that the file can be made; the result makes it, given a first block and its Unix time."""
    module = _module(path, _WRITERS, "written")
    if path.exists():
        raise InputError(f"{path}: already exists, and a recording is never overwritten")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    return importlib.import_module(module).FileWriter


def _module(path: Path, formats: dict[str, str], verb: str) -> str:
    if (name := formats.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: only {', '.join(formats)} recordings can be {verb}")
    return f"{__name__}.{name}"
