"""A state folder as another process sees it, while the gateway runs or not."""

import contextlib
import dataclasses
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from kingpost.edge.state import status
from kingpost.edge.state.standing import standing
from kingpost.edge.state.status import Status
from kingpost.edge.state.store import NAME, Store
from kingpost.hw.errors import InputError


def check(folder: Path) -> None:
    """Or a mistyped folder would pass for one with no events."""
    if not (folder / NAME).is_file():
        raise InputError(f"{folder}: no gateway has kept its state here")


@contextlib.contextmanager
def opened(folder: Path, reading: bool = False) -> Iterator[Store]:
    """Root acts as the folder's owner, so it leaves no file that the gateway cannot use."""
    check(folder)
    if not os.access(folder / NAME, os.W_OK):
        raise InputError(f"{folder}: belongs to another user; run this with sudo")
    user = os.geteuid()
    os.seteuid(user or folder.stat().st_uid)
    try:
        with contextlib.closing(Store(folder, reading=reading)) as store:
            yield store
    except sqlite3.Error as error:
        raise InputError(f"{folder / NAME}: cannot be used ({error})") from error
    finally:
        os.seteuid(user)


def current_status(folder: Path) -> Status:
    """If the gateway is not reporting, its store still knows whether the flag is up."""
    if (last := status.read(folder)) is None:
        check(folder)
    now = last.fresh() if last else Status("unknown", "", "", False).silent("the gateway is not running")
    if now.running or now.state == "damage":
        return now
    with contextlib.suppress(InputError), opened(folder) as store:
        found = standing(store)
        if found.flag and found.flagged:
            reason = f"{found.flag.reason}; {now.reason}"
            return dataclasses.replace(now, state="damage", reason=reason, baseline_id=found.baseline_id)
    return now
