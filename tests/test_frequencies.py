"""Tables of natural frequencies, from the file to the flag."""

import numpy as np
import pandas as pd
import pytest
from command import kingpost, objects, refusal

from kingpost import Cause, InputError, fit, load, read_frequencies

NOON_S = pd.Timestamp("2026-03-13 12:00", tz="UTC").timestamp()


def hourly(first_day, days, seed, factors=(1, 1, 1)):
    """Three modes that fall 0.1 % a degree, with 0.3 % of noise."""
    rng = np.random.default_rng(seed)
    times = pd.date_range(
        pd.Timestamp("2026-05-01") + pd.Timedelta(days=first_day), periods=24 * days, freq="h"
    )
    celsius = 15 + 5 * np.sin(2 * np.pi * times.hour.to_numpy() / 24) + rng.normal(0, 1, len(times))
    hz = np.multiply([4, 5, 10], factors) * (
        1 - 0.001 * (celsius[:, None] - 15) + rng.normal(0, 0.003, (len(times), 3))
    )
    table = pd.DataFrame(hz.round(4), times.rename("time"), ["f1 [Hz]", "f2 [Hz]", "f3 [Hz]"])
    return table.assign(**{"temperature [degC]": celsius.round(1)})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    hourly(0, 14, 0).to_csv(folder / "baseline.csv")
    pd.concat([hourly(14, 5, 1), hourly(19, 2, 2, (1, 0.95, 1))]).to_csv(folder / "later.csv")
    (folder / "said.txt").write_text(
        kingpost("train", "--frequencies", folder / "baseline.csv", "-o", folder / "m.kpm")
    )
    return folder


def test_each_row_gets_a_verdict_and_a_drop_is_named(folder):
    found = pd.DataFrame(objects("score", folder / "m.kpm", folder / "later.csv"))
    assert (len(found), found.time[0]) == (168, "2026-05-15T00:00:00.000+00:00")
    assert (set(found.state[:120]), set(found.state[130:])) == ({"normal"}, {"damage"})
    assert found.reason.iloc[-1].startswith("mode 2 down") and "(f2)" in found.reason.iloc[-1]
    assert (found.score[:120].mean(), found.score[:120].std()) == pytest.approx((0, 1), abs=0.3)
    assert "14 days, 336 rows, usually 60 min apart" in (folder / "said.txt").read_text()


def test_a_dataframe_gives_what_its_file_gives(folder):
    later = pd.read_csv(folder / "later.csv")
    expected = load(folder / "m.kpm").score(folder / "later.csv").drop(columns="file")
    zoned = later.assign(time=pd.to_datetime(later.time, utc=True).dt.tz_convert("Asia/Tokyo"))
    for model in (fit(frequencies=hourly(0, 14, 0)), fit(read_frequencies(folder / "baseline.csv"))):
        for table in (later, later.iloc[::-1, ::-1], zoned, zoned.set_index("time")):
            pd.testing.assert_frame_equal(model.score(table).drop(columns="file"), expected)


def test_an_empty_row_is_unknown_and_an_empty_column_is_named(folder):
    table = hourly(14, 1, 1)
    table.iloc[3, :3], table["f3 [Hz]"] = np.nan, np.nan
    found = load(folder / "m.kpm").score(table)
    assert (found.state.iloc[3], found.cause.iloc[3]) == ("unknown", Cause.EMPTY_ROW)
    assert (found.state.iloc[-1], "f3 not followed" in found.reason.iloc[-1]) == ("normal", True)


def test_it_is_extended_evaluated_and_drawn(folder, tmp_path):
    hourly(14, 5, 1).to_csv(tmp_path / "more.csv")
    hourly(19, 2, 2, (0.9, 0.9, 0.9)).to_csv(tmp_path / "damaged.csv")
    extend = ("train", "--extend", folder / "m.kpm", "-o", tmp_path / "n.kpm", "--frequencies")
    assert objects(*extend, tmp_path / "more.csv", folder / "baseline.csv")[0]["windows"] == 19 * 24
    test = ("--healthy", tmp_path / "more.csv", "--damaged", tmp_path / "damaged.csv")
    (found,) = objects("evaluate", folder / "m.kpm", *test)
    assert (found["false_alarms"], found["detection_rate"]["value"], found["auc"]["model"]["value"]) == (
        0,
        1,
        1,
    )
    assert "in the model's baseline" in refusal("evaluate", tmp_path / "n.kpm", *test)
    said = kingpost("report", folder / "m.kpm", folder / "later.csv", "-o", tmp_path / "r.html")
    assert "The flag was raised on 2026-05-20" in said
    kingpost("report", folder / "m.kpm", "-o", tmp_path / "r.html")
    assert "from the column f2" in (tmp_path / "r.html").read_text()


