"""Each decoder, from bytes to blocks, beside the plainest parse of the same bytes, which checks nothing."""

import functools
import struct

import numpy as np

from kingpost.hw.rig.replay import ENCODERS
from kingpost.hw.sources.sequencer import Sequencer
from kingpost.hw.wire.frame import OVERHEAD, Frame, FrameDecoder
from kingpost.hw.wire.text import TextDecoder
from kingpost.hw.wire.witmotion import WitMotionDecoder
from timing.race import race

RATE_HZ, SAMPLES, FRAME, READ_BYTES = 100, 6000, 10, 4096


def decode(make_decoder, data):
    decoder, sequencer = make_decoder(), Sequencer()
    for start in range(0, len(data), READ_BYTES):
        sequencer.place(decoder.feed(data[start : start + READ_BYTES]), 0)


def unpacked(data, channels):
    return np.array(list(struct.iter_unpack(f"<{OVERHEAD - 4}x{FRAME * channels}f4x", data)))


def split(data, _):
    return np.array([list(map(float, line.split(b","))) for line in data.split()])


def packets(data, _):
    return np.array(list(struct.iter_unpack("<2x3h3x", data)))


def run(_):
    for form, make_decoder, plain, widths in (
        ("frames", FrameDecoder, unpacked, (1, 16, 64)),
        ("text", functools.partial(TextDecoder, RATE_HZ, 1), split, (1, 16, 64)),
        ("witmotion", functools.partial(WitMotionDecoder, RATE_HZ), packets, (3,)),
    ):
        for channels in widths:
            x = np.random.default_rng(0).normal(0, 0.1, (SAMPLES, channels)).astype(np.float32)
            frames = (Frame(x[i : i + FRAME], RATE_HZ, i, 0) for i in range(0, SAMPLES, FRAME))
            data = b"".join(map(ENCODERS[form], frames))
            peers = {"split" if plain is split else "struct": functools.partial(plain, data, channels)}
            race(
                f"{form}, a minute of {channels} channels",
                functools.partial(decode, make_decoder, data),
                peers,
            )
