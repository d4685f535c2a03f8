"""One sample a line, as Arduino sketches print them.

A line's layout is what stands between its numbers. The layout that comes several times running is the
samples'; any other line is a banner, or a sample that was spoilt.
"""

import math
import re

from kingpost.hw.samples import MAX_CHANNELS
from kingpost.hw.wire.frame import Frame
from kingpost.hw.wire.tally import Tally

LONGEST_LINE = 2048
AGREEING_LINES = 8

_REPLAY = b"# kingpost replay"
# Not the digits of a label or a unit, as in `ch0:`, `1=` or `m/s^2`.
_NUMBER = re.compile(
    rb"(?<![\w.^])((?>[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|(?:nan|inf|ovf)\b)))(?![:=])", re.IGNORECASE
)
_PLAIN = b"0123456789.+-eE \t"


class TextDecoder:
    complaint = "sends no run of like lines with one whole sample on each"

    def __init__(self, rate_hz: float, g_per_unit: float) -> None:
        self._tally = Tally(rate_hz, g_per_unit)
        self._pending = b""
        self._whole = False  # the port may have opened in mid-line, and the end of a line parses too
        self._layout: list[bytes] | None = None
        self._separator, self._width = b"", 0
        self._rival: list[bytes] | None = None
        self._rival_rows: list[list[float]] = []

    def feed(self, data: bytes) -> list[Frame]:
        *lines, rest = (self._pending + data).replace(b"\r", b"\n").split(b"\n")
        self._pending = rest[: LONGEST_LINE + 1]
        for line in lines:
            if line == _REPLAY:
                self._tally.mark_replayed()
            elif self._whole and (len(line) > LONGEST_LINE or line.strip()[:1] not in b"#"):
                self._take(line[: LONGEST_LINE + 1])
            self._whole = True
        return self._tally.take()

    def _take(self, line: bytes) -> None:
        if row := self._plain_row(line):
            self._tally.add(row)
            return
        parts = _NUMBER.split(line)
        layout = [part.strip() for part in parts[::2]]
        try:
            row = list(map(float, parts[1::2]))
        except ValueError:  # Arduino prints `ovf` for a number too large
            row = [math.nan if b"v" in part.lower() else float(part) for part in parts[1::2]]
        progress = len(row) == 1 and (b"%" in line or b"..." in line)
        sound = len(line) <= LONGEST_LINE and 1 <= len(row) <= MAX_CHANNELS and not progress
        if self._rival_rows and not (sound and layout == self._rival):
            self._tally.lose(len(self._rival_rows))
            self._rival_rows = []
        if sound and layout == self._layout:
            self._tally.add(row)
            return
        if not sound:
            self._tally.lose(1)
            return
        self._rival = layout
        self._rival_rows.append(row)
        if len(self._rival_rows) == AGREEING_LINES:
            self._tally.restart()
            for held in self._rival_rows:
                self._tally.add(held)
            self._layout, self._rival_rows = layout, []
            between = set(layout[1:-1]) or {b""}
            plain = not (layout[0] or layout[-1]) and between in ({b","}, {b";"}, {b""})
            self._separator, self._width = between.pop(), len(row) if plain else 0

    def _plain_row(self, line: bytes) -> list[float] | None:
        """A short cut, where the samples' lines hold only numbers and one kind of separator."""
        if self._rival_rows or len(line) > LONGEST_LINE or line.translate(None, _PLAIN + self._separator):
            return None
        try:
            row = list(map(float, line.split(self._separator or None)))
        except ValueError:
            return None
        return row if len(row) == self._width else None


def encode(frame: Frame) -> bytes:
    """In g, with the nine digits that bring a float32 back unchanged."""
    line = b",".join([b"%.9g"] * frame.values.shape[1]) + b"\r\n"
    mark = _REPLAY if frame.replayed else b""
    return mark + b"\r\n" + line * len(frame.values) % tuple(frame.accel_g.ravel().tolist())