def test_tables_and_samples_are_not_mixed_up(folder, truss, tmp_path):
    assert "trained with --frequencies" in refusal("score", truss / "model.kpm", folder / "later.csv")
    assert "trained with --frequencies" in refusal("train", folder / "later.csv", "-o", tmp_path / "m.kpm")
    assert "cannot judge a sensor's samples" in refusal("bench", "--model", folder / "m.kpm")
    with pytest.raises(InputError, match="lacks the column f2"):
        load(folder / "m.kpm").score(hourly(14, 1, 1).drop(columns="f2 [Hz]"))
    with pytest.raises(InputError, match="too little data"):
        fit(frequencies=hourly(0, 1, 0)[:11])


@pytest.mark.parametrize(
    "text",
    [
        "time,f1 [Hz],temperature [degC]\n2026-03-13T12:00:00Z,4.01,5\n2026-03-13T15:00+02:00,,-5\n",
        f"time,f1 [Hz],temperature [degC]\n{NOON_S:.0f},4.01,5\n{NOON_S + 3600:.0f},NaN,-5\n",
        f"time [ms],f1,Temp\n{1000 * NOON_S:.0f},4.01,5\n{1000 * NOON_S + 3.6e6:.0f},0,-5\n",
        "\ufeffNorth bridge\r\n\r\nDate;Time;f1 (Hz);T (°C)\r\n"
        "13.03.2026;12:00;4,01;5\r\n13.03.2026;13:00;;\N{MINUS SIGN}5\r\n;;;\r\n",
        "Timestamp\tf1\tf1 std\tDeck\n\tHz\tHz\tdegF\n"
        "3/13/2026 1:00 PM\t-999\t0.1\t23\n3/13/2026 12:00 PM\t4.01\t0.1\t41",
        "time (UTC+01:00),f1_hz,temperature_c\n46094.5416666667,4.01,5\n46094.5833333333,#N/A,-5\n",
        "time f1 [Hz] temp\n2026-03-13 12:00 4.01 5\n2026-03-13 13:00 nan -5\n2026-03-13 12:00 4.01 5\n",
    ],
    ids=[
        "ISO",
        "Unix",
        "milliseconds",
        "German",
        "American, newest first",
        "spreadsheet days",
        "spaces, a row twice",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    table = read_frequencies(tmp_path / "a.csv")
    assert (table.modes, table.time_s.tolist()) == (("f1",), [NOON_S, NOON_S + 3600])
    np.testing.assert_array_equal(table.frequencies_hz, [[4.01], [np.nan]])
    assert table.temperature_c.tolist() == [5, -5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,f1\n01/02/2026,4\n01/03/2026,4\n", "the day or the month first"),
        ("time,f1\n13/02/2026,4\n02/14/2026,4\n", "line 3 has '02/14/2026'"),
        ("time,f1\n0,4\n3600,4\n", "line 2 has '0' for its time"),
        ("time,f1\n2026-03-01,4\n2026-03-02,four\n", "line 3 has 'four'"),
        ("time,f1\n2026-03-01,4,01\n", "line 2 has 3 cells"),
        ("time,f1,f1\n2026-03-01,4,5\n", "more than one column is named 'f1'"),
        (
            "time,mode,frequency [Hz]\n"
            + "".join(f"2026-03-0{1 + n // 2},{n % 2},{4 + n}\n" for n in range(6)),
            "each mode a column",
        ),
        ("time,f1\n", "holds no rows"),
        ("time,x [g]\n2026-03-01,4\n", "is not a table of frequencies"),
    ],
)
def test_a_bad_table_gets_one_line(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    assert cause in refusal("train", "--frequencies", tmp_path / "a.csv", "-o", tmp_path / "m.kpm")
