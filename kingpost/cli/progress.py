"""A bar on the terminal while long recordings are read."""

import contextlib
import dataclasses
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kingpost.cli import options

if TYPE_CHECKING:
    from kingpost.hw.recordings import Recording
    from kingpost.hw.samples import Block
    from kingpost.interface.model import Model
    from kingpost.interface.reading import Input


def inputs(
    model: "Model", paths: list[Path], arguments: options.Arguments, wanted: bool = True
) -> "contextlib.AbstractContextManager[Sequence[Input]]":
    """The recordings or the tables that a model takes."""
    from kingpost.interface import reading

    if model.takes_tables:
        return contextlib.nullcontext(reading.tables(paths, options.read_options(arguments)))
    return shown(options.open_recordings(paths, arguments), wanted=wanted)


@contextlib.contextmanager
def shown(recordings: "list[Recording]", passes: int = 1, wanted: bool = True) -> "Iterator[list[Recording]]":
    if not (wanted and sys.stderr.isatty()):
        yield recordings
        return
    from tqdm import tqdm

    total = passes * sum(recording.about_samples or 0 for recording in recordings)
    with tqdm(desc="reading", total=total, unit=" samples", unit_scale=True, delay=1, leave=False) as bar:

        def counted(recording: "Recording") -> "Recording":
            def blocks() -> "Iterator[Block]":
                for block in recording.blocks():
                    yield block
                    bar.update(len(block.accel_g))

            return dataclasses.replace(recording, blocks=blocks)

        yield list(map(counted, recordings))
