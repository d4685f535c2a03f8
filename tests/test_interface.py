"""`import kingpost`, and the commands that call it."""

import csv
import dataclasses
import datetime
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import gateway, kingpost, objects, refusal, replaying

import kingpost as interface
from kingpost import Cause, InputError, Recording, fit, load, read
from kingpost.hw.samples import Block

ROOT = Path(__file__).parents[1]
SAMPLED = {"rate_hz": 200, "unit": "g"}
START = pd.Timestamp("2027-03-01 06:00", tz="UTC")


@pytest.fixture(scope="module")
def model(truss):
    return load(str(truss / "model.kpm"))


@pytest.fixture(scope="module")
def healthy(truss):
    return read(truss / "healthy.avro").to_array()


def as_csv(path, samples, start=START, names=("x", "y", "z")):
    table = pd.DataFrame(samples, columns=[f"{name} [g]" for name in names])
    table.insert(0, "time", start.timestamp() + np.arange(len(samples)) / 200)
    table.to_csv(path, index=False)
    return path


def test_five_lines_outside_the_checkout_give_what_the_command_prints(truss, healthy, tmp_path):
    corroded = read(truss / "corroded.avro").to_array()
    as_csv(tmp_path / "a.csv", np.concatenate([healthy[:18_000] * [1, 0, 1], corroded]))
    (tmp_path / "train.py").write_text("raise SystemExit('the user has a train.py of their own')")
    (tmp_path / "five.py").write_text(
        f"import kingpost\nmodel = kingpost.load({str(truss / 'model.kpm')!r})\n"
        "friday = kingpost.read('a.csv')\ntable = model.score(friday)\ntable.to_pickle('table.pickle')\n"
    )
    subprocess.run([sys.executable, "five.py"], cwd=tmp_path, check=True)
    table = pd.read_pickle(tmp_path / "table.pickle")
    printed = pd.DataFrame(objects("score", truss / "model.kpm", tmp_path / "a.csv"))
    assert table.index.tolist() == [START + pd.Timedelta(seconds=30 * n) for n in range(1, 16)]
    assert table.index.tolist() == pd.to_datetime(printed.pop("time")).tolist()
    np.testing.assert_array_equal(
        table.filter(like="_hz"), np.array(printed.pop("frequencies_hz").tolist(), float)
    )
    printed = printed.drop(columns="file").astype({"temperature_c": float})
    pd.testing.assert_frame_equal(table[printed.columns].reset_index(drop=True), printed)
    assert (table.state.iloc[0], table.state.iloc[-1]) == ("normal", "damage")
    assert table.faults.iloc[0] == [{"kind": "flat", "channels": ["ch1"]}]


def test_fit_writes_the_file_that_train_does_and_json_prints_its_facts(truss, tmp_path):
    model = fit([read(str(truss / "healthy.avro"))], seed=np.int64(3), window_s=10)
    model.save(str(tmp_path / "a.kpm"))
    (facts,) = objects("train", truss / "healthy.avro", "-o", tmp_path / "b.kpm", "--seed", 3, "--window", 10)
    assert (tmp_path / "a.kpm").read_bytes() == (tmp_path / "b.kpm").read_bytes()
    assert facts == json.loads(json.dumps(dataclasses.asdict(load(tmp_path / "a.kpm").commissioning)))
    assert (facts["windows"], facts["baseline_s"], facts["vibration"]["rate_hz"]) == (36, 360, 200)
    assert facts["modes"][0]["frequency_hz"] == pytest.approx(40.7, rel=0.01)
    assert [promise["baseline_age_s"] / 86400 for promise in facts["detects"]] == [0, 1, 30]


def test_levels_are_those_of_the_loudest_usable_channel(model, healthy):
    windows = (healthy - [0, 0, 1]).reshape(12, 6000, 3).astype(float)
    about = np.abs(windows - windows.mean(axis=1, keepdims=True))
    table = model.score(healthy - [0, 0, 1], **SAMPLED)
    assert table.rms_g.tolist() == pytest.approx(windows.std(axis=1).max(axis=1), rel=1e-4)
    assert table.peak_g.tolist() == pytest.approx(about.max(axis=(1, 2)), rel=1e-4)
    spiky = healthy[:6000].copy()
    spiky[3000, 0] = 50
    assert model.score(spiky, **SAMPLED).peak_g[0] < 1


def test_an_array_in_any_unit_with_names_a_date_and_a_thermometer(model, healthy):
    usual = model.score(healthy, **SAMPLED)
    assert (usual.index.tolist(), usual.time.isna().all()) == (list(range(12)), True)
    frame = pd.DataFrame(9.80665 * healthy[:, ::-1].astype(float), columns=["ch2", "ch1", "ch0"])
    table = model.score(
        Recording.from_array(frame, 200, "m/s²", start="2027-03-01T07:00+01:00", temperature_c=7)
    )
    assert table.score.tolist() == pytest.approx(usual.score.tolist(), abs=0.05)
    assert (table.index[0], set(table.temperature_c)) == (START + pd.Timedelta(seconds=30), {7})


