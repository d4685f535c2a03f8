"""Opening a serial port, with the driver's errors put as physical causes."""

import errno

import serial

from kingpost.hw.errors import InputError

_CAUSES = {
    errno.ENOENT: "does not exist; is the bridge plugged in?",
    errno.EACCES: "may not be opened by this user; add the user to the dialout group",
    errno.EAGAIN: "is in use by another program",
    errno.EBUSY: "is in use by another program",
}


def open_port(device: str, baud: int, timeout_s: float | None = None) -> serial.Serial:
    try:
        return serial.Serial(device, baud, timeout=timeout_s, exclusive=True)
    except (OSError, ValueError) as error:
        cause = _CAUSES.get(getattr(error, "errno", None) or 0, f"cannot be used as a serial port ({error})")
        raise InputError(f"port {device} {cause}") from error
