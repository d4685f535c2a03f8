"""What earlier releases stored still opens, and means the same."""

import contextlib
import html
import json
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from command import gateway, kingpost, objects, replaying

from kingpost import load, report
from kingpost.edge.state.standing import standing
from kingpost.edge.state.store import Store
from kingpost.hw.recordings import open_recording

RELEASED = Path(__file__).parent / "released"
MODEL = RELEASED / "bundle-1.kpm"  # 300 s of the simulated truss, in windows of 5 s


@pytest.fixture
def corroded(tmp_path):
    kingpost(
        "simulate", "-o", tmp_path / "a.avro", "--seconds", 120, "--seed", 2, "--corrode", 50, "--after", 40
    )
    return tmp_path / "a.avro"


@pytest.mark.parametrize("version", [1, 2])
def test_a_bundle_finds_what_it_found(corroded, version):
    scores, states = zip(*json.loads((RELEASED / f"bundle-{version}.json").read_text()), strict=True)
    found = load(RELEASED / f"bundle-{version}.kpm").score(corroded)
    # The network's part of a score is now held down unless the alarm sees its errors too.
    held_down = (found.score > 6) & (found.score < np.array(scores)) & (version == 1)
    assert (held_down | np.isclose(found.score, scores, atol=0.1)).all()
    flagged = states.index("damage")
    assert tuple(found.state[:flagged]) == states[:flagged]
    assert "normal" not in set(found.state[flagged:])
    assert set(found.state[flagged + 5 :]) == {"damage"}


@pytest.mark.parametrize("version", [1, 2])
def test_a_recording_opens_whole(version):
    recording = open_recording(RELEASED / f"recording-{version}.avro")
    assert (recording.rate_hz, recording.started_s) == (25, 1.7e9)
    assert [(block.index, block.lost, block.mean_temperature_c) for block in recording.blocks()] == [
        (0, 0, 7.5),
        (50, 10, None),
    ]
    assert (128 * recording.to_array()).ravel().tolist() == list(range(120))


def test_a_version_2_store_keeps_its_verdicts_its_events_and_its_flag(corroded, tmp_path):
    state = shutil.copytree(RELEASED / "state-2", tmp_path / "state")
    assert len(kingpost("export", "verdicts", "--state", state).splitlines()) == 1 + 24
    assert {"damage", "ack"} <= {event["kind"] for event in objects("events", "--state", state)}
    with (
        replaying(corroded, tmp_path / "port"),
        gateway(RELEASED / "bundle-2.kpm", tmp_path / "port", state) as running,
    ):
        assert running.take(1)[0]["state"] == "damage"


@pytest.mark.parametrize("dropped", [(), ("shape_error", "vote")])
def test_the_evidence_in_a_version_2_store_is_taken_up(corroded, tmp_path, dropped):
    state = shutil.copytree(RELEASED / "state-2", tmp_path / "state")
    with contextlib.closing(sqlite3.connect(state / "store.sqlite")) as store, store:
        for number, text in store.execute("SELECT id, json FROM evidence").fetchall():
            item = {key: value for key, value in json.loads(text).items() if key not in dropped}
            store.execute("UPDATE evidence SET json = ? WHERE id = ?", (json.dumps(item), number))
    with (
        replaying(corroded, tmp_path / "port"),
        gateway(RELEASED / "bundle-2.kpm", tmp_path / "port", state) as running,
    ):
        assert running.take(1)[0]["alarming"]


def test_version_2_rows_get_the_facts_that_their_words_held(tmp_path):
    state = shutil.copytree(RELEASED / "state-2", tmp_path / "state")
    with contextlib.closing(sqlite3.connect(state / "store.sqlite")) as old, old:
        old.executemany(
            "INSERT INTO windows (time_s, model_id, state, reason, score, location) "
            "VALUES (4e9, '', 'damage', ?, 5, ?)",
            [
                ("mode 1 down 3.0 %; look first near b; a set aside: clipped", '["b", "c"]'),
                ("latched: mode 1 down 3.0 %; no sensor stands out", '["c", "b"]'),
            ],
        )
    with contextlib.closing(Store(state)) as store:
        rows = list(store.windows())
    assert len(rows) == 26
    assert [(row.cause, row.suspect, row.set_aside) for row in rows[-2:]] == [
        (None, "b", True),
        ("latched", None, False),
    ]


def test_a_version_2_store_tells_its_flag_on_a_disk_with_no_room_to_grow_it(tmp_path):
    state = shutil.copytree(RELEASED / "state-2", tmp_path / "state")
    with contextlib.closing(Store(state, frozen=True)) as store:
        assert standing(store).flagged


def test_a_version_2_bundle_still_shows_what_training_printed(tmp_path):
    model = load(RELEASED / "bundle-2.kpm")
    report(tmp_path / "sheet.html", model=model)
    page = html.unescape((tmp_path / "sheet.html").read_text())
    assert model.manifest.sheet
    assert [line for line in model.manifest.sheet if line not in page] == []
