"""The list of recordings and their states that `--labels` names."""

import csv
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from kingpost.edge.model.classifier import UNLIKE
from kingpost.hw.errors import LABELS, InputError
from kingpost.hw.recordings import Recording, files_named
from kingpost.hw.recordings.text.rows import text_chunks

HEALTHY_LABEL = "healthy"
MOST_STATES = 100

Labelled = dict[str, list[Recording]]

_COLUMNS = ("file", "label")
_MOST_BYTES = 1 << 26


def read_labels(path: Path) -> dict[str, list[Path]]:
    """The files of each label, in the order listed. Paths count from the list's own folder.

    Labels that differ only in case or spacing are one, spelt as at first.
    """
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: is over {_MOST_BYTES >> 20} MB, too long for a list of labels")
    spellings = {HEALTHY_LABEL: HEALTHY_LABEL}
    labels: dict[Path, str] = {}
    for number, name, text in _rows(path):
        where = f"{path}, line {number}"
        if not name or not text:
            raise InputError(f"{where}: has no {'label' if name else 'file'}")
        if any(unicodedata.category(character) == "Cc" for character in name + text):
            raise InputError(f"{where}: holds a control character")
        if text.casefold() == UNLIKE.casefold():
            raise InputError(f"{where}: '{UNLIKE}' is the model's own answer, and cannot be a label")
        label = spellings.setdefault(text.casefold(), text)
        for file in files_named(path.parent / name.replace("\\", "/")):
            if not file.is_file():
                raise InputError(f"{where}: there is no file {file}")
            if (earlier := labels.setdefault(file.resolve(), label)) != label:
                raise InputError(f"{where}: {name} is labelled both '{earlier}' and '{label}'")
    if not labels:
        raise InputError(f"{path}: lists no recording")
    files: dict[str, list[Path]] = {}
    for file, label in labels.items():
        files.setdefault(label, []).append(file)
    return files


def healthy_first(labelled: Labelled) -> Labelled:
    if HEALTHY_LABEL not in labelled:
        raise InputError(
            f"no recording is labelled '{HEALTHY_LABEL}', which is the baseline; "
            f"the labels are {', '.join(list(labelled)[:10])}"
        )
    if len(labelled) < 2:
        raise InputError(f"every recording is labelled '{HEALTHY_LABEL}'; train on them without ", LABELS)
    if len(labelled) > MOST_STATES:
        raise InputError(f"there are {len(labelled)} different labels, and the limit is {MOST_STATES}")
    return {HEALTHY_LABEL: labelled[HEALTHY_LABEL]} | labelled


def _rows(path: Path) -> Iterator[tuple[int, str, str]]:
    lines = "".join(text_chunks(path)).splitlines(keepends=True)
    try:
        start, separator, columns = _header(path, lines)
        reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True)
        for cells in reader:
            number = start + 1 + reader.line_num
            if any(map(str.strip, cells[len(columns) :])):
                raise InputError(f"{path}, line {number}: has more cells than the header; quote the label")
            row = dict(zip(columns, cells, strict=False))
            name, label = row.get("file", "").strip(), " ".join(row.get("label", "").split())
            if (name or label) and (name.lower(), label.lower()) != _COLUMNS:
                yield number, name, label
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error})") from error


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:100]):
        for separator in ",;\t|":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            columns = [cell.strip().lower() for cell in cells]
            if all(columns.count(name) == 1 for name in _COLUMNS):
                return index, separator, columns
    raise InputError(f"{path}: needs a header with the columns {' and '.join(_COLUMNS)}, once each")
