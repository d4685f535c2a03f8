import binascii
import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.hw.sources.sequencer import Sequencer
from kingpost.hw.wire.frame import Encoding, Frame, FrameDecoder, encode


def frame(counter=0, boot_id=1, **rest):
    return Frame(np.arange(30, dtype=np.float32).reshape(10, 3), 100.0, counter, boot_id, **rest)


def counters(stream):
    return [found.counter for found in FrameDecoder().feed(stream)]


def test_the_documented_vectors():
    examples = [
        Frame(np.array([[1, -1, 256_000]]), 125.0, 1000, 7, Encoding.INT24, 3.90625e-6, 21.5),
        Frame(np.array([[-32768], [32767]]), 100.0, 2**32 - 1, 0xDEADBEEF, Encoding.INT16, 2**-14),
        Frame(np.array([[0.5, -1]]), 1651.6, 0, 1, temperature_c=-5.25, timed=True),
    ]
    page = (Path(__file__).parents[1] / "docs" / "wire-format.md").read_text()
    for example, vector in zip(examples, re.findall(r"```\n(a5 4b[^`]*)", page), strict=True):
        assert encode(example) == bytes.fromhex(vector)
        assert np.array_equal(FrameDecoder().feed(bytes.fromhex(vector))[0].values, example.values)


def test_every_field_survives():
    sent = dataclasses.replace(
        frame(2**32 - 1, 9, temperature_c=-5.25, replayed=True, timed=True, doubted=True), rate_hz=1651.6
    )
    (found,) = FrameDecoder().feed(encode(sent))
    assert np.array_equal(found.values, sent.values)
    assert vars(found) | {"values": None} == vars(sent) | {"values": None}


def test_every_step_of_a_20_bit_sensor_stays_apart():
    steps = np.arange(-(2**19), 2**19).reshape(-1, 1024, 1)
    stream = b"".join(encode(Frame(part, 125, 0, 1, Encoding.INT24, 3.9e-6)) for part in steps)
    found = FrameDecoder().feed(stream)
    assert np.array_equal([item.values for item in found], steps)
    assert (np.diff(np.concatenate([item.accel_g[:, 0] for item in found])) > 0).all()


def test_a_value_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="INT16"):
        encode(Frame(np.array([[40_000]]), 100, 0, 1, Encoding.INT16))


@given(st.lists(st.binary(max_size=40), min_size=3, max_size=3), st.integers(1, 200))
def test_noise_between_frames_and_any_read_size_lose_nothing(noises, size):
    stream = b"".join(noise + b"\xa5\x4b" + encode(frame(i)) for i, noise in enumerate(noises))
    decoder = FrameDecoder()
    found = [
        item for start in range(0, len(stream), size) for item in decoder.feed(stream[start : start + size])
    ]
    assert [item.counter for item in found] == [0, 1, 2]


def test_any_flipped_bit_or_cut_costs_only_that_frame():
    first, middle, last = (encode(frame(i)) for i in range(3))
    for bit in range(8 * len(middle)):
        flipped = (int.from_bytes(middle) ^ 1 << bit).to_bytes(len(middle))
        assert counters(first + flipped + last) == counters(first + middle[: bit // 8] + last) == [0, 2]


def test_a_later_version_is_noticed():
    fields = bytearray(encode(frame())[:28])
    fields[2] = 2
    decoder = FrameDecoder()
    assert decoder.feed(bytes(fields) + binascii.crc_hqx(fields, 0).to_bytes(2, "little")) == []
    assert decoder.foreign_version == 2


@pytest.mark.parametrize(
    ("first", "second", "lost", "restarted"),
    [
        (frame(0), frame(10), 0, False),
        (frame(0), frame(35), 25, False),
        (frame(2**32 - 4), frame(6), 0, False),
        (frame(0), frame(10, boot_id=2), 190, True),
        (frame(500), frame(0), 190, True),
    ],
)
def test_losses_are_counted(first, second, lost, restarted):
    sequencer = Sequencer()
    sequencer.place([first], 0)
    (block,) = sequencer.place([second], 2)
    assert (block.lost, block.restarted, block.index) == (lost, restarted, 10 + lost)


def test_frames_are_joined_only_where_they_follow_on_and_are_alike():
    def sent(counter, boot_id=1, **other):
        values = np.arange(counter, counter + 2)[:, None] % 1000
        return encode(Frame(values, 100, counter, boot_id, Encoding.INT24, **other))

    last = 2**32 - 2
    changes = [sent(6, 2), sent(8, 2, temperature_c=5), sent(10, 2, temperature_c=5, scale_g=2)]
    first, *others = FrameDecoder().feed(b"".join([sent(last), sent(0), sent(4), *changes]))
    assert (first.counter, first.values.ravel().tolist()) == (last, [294, 295, 0, 1])
    assert [frame.counter for frame in others] == [4, 6, 8, 10]
