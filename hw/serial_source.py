"""Our frames from a serial port, through unplugging and back."""

import contextlib
import termios
import time

import serial

from kingpost.hw.errors import InputError
from kingpost.hw.frame import VERSION, FrameDecoder
from kingpost.hw.port import open_port
from kingpost.hw.samples import Block
from kingpost.hw.sequencer import Sequencer

_WAIT_S = 0.2  # the longest that `read` blocks
_APPEAR_S = 2.0  # a port that is still being created gets this long
_TRICKLE_BYTES, _GATHER_S = 256, 0.02
_SILENT = "is silent"


class SerialSource:
    def __init__(self, device: str, baud: int) -> None:
        self._device, self._baud = device, baud
        self._port: serial.Serial | None = None
        self._decoder = FrameDecoder()
        self._sequencer = Sequencer()
        self.trouble = f"port {device} {_SILENT}"

    def open(self) -> None:
        deadline = time.monotonic() + _APPEAR_S
        while not self._connect():
            if time.monotonic() > deadline:
                raise InputError(self.trouble)

    def read(self) -> list[Block]:
        if self._port is None and not self._connect():
            return []
        assert self._port is not None
        try:
            # Asking only for what is waiting matters: pyserial drops a part-filled read on unplugging.
            data = self._port.read(self._port.in_waiting or 1)
        except (OSError, termios.error):
            self.close()
            self.trouble = f"port {self._device} was disconnected"
            return []
        frames = self._decoder.feed(data)
        if data:
            self._note(_SILENT if frames else self._unreadable())
        if 1 < len(data) < _TRICKLE_BYTES:
            time.sleep(_GATHER_S)  # wake for batches, not for every few bytes
        now = time.monotonic()
        return [self._sequencer.place(frame, now) for frame in frames]

    def close(self) -> None:
        if self._port is not None:
            with contextlib.suppress(OSError, termios.error):
                self._port.close()
        self._port = None

    def _connect(self) -> bool:
        try:
            self._port = open_port(self._device, self._baud, _WAIT_S)
        except (InputError, termios.error) as error:
            self.trouble = str(error)
            time.sleep(_WAIT_S)
            return False
        self._decoder = FrameDecoder()
        self._note(_SILENT)
        return True

    def _unreadable(self) -> str:
        if (version := self._decoder.foreign_version) is not None:
            return f"sends frames of version {version}, and this release reads version {VERSION}"
        return f"sends bytes but no valid frame; check the wiring and the baud rate ({self._baud})"

    def _note(self, trouble: str) -> None:
        self.trouble = f"port {self._device} {trouble}"
