"""NumPy arrays: samples x channels, with no rate, unit or names of their own."""

from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError

import numpy as np

from kingpost.hw.errors import InputError
from kingpost.hw.recordings.recording import BLOCK_VALUES, Given, Recording, in_g
from kingpost.hw.samples import Block, check_limits, numbered_channels


def read(path: Path, given: Given) -> Recording:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError, TokenError) as error:
        raise InputError(f"{path}: is cut short, or is not a NumPy array of numbers ({error})") from error
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise InputError(
            f"{path}: holds {array.dtype} of shape {array.shape}, not samples x channels of numbers"
        )
    if not array.size:
        raise InputError(f"{path}: holds no samples")
    table = array.reshape(len(array), -1)
    rate_hz, factors = given.settle(path, None, [None])
    check_limits(path, rate_hz, table.shape[1])

    def blocks() -> Iterator[Block]:
        rows = BLOCK_VALUES // table.shape[1]
        for start in range(0, len(table), rows):
            # Mapped anew each time, or every page that has been read would stay in this process's memory.
            part = np.lib.format.open_memmap(path, mode="r")[start : start + rows]
            yield Block(in_g(part.reshape(len(part), -1), factors), rate_hz, start)

    return Recording(path, rate_hz, numbered_channels(table.shape[1]), blocks)
