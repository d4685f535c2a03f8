"""Our own format, NumPy arrays, and what `inspect` says of them."""

import contextlib

import fastavro
import numpy as np
import pytest
from command import kingpost, objects, refusal

from kingpost.hw.errors import InputError
from kingpost.hw.recordings import Given, open_recording, open_recordings, writer_for
from kingpost.hw.samples import Block

STARTED_S = 1_767_225_600.0  # 2026-01-01


@pytest.fixture
def samples(rng):
    return rng.normal(1, 0.01, (6000, 3)).astype(np.float32)


def write(path, samples, gap=0):
    blocks = [
        Block(
            part,
            100,
            100 * i + gap * (i >= 30),
            gap * (i == 30),
            temperature_c=np.full(100, i / 2, np.float32),
        )
        for i, part in enumerate(np.split(samples, len(samples) // 100))
    ]
    with contextlib.closing(writer_for(path)(path, blocks[0], STARTED_S)) as writer:
        for block in blocks:
            writer.write(block)
    return path


@pytest.mark.parametrize("name", ["a.avro", "a.csv"])
def test_samples_gaps_date_and_temperature_survive(tmp_path, samples, name):
    found = open_recording(write(tmp_path / name, samples, gap=250))
    assert np.array_equal(found.to_array(), samples)
    assert (found.rate_hz, found.channels, found.started_s) == (100, ("ch0", "ch1", "ch2"), STARTED_S)
    assert [(block.index, block.lost) for block in found.blocks() if block.lost] == [(3250, 250)]
    assert list(found.blocks())[-1].temperature_c[-1] == 29.5


def test_any_avro_reader_opens_it(tmp_path, samples):
    with write(tmp_path / "a.avro", samples).open("rb") as file:
        assert b"".join(record["accel_g"] for record in fastavro.reader(file)) == samples.tobytes()


def test_a_cut_anywhere_keeps_all_but_the_last_second(tmp_path, samples, caplog):
    whole = write(tmp_path / "a.avro", samples).read_bytes()
    for size in range(3000, len(whole), 1777):
        (tmp_path / "cut.avro").write_bytes(whole[:size])
        kept = open_recording(tmp_path / "cut.avro").to_array()
        assert np.array_equal(kept, samples[: len(kept)])
        assert len(kept) >= len(samples) * size / len(whole) - 200
    assert "cut short" in caplog.text


def test_a_damaged_byte_becomes_a_gap(tmp_path, samples):
    whole = bytearray(write(tmp_path / "a.avro", samples).read_bytes())
    whole[whole.index(samples[2550].tobytes())] ^= 1
    (tmp_path / "a.avro").write_bytes(whole)
    found = open_recording(tmp_path / "a.avro")
    assert np.array_equal(found.to_array(), np.delete(samples, slice(2500, 2600), axis=0))
    assert sum(block.lost for block in found.blocks()) == 100


def test_a_later_version_asks_for_an_upgrade(tmp_path, samples):
    path = write(tmp_path / "a.avro", samples)
    path.write_bytes(path.read_bytes().replace(b'"version": 2', b'"version": 3'))
    with pytest.raises(InputError, match=r"version 3.*upgrade"):
        open_recording(path)


def test_a_recording_is_never_overwritten(tmp_path, samples):
    with pytest.raises(InputError, match="already exists"):
        writer_for(write(tmp_path / "a.avro", samples))


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, lambda x: x.astype(">f8")])
def test_inspect_an_array(tmp_path, samples, convert):
    np.save(tmp_path / "a.npy", convert(samples))
    (found,) = objects("inspect", tmp_path / "a.npy", "--rate", 100, "--unit", "m/s2")
    assert (found["rate_hz"], found["samples"], found["channels"]) == (100, 6000, ["ch0", "ch1", "ch2"])
    assert found["rms_g"] == pytest.approx(samples.std(axis=0, dtype=float) / 9.80665, rel=1e-4)


def test_inspect_counts_what_is_not_finite(tmp_path, samples):
    samples[:5, 1] = np.nan
    assert "5 samples not finite" in kingpost("inspect", write(tmp_path / "a.avro", samples))


def test_a_temperature_log_is_matched_by_date(tmp_path, samples):
    log = tmp_path / "log.csv"
    log.write_text("date,temperature [degF]\n2026-01-01 00:10:00,50\n2025-12-31 23:50:00,32\n")
    (found,) = open_recordings([write(tmp_path / "a.avro", samples)], Given(), log)
    assert next(found.blocks()).temperature_c[0] == pytest.approx(5)


@pytest.mark.parametrize(
    ("name", "make", "options", "cause"),
    [
        ("a.csv", lambda path: None, (), "no such file"),
        ("a.csv", lambda path: path.touch(), (), "is empty"),
        ("a.csv", lambda path: path.write_text("x,y\n"), (), "no rows of numbers"),
        ("a.wav", lambda path: path.write_text("RIFF"), (), "only .avro, .csv"),
        ("a.avro", lambda path: path.write_bytes(b"Obj\x01\x04"), (), "cut short"),
        ("a.npy", lambda path: path.write_bytes(b"\x93NUMPY\x01"), (), "cut short"),
        ("a.npy", lambda path: np.save(path, np.ones(9)), (), "give --rate HZ and --unit"),
        (
            "a.npy",
            lambda path: np.save(path, np.ones((3, 900))),
            ("--rate", 9, "--unit", "g"),
            "rows must be",
        ),
        (
            "a.npy",
            lambda path: np.save(path, np.array([{}])),
            ("--rate", 9, "--unit", "g"),
            "array of numbers",
        ),
        ("a.npy", lambda path: np.save(path, np.ones(9)), ("--rate", "nan"), "not a positive number"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, name, make, options, cause):
    make(tmp_path / name)
    assert cause in refusal("inspect", tmp_path / name, *options)
