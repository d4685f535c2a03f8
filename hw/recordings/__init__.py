"""Recordings on disk. The extension picks the format, and each format loads only when used."""

import dataclasses
import glob
import importlib
import logging
import re
from collections.abc import Callable
from pathlib import Path

from kingpost.hw.errors import InputError, NoRecordingError
from kingpost.hw.recordings.given import Given
from kingpost.hw.recordings.recording import Recording, Writer, joined
from kingpost.hw.samples import Block, check_limits

__all__ = [
    "Given",
    "Recording",
    "Writer",
    "files_named",
    "joined",
    "open_recording",
    "open_recordings",
    "with_temperatures",
    "writer_for",
]

_READERS = {
    ".avro": "avro",
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".asc"), "text.table"),
    ".npy": "formats.npy",
    ".tdms": "formats.tdms",
    ".lvm": "formats.lvm",
    ".mat": "formats.matlab",
    **dict.fromkeys((".uff", ".unv", ".uff58"), "formats.uff"),
    **dict.fromkeys((".mseed", ".miniseed", ".mseed3", ".ms", ".msd"), "formats.mseed"),
    **dict.fromkeys((".aaa", ".zip"), "formats.aaa"),
}
_NOTES = re.compile(r"readme|licen[cs]e|notes|metadata", re.IGNORECASE)
_WRITERS = {".avro": "avro", ".csv": "text.writer"}

log = logging.getLogger(__name__)


def open_recording(path: Path, given: Given = Given()) -> Recording:  # noqa: B008 (frozen)
    """Read the file's head. Samples are read later, in bounded memory, by `Recording.blocks`."""
    if not path.is_file():
        raise InputError(f"{path}: {'is a folder, not a recording' if path.is_dir() else 'no such file'}")
    if not path.stat().st_size:
        raise NoRecordingError(f"{path}: the file is empty")
    try:
        reader = importlib.import_module(_module(path, _READERS, "read"))
    except ModuleNotFoundError as error:
        raise InputError(
            f'{path}: is read on the workstation; in a checkout: pip install ".[train]"'
        ) from error
    recording: Recording = reader.read(path, given)
    check_limits(path, recording.rate_hz, len(recording.channels))
    return dataclasses.replace(recording, given=given)


def files_named(path: Path) -> list[Path]:
    """A file itself, or the recordings in a folder or a pattern, with day2 before day10."""
    if path.is_dir():
        found = [
            p for p in path.rglob("*") if not any(part.startswith(".") for part in p.relative_to(path).parts)
        ]
    elif not path.exists() and glob.escape(str(path)) != str(path):
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207 (it may be absolute)
    else:
        return [path]
    if not (
        found := [
            p for p in found if p.suffix.lower() in _READERS and p.is_file() and not _NOTES.fullmatch(p.stem)
        ]
    ):
        raise InputError(
            f"{path}: {'holds' if path.is_dir() else 'matches'} no recording ({', '.join(_READERS)})"
        )
    return sorted(
        found, key=lambda p: [(len(part) * part.isdecimal(), part) for part in re.split(r"(\d+)", str(p))]
    )


def open_recordings(paths: list[Path], given: Given, temperature_log: Path | None) -> list[Recording]:
    """In the order given. Within a folder or a pattern, dated recordings are in the order of their dates."""
    recordings = []
    for path in paths:
        files = files_named(path)
        recordings += (
            [open_recording(path, given)]
            if files == [path]
            else _open_all(path, files, given, temperature_log)
        )
    return with_temperatures(recordings, temperature_log)


def with_temperatures(recordings: list[Recording], temperature_log: Path | None) -> list[Recording]:
    if temperature_log is None:
        return recordings
    from kingpost.hw.recordings.temperature_log import TemperatureLog

    return list(map(TemperatureLog(temperature_log).attach, recordings))


def _open_all(named: Path, files: list[Path], given: Given, temperature_log: Path | None) -> list[Recording]:
    found = []
    for file in files:
        try:
            if not (temperature_log and file.resolve() == temperature_log.resolve()):
                found.append(open_recording(file, given))
        except NoRecordingError as error:
            log.warning("%s, so it is passed over", error)
    if not found:
        raise InputError(f"{named}: holds no recording")
    return _by_date(named, found)


def _by_date(named: Path, found: list[Recording]) -> list[Recording]:
    """One file's 30/11/2026 settles how to read another's 05/12/2026."""
    readings = [set(r.starts_s) for r in found if set(r.starts_s) & {"dmy", "mdy"}]
    orders = sorted(set.intersection(*readings)) if readings else [""]
    datings = [[r.started_s or r.starts_s.get(order) for r in found] for order in orders]
    sequences = {tuple(sorted(range(len(found)), key=lambda i, s=s: s[i] or 0)) for s in datings if all(s)}  # type: ignore[misc]
    if len(sequences) != 1:
        if any(r.started_s or r.starts_s for r in found):
            log.warning("%s: the dates do not settle the order of its files, so they go by name", named)
        return found
    if len(datings) == 1:
        found = [dataclasses.replace(r, started_s=start) for r, start in zip(found, datings[0], strict=True)]
    return [found[i] for i in sequences.pop()]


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
