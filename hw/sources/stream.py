"""Any wire format from any link, through unplugging and back."""

import re
import time
from collections.abc import Callable

from kingpost.hw.clock import steady_s
from kingpost.hw.errors import InputError
from kingpost.hw.links import Link
from kingpost.hw.samples import Block
from kingpost.hw.sources import WAIT_S
from kingpost.hw.sources.sequencer import Sequencer
from kingpost.hw.wire import Decoder, likely_kind

_APPEAR_S = 2.0  # a port that is still being created gets this long
_TRICKLE_BYTES, _GATHER_S = 2048, 0.03
_UNREADABLE_BYTES, _KEPT_BYTES = 64, 2048
_MESSAGE = re.compile(rb"(?:\A|\n)([ -~]{4,80})\s*\n[ -~]*\Z")  # the last whole line, if it is legible


class StreamSource:
    def __init__(self, link: Link, decoder: Callable[[], Decoder], counted: bool = True) -> None:
        """`counted`: the format numbers its samples."""
        self._link, self._make_decoder = link, decoder
        self._decoder: Decoder | None = None  # None while there is no connection
        self._sequencer = Sequencer(counted)
        self._heard_s = self._next_read_s = 0.0
        self._unread = b""  # the latest bytes, if they gave no sample
        self._lost_link: str | None = None

    @property
    def trouble(self) -> str:
        link, unread = self._link, self._unread
        if self._lost_link:
            return self._lost_link
        if self._decoder is None or not (len(unread) >= _UNREADABLE_BYTES or unread.endswith(b"\n")):
            return f"{link.name} {link.silence}"
        likely = likely_kind(unread, other_than=self._decoder) if link.advice else None
        if likely:
            return f"{link.name} {self._decoder.complaint}; it looks like a {likely}: source"
        if said := _MESSAGE.search(unread):
            return f"{link.name} {self._decoder.complaint}; it says '{said[1].decode()}'"
        return f"{link.name} {self._decoder.complaint}{link.advice}"

    def open(self) -> None:
        deadline = steady_s() + _APPEAR_S
        while not self._connect():
            if steady_s() > deadline:
                raise InputError(self.trouble)

    def read(self) -> list[Block]:
        decoder = self._decoder or self._connect()
        if decoder is None:
            return []
        if (early_s := self._next_read_s - steady_s()) > 0:
            time.sleep(early_s)
        try:
            data = self._link.read(WAIT_S)
        except InputError as error:
            self.close()
            self._lost_link = str(error)
            time.sleep(WAIT_S)
            return []
        now_s = steady_s()
        if not data:
            if now_s - self._heard_s > self._link.patience_s:
                self.close()  # reopening resets a hung Arduino, and ends a connection whose far end has gone
            return []
        self._heard_s = now_s
        if len(data) < _TRICKLE_BYTES:
            self._next_read_s = now_s + _GATHER_S  # wake for batches, not for every few bytes
        frames = decoder.feed(data)
        self._unread = b"" if frames else (self._unread + data)[-_KEPT_BYTES:]
        return self._sequencer.place(frames, now_s)

    def close(self) -> None:
        self._link.close()
        self._decoder = None

    def _connect(self) -> Decoder | None:
        try:
            self._link.open()
        except InputError as error:
            self._lost_link = str(error)
            time.sleep(WAIT_S)
            return None
        self._decoder, self._heard_s = self._make_decoder(), steady_s()
        self._unread, self._lost_link = b"", None
        self._sequencer.reconnected()
        return self._decoder
