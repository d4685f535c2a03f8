"""Whether the service that has just started is at least as well as the one before it."""

import contextlib
import json
import time
from pathlib import Path
from typing import Any

from . import layout
from .layout import UNIT, FlashError, call

_LEAST_S, _PATIENCE_S, _PATIENCE_WINDOWS = 5.0, 20.0, 3
# Causes in the status. A release that states none may be between windows too, so it is given the time.
_BETWEEN_WINDOWS = ("waiting", "gap", None)
_STATUS = layout.STATE / "status.json"


def status(release: Path = layout.CURRENT) -> dict[str, Any]:
    """As a release's command tells it; empty if no gateway has run here."""
    with contextlib.suppress(FlashError, OSError, ValueError):
        return dict(json.loads(call(release / "kingpost", "status", "--json", timeout=60)))
    return {}


def before(release: Path) -> dict[str, Any]:
    """The running gateway's status. One that is only between windows is given the time to see."""
    now = status(release) or status()
    deadline = time.monotonic() + _PATIENCE_WINDOWS * (now.get("window_s") or 0)
    while now.get("running") and not now["seeing"] and now.get("cause") in _BETWEEN_WINDOWS:
        if time.monotonic() > deadline:
            break
        time.sleep(1)
        now = status(release) or status()
    return now


def restart(must_see: bool, old_faults: list[str]) -> None:
    """Raises FlashError if it is not healthy. A sensor or a broker that was already away is not its fault."""
    began = time.time()
    try:
        call("systemctl", "restart", UNIT)
    except FlashError as error:
        raise FlashError(f"it did not start ({_last_words(began)})") from error
    life, first, ready_s, seen = _life(), layout.read(_STATUS), time.monotonic(), False
    patience_s = _PATIENCE_S + _PATIENCE_WINDOWS * first["window_s"]
    while True:
        time.sleep(0.25)
        now, lived_s = layout.read(_STATUS), time.monotonic() - ready_s
        if _life() != life:
            raise FlashError(f"it stopped ({_last_words(began)})")
        seen |= now["seeing"]
        reported_s = now["updated_s"] - now["booted_s"] - (first["updated_s"] - first["booted_s"])
        faults = [f"{part}: {fault}" for part, fault in now["faults"].items() if part not in old_faults]
        if reported_s < _LEAST_S:
            problem = "it has stopped reporting"
        elif not seen and (must_see or (now.get("cause") in _BETWEEN_WINDOWS and lived_s < patience_s)):
            problem = f"it is blind, and the release before was not ({now['reason']})"
        elif faults:
            problem = "; ".join(faults)
        else:
            return
        if lived_s > (patience_s if not seen and reported_s >= _LEAST_S else _PATIENCE_S + _LEAST_S):
            raise FlashError(problem)


def _life() -> str:
    return call("systemctl", "show", "--property=InvocationID,ActiveState", UNIT)


def _last_words(since_s: float) -> str:
    with contextlib.suppress(FlashError):
        call("journalctl", "--sync")
        said = call(
            "journalctl", "--identifier=kingpost", f"--since=@{since_s:.6f}", "--output=cat", "--quiet"
        )
        if lines := said.strip().splitlines():
            return lines[-1].removeprefix("kingpost: ")
    return "see journalctl -u kingpost"
