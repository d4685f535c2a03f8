"""Verdicts on standard output, and events on standard error or in the journal."""

import os
import queue
import signal
import threading
from typing import TextIO

from kingpost.edge.outputs import Output
from kingpost.edge.state import clock
from kingpost.edge.state.events import Event
from kingpost.edge.state.status import Status
from kingpost.edge.verdict import Verdict

_MOST_WAITING = 20_000  # lines
_DRAIN_S = 5.0
_CRITICAL, _WARNING, _NOTICE = 2, 4, 5  # as syslog numbers them


class _Printer(Output):
    """Through a thread, since nobody may be reading."""

    def __init__(self, stream: TextIO) -> None:
        self._descriptor = stream.fileno()
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._drain, daemon=True)

    def close(self) -> None:
        self._lines.put(None)
        if self._thread.ident:
            self._thread.join(_DRAIN_S)

    def _print(self, line: str) -> None:
        if not self._thread.ident:
            self._thread.start()
        if self._lines.qsize() < _MOST_WAITING:
            self._lines.put(line)
        else:
            self.fault = "nobody is reading, so lines are being left out"

    def _failed(self, error: OSError) -> None:
        self.fault = error.strerror

    def _drain(self) -> None:
        while (line := self._lines.get()) is not None:
            data = f"{line}\n".encode(errors="replace")
            try:
                while data:
                    data = data[os.write(self._descriptor, data) :]
                self.fault = None
            except OSError as error:
                self._failed(error)


class Verdicts(_Printer):
    name = "standard output"

    def __init__(self, stream: TextIO, as_json: bool, ends_with_reader: bool) -> None:
        super().__init__(stream)
        self._as_json, self._ends_with_reader = as_json, ends_with_reader

    def verdict(self, verdict: Verdict) -> None:
        self._print(verdict.as_json() if self._as_json else verdict.as_line())

    def _failed(self, error: OSError) -> None:
        if self._ends_with_reader and isinstance(error, BrokenPipeError):  # such as `head`
            self._ends_with_reader = False
            os.kill(os.getpid(), signal.SIGTERM)
        super()._failed(error)


class Log(_Printer):
    name = "log"

    def __init__(self, stream: TextIO, journal: bool) -> None:
        super().__init__(stream)
        self._journal = journal
        self._faults: dict[str, str] = {}

    def event(self, event: Event) -> None:
        worrying = event.state in ("unknown", "watch")
        self._say(
            _CRITICAL if event.kind in ("damage", "test") else _WARNING if worrying else _NOTICE,
            event.as_line(),
        )

    def status(self, now: Status) -> None:
        for part in sorted(now.faults.keys() | self._faults.keys()):
            if (fault := now.faults.get(part)) != self._faults.get(part):
                self._say(_WARNING if fault else _NOTICE, f"{part}: {fault or 'working'}")
        self._faults = now.faults

    def _say(self, priority: int, line: str) -> None:
        self._print(f"<{priority}>{line}" if self._journal else f"{clock.in_utc(clock.now().time_s)}  {line}")
