"""Files that a power cut leaves either old or new, never half written."""

import os
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    staged = path.with_name(f".{path.name}.partial")
    with staged.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    staged.replace(path)