@pytest.mark.parametrize(
    "start", [START, START.timestamp(), np.datetime64("2027-03-01T06:00"), datetime.datetime(2027, 3, 1, 6)]
)
def test_a_date_in_any_form(start):
    assert Recording.from_array(np.zeros(9), 100, "g", start=start).started_s == START.timestamp()


def test_an_array_is_copied_and_its_masked_values_are_missing():
    samples = np.ones((4, 2), np.float32)
    recording = Recording.from_array(samples, 100, "g")
    samples[:] = 2
    assert recording.to_array().tolist() == [[1, 1]] * 4
    masked = Recording.from_array(np.ma.masked_equal([1000, -999], -999), 100, "mg").to_array()
    np.testing.assert_array_equal(masked, [[1], [np.nan]])


@pytest.mark.parametrize(
    ("samples", "more", "cause"),
    [
        (np.zeros((3, 900)), {}, "rows must be samples"),
        (np.zeros((0, 3)), {}, "not samples x channels"),
        (np.zeros((9, 3), complex), {}, "holds complex"),
        ([[1, 2], [3]], {}, "not an array"),
        (np.zeros(9), {"unit": "V"}, "no unit of acceleration"),
        (np.zeros(9), {"rate_hz": np.nan}, "is outside 5 to"),
        (np.zeros((9, 2)), {"channels": ["a", "a"]}, "2 different names"),
        (np.zeros(9), {"start": "soon"}, "is not a date"),
        (np.zeros(9), {"start": 1.8e12}, "is not a date"),
        (np.zeros(9), {"temperature_c": [1, 2]}, "one for each of its 9"),
    ],
)
def test_a_bad_array_is_named(samples, more, cause):
    with pytest.raises(InputError, match=cause):
        Recording.from_array(samples, **SAMPLED | more)


def test_a_folder_is_scored_file_by_file_and_its_stub_costs_nothing(truss, model, healthy, tmp_path, caplog):
    for name, hours, rows in (("b", 0, 12_100), ("a", 1, 6000), ("c", 2, 100)):
        as_csv(tmp_path / f"{name}.csv", healthy[12_000 * hours :][:rows], START + pd.Timedelta(hours=hours))
    table = model.score(read(str(tmp_path)))
    assert [Path(file).stem for file in table.file] == ["b", "b", "a"]
    assert table.score.tolist() == [v["score"] for v in objects("score", truss / "model.kpm", tmp_path)]
    assert "c.csv: too short to score" in caplog.text
    assert model.score(f"{tmp_path}/[ab].csv").equals(table)


def test_a_scorer_goes_on_and_its_copy_goes_its_own_way(model, truss):
    corroded = read(truss / "corroded.avro").to_array()
    whole = model.score([truss / "healthy.avro", corroded], **SAMPLED)
    scorer = model.scorer()
    scorer.score(truss / "healthy.avro")
    copy = scorer.copy()
    pieces = pd.concat(copy.score(half, **SAMPLED) for half in np.split(corroded, 2))
    assert pieces.reason.tolist() == whole.reason[12:].tolist()
    assert pieces.state.iloc[-1] == "damage"
    assert set(scorer.score(truss / "baseline.avro").state) == {"normal"}


def test_without_the_latch_a_flag_ends_with_its_evidence(model, truss):
    files = [truss / "corroded.avro", truss / "baseline.avro"]
    latched, free = (model.score(files, latch=latch).iloc[-1] for latch in (True, False))
    assert (latched.state, latched.cause, free.state) == ("damage", Cause.LATCHED, "normal")


def test_an_older_baseline_allows_for_more_weather(palisaden, palisaden_model, ambient, tmp_path):
    from kingpost.train.simulator.changes import scale_band

    given = (palisaden_model, tmp_path / "a.npy", "--rate", 100, "--unit", "g")
    for factor, days, state in (
        (0.99, 0, "damage"),
        (0.99, 30, "normal"),
        (0.97, 30, "watch"),
        (0.9, 30, "damage"),
    ):
        np.save(tmp_path / "a.npy", scale_band(ambient[360_000:], 100, 0, 8, factor))
        table = palisaden.score(tmp_path / "a.npy", rate_hz=100, unit="g", baseline_age_days=days)
        assert table.state.iloc[-1] == objects("score", *given, "--age", days)[-1]["state"] == state


def test_a_gap_after_a_flag_is_still_a_gap(model, truss):
    corroded = read(truss / "corroded.avro").to_array()
    blocks = [Block(corroded[:63_000], 200, 0), Block(corroded[64_000:], 200, 64_000, lost=1000)]
    last = model.score(Recording.from_blocks(blocks))[-2:]
    assert last.state.tolist() == ["damage"] * 2
    assert last.cause.tolist() == [Cause.GAP, Cause.FREQUENCY_SHIFT]


