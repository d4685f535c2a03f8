"""A recording played as the frames that a sensor bridge would send."""

import secrets
import time
from collections.abc import Callable, Iterator

from kingpost.hw.frame import MAX_PAYLOAD, OVERHEAD, Encoding, Frame, encode
from kingpost.hw.recordings import Recording

_FRAME_S = 0.25
_BITS_PER_BYTE = 10  # with start and stop bits


def frames(recording: Recording) -> Iterator[Frame]:
    """In float32, so the gateway gets the very numbers that `score` reads from the file."""
    size = _samples_per_frame(recording)
    boot_id = secrets.randbits(32)
    for block in recording.blocks():
        for start in range(0, len(block.accel_g), size):
            part = block.part(start, start + size)
            celsius = part.mean_temperature_c
            yield Frame(part.accel_g, part.rate_hz, part.index, boot_id, temperature_c=celsius, replayed=True)


def replay(recording: Recording, write: Callable[[bytes], object], speed: float) -> None:
    """Sleep toward absolute deadlines, so delays never add up. A gap is counted but not waited out."""
    due_s = time.monotonic()
    for frame in frames(recording):
        due_s += len(frame.values) / frame.rate_hz / speed
        if (early_s := due_s - time.monotonic()) > 0:
            time.sleep(early_s)
        write(encode(frame))


def baud_needed(recording: Recording, speed: float) -> float:
    bytes_per_sample = Encoding.FLOAT32 * len(recording.channels) + OVERHEAD / _samples_per_frame(recording)
    return _BITS_PER_BYTE * bytes_per_sample * recording.rate_hz * speed


def _samples_per_frame(recording: Recording) -> int:
    fitting = MAX_PAYLOAD // (Encoding.FLOAT32 * len(recording.channels))
    return min(fitting, round(_FRAME_S * recording.rate_hz))
