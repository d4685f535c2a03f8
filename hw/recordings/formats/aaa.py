"""The long-term records of the Z24 bridge: a text file for each channel, and a zip of them for each hour."""

import zipfile
from collections import Counter
from pathlib import Path

import pyarrow
import pyarrow.compute
import pyarrow.csv

from kingpost.hw.errors import InputError, NoRecordingError
from kingpost.hw.recordings.formats.traces import Trace, held, of_array, read_traces
from kingpost.hw.recordings.given import Given
from kingpost.hw.recordings.recording import Recording
from kingpost.hw.recordings.text.rows import arrow_copy

_MOST_BYTES = 1 << 28


def read(path: Path, given: Given) -> Recording:
    def load() -> list[Trace]:
        if path.suffix.lower() == ".aaa":
            _check_size(path, path.stat().st_size)
            return [_trace(path, "", path.read_bytes())]
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename.lower().endswith(".aaa")]
            if not members:
                raise NoRecordingError(f"{path}: holds no .aaa record; unpack it first")
            _check_size(path, sum(member.file_size for member in members))
            # A member is named for its hour and its sensor, and a channel's name must outlast the hour.
            named = {Path(member.filename).stem.removeprefix(path.stem): member for member in members}
            traces = [_trace(path, name, archive.read(named[name])) for name in sorted(named)]
        usual = Counter((trace.length, trace.rate_hz) for trace in traces).most_common(1)[0][0]
        return [trace for trace in traces if given.channels or (trace.length, trace.rate_hz) == usual]

    return read_traces(path, given, "a Z24 record", held(load))


def _check_size(path: Path, size: int) -> None:
    if size > _MOST_BYTES:
        raise InputError(f"{path}: holds over {_MOST_BYTES >> 20} MB, far more than an hour's records")


def _trace(path: Path, name: str, data: bytes) -> Trace:
    lines = pyarrow.csv.read_csv(
        arrow_copy(data),
        pyarrow.csv.ReadOptions(use_threads=False, skip_rows=1, column_names=["line"]),
        pyarrow.csv.ParseOptions(delimiter="\x01", quote_char=False, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types={"line": pyarrow.string()}),
    )["line"]
    count, step_s = int(lines[0].as_py()), float(lines[1].as_py())
    if len(lines) < 2 + count:
        raise InputError(f"{path}: is cut short: {name or 'it'} should hold {count} samples")
    values = pyarrow.compute.ascii_trim_whitespace(lines[2 : 2 + count]).cast(pyarrow.float64()).to_numpy()
    return Trace(name, "g", len(values), of_array(values), rate_hz=1 / step_s)