def test_csv_holds_the_table_and_keeps_text_as_text(truss, model, healthy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    as_csv(Path("=1+1.csv"), healthy[:18_000] * [1, 0, 1])
    said = kingpost("score", truss / "model.kpm", "=1+1.csv", "--csv")
    rows, table = list(csv.DictReader(io.StringIO(said))), model.score("=1+1.csv")
    assert (rows[0]["file"], rows[0]["faults"], rows[0]["temperature_c"]) == ("'=1+1.csv", "ch1 flat", "")
    back = pd.read_csv(io.StringIO(said), index_col="time", parse_dates=True)
    assert (back.index.tolist(), list(back)) == (table.index.tolist(), list(table))
    assert (back.score.tolist(), back.mode1_hz.tolist()) == (table.score.tolist(), table.mode1_hz.tolist())


def test_score_ends_with_a_summary(truss, healthy, tmp_path):
    said = kingpost(
        "score", truss / "model.kpm", truss / "healthy.avro", truss / "corroded.avro"
    ).splitlines()
    assert said[-3].startswith("24 windows: 1")
    assert said[-2].startswith("Damage was flagged ") and "corroded.avro: mode " in said[-2]
    said = kingpost("score", truss / "model.kpm", as_csv(tmp_path / "a.csv", healthy[:12_000] * [1, 0, 1]))
    assert said.splitlines()[-3:-1] == ["2 windows: 2 normal.", "Set aside: ch1 in 2 of them."]
    assert said.startswith("2027-03-01 06:00:30 UTC") and "No flag was raised." in said


def test_errors_name_settings_as_each_interface_spells_them(model, truss, tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((9, 3)))
    for call in (read, model.score, fit):
        with pytest.raises(InputError, match=r"give rate_hz= and unit= \(or counts_per_g= "):
            call(tmp_path / "a.npy")
    assert "give --rate HZ and --unit g|mg|m/s2" in refusal("score", truss / "model.kpm", tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"healthy": []}, "name the healthy recordings"),
        ({"healthy": [1.0, 2.0]}, "not float"),
        ({"healthy": np.zeros(9)}, "states no rate or unit"),
        ({"unit": "furlongs"}, "unit= takes g, mg"),
        ({"window_s": 0}, "window must be a positive"),
        ({"false_alarms_per_year": np.inf}, "budget must be a positive"),
        ({"method": "best"}, "method= takes default"),
        ({"epochs": 3}, "need labels="),
        ({"labels": "a.csv"}, "only one of"),
    ],
)
def test_what_fit_cannot_do_is_refused_before_any_work(asked, cause):
    with pytest.raises(InputError, match=cause):
        fit(**{"healthy": "none.csv"} | asked)


def test_slips_cost_nothing(model, truss, palisaden, ambient):
    with pytest.raises(InputError, match="will not be overwritten"):
        model.save(truss / "healthy.avro")
    with pytest.raises(TypeError, match="'rate'"):
        read(truss / "healthy.avro", rate=100)
    with pytest.raises(InputError, match="open already"):
        model.score(read(truss / "healthy.avro"), channels="ch0")
    with pytest.raises(InputError, match="in memory"):  # or its first hour would silently be lost
        fit(ambient[360_000:], extend=palisaden, rate_hz=100, unit="g")


def test_chosen_channels_keep_their_places_among_a_sources(truss, healthy):
    model = fit(read(truss / "healthy.avro", channels=["ch2", "ch0"]))
    assert model.commissioning.vibration.channels == ("ch0", "ch2")
    table = model.score(healthy * [1, 0, 1], **SAMPLED)
    assert (set(table.state), table.faults.sum()) == ({"normal"}, [])


def test_the_gateway_imports_no_pandas(truss, tmp_path):
    with (
        replaying(truss / "corroded.avro", tmp_path / "port"),
        gateway(truss / "model.kpm", tmp_path / "port", tmp_path / "state") as running,
    ):
        running.until(lambda verdict: verdict["state"] == "damage")
        loaded = Path(f"/proc/{running.process.pid}/maps").read_text()
    assert ("/numba/" in loaded, "/pandas/" in loaded) == (True, False)


def test_every_public_name_loads_and_has_its_docstring():
    assert [name for name in interface.__all__ if not getattr(interface, name).__doc__] == []


@pytest.mark.parametrize(
    ("code", "file"),
    [
        ("import kingpost; kingpost.fit", "kingpost/interface/fitting.py"),
        ("import kingpost; kingpost.load('m').score", "kingpost/interface/model.py"),
        ("from kingpost.edge.monitor import Monitor", "edge/monitor.py"),
    ],
)
def test_an_editor_finds_definitions_with_nothing_installed(code, file):
    import jedi

    project = jedi.Project(ROOT, sys_path=[str(ROOT)], smart_sys_path=False)
    (found,) = jedi.Script(code, project=project).goto(follow_imports=True)
    assert found.module_path.resolve() == ROOT / file


@pytest.mark.slow
def test_the_worked_example(tmp_path):
    command = [sys.executable, ROOT / "examples" / "simulated_bridge.py", "out"]
    said = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert ("Mode at 40.7" in said or "Mode at 40.6" in said) and "Flagged at 06:2" in said
    assert "Have the structure inspected" in (tmp_path / "out" / "report.html").read_text()
