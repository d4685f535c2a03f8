"""Tables as people really save them."""

import os
import re

import numpy as np
import pytest
from command import kingpost

from kingpost.hw.errors import InputError
from kingpost.hw.recordings import Given, open_recording, open_recordings
from kingpost.hw.recordings.summary import summarise

VALUES = np.random.default_rng(0).normal(0, 0.1, (300, 2)).round(5)


def table(header="time [s],x [g],y [g]", stamp=lambda i: f"{i / 100:.2f}", factor=1):
    return "".join(
        [f"{header}\n", *(f"{stamp(i)},{x:.6f},{y:.6f}\n" for i, (x, y) in enumerate(factor * VALUES))]
    )


CLEAN = table()


def opened(tmp_path, text, *given):
    (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return open_recording(tmp_path / "a.csv", Given(*given))


SAVED = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "aligned with spaces": table("t_s,x_g,y_g").replace(",", "   "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "a title": "North pier, 3 March\n\n" + CLEAN,
    "comments": "# logger 4\n" + CLEAN.replace("1.50,", "# lorry\n1.50,"),
    "empty rows": CLEAN.replace("1.50,", "\n,,\n1.50,") + ",,\n\n",
    "a closing separator": CLEAN.replace("\n", ",\n"),
    "no last newline": CLEAN.rstrip(),
    "a row of units": table("time,x,y\n(s),(g),(g)"),
    "units twice": table("time [s],x [g],y (g)\ns,g,g"),
    "typeset minus signs": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "a short empty row": CLEAN.replace("1.50,", ",\n1.50,"),
    "milliseconds and mg": table("time (ms),x (mg),y (mg)", lambda i: 10 * i, 1000),
    "metres": table("time [s],x [m/s²],y [m/s^2]", factor=9.80665),
    "dates": table("when,x [g],y [g]", lambda i: f"2026-03-01T10:00:{i / 100:06.3f}Z"),
    "past midnight": table(
        "when,x [g],y [g]", lambda i: f"23:59:{59 + i / 100:.2f}" if i < 100 else f"00:00:{i / 100 - 1:05.2f}"
    ),
    "an index column": table(",time [s],x [g],y [g]", lambda i: f"{i},{i / 100}"),
    "another quantity": table("time [s],load [kN],x [g],y [g]", lambda i: f"{i / 100},{i % 7}"),
}


@pytest.mark.parametrize("form", SAVED)
def test_gives_the_same_samples(tmp_path, form):
    found = opened(tmp_path, SAVED[form])
    assert (found.rate_hz, found.channels) == (100, ("x", "y"))
    assert found.to_array() == pytest.approx(VALUES, abs=1e-6)


def test_a_bare_column_needs_its_rate_and_unit(tmp_path):
    text = "".join(f"{x}\n" for x in VALUES[:, 0])
    assert opened(tmp_path, text, 50, "mg").to_array()[:, 0] == pytest.approx(VALUES[:, 0] / 1000)
    with pytest.raises(InputError, match="does not state its sample rate or unit"):
        opened(tmp_path, text)


def test_rounded_stamps_give_the_true_rate_and_no_gaps(tmp_path):
    found = summarise(opened(tmp_path, table(stamp=lambda i: f"{i / 1651.6:.4f}")))
    assert (found.rate_hz, found.gaps) == (pytest.approx(1651.6, rel=1e-3), 0)


def test_missing_rows_are_a_gap(tmp_path):
    lines = CLEAN.splitlines(keepends=True)
    found = summarise(opened(tmp_path, "".join(lines[:100] + lines[140:])))
    assert (found.rate_hz, found.gaps, found.lost_samples) == (100, 1, 40)


def test_an_empty_cell_is_not_a_zero(tmp_path):
    text = CLEAN.replace(f"1.50,{VALUES[150, 0]:.6f}", "1.50,")
    assert np.argwhere(np.isnan(opened(tmp_path, text).to_array())).tolist() == [[150, 0]]


def test_a_spreadsheet_error_is_a_missing_value_and_not_a_comment(tmp_path):
    found = opened(tmp_path, "#DIV/0!,0.1\n0.2,0.3\n#N/A,0.5\n0.1,0.2\n", 100, "g").to_array()
    assert np.isnan(found[:, 0]).tolist() == [True, False, True, False]


def test_an_empty_temperature_log_is_named(tmp_path):
    (tmp_path / "log.csv").touch()
    with pytest.raises(InputError, match=r"log\.csv: holds no rows"):
        open_recordings([], Given(), tmp_path / "log.csv")


def test_a_cut_last_row_is_left_out_with_a_warning(tmp_path, caplog):
    assert len(opened(tmp_path, CLEAN[:-14]).to_array()) == 299
    assert "cut short" in caplog.text


@pytest.mark.parametrize(
    ("text", "given", "cause"),
    [
        (CLEAN.replace("1.50,", "1.50,oops"), (), "line 152"),
        (CLEAN.replace("0.00,", "about 0.00,", 1), (), "line 2 "),
        (CLEAN.replace("1.50,", ","), (), "data row 151 has no readable time stamp"),
        (re.sub(r"-([\d.]+)", r"(\1)", CLEAN), (), "is not a row of 3 values"),
        (re.sub(r"(?m)(?<=\d)$", " g", CLEAN), (), "column 'y' holds text such as"),
        (table(stamp=lambda i: i % 200 / 100), (), "time runs backwards at data row 201"),
        (table("time,x [g],y [g]", lambda i: 5 * i), (), "steps by 5 and has no unit"),
        (table("time [s],x [V],y [V]"), (100, "g"), "no column is an acceleration"),
        (table("time [s],x [g],x [g]"), (), "more than one column is named 'x'"),
        (CLEAN, (200,), "sampled at 100 Hz, but --rate says 200"),
        (CLEAN, (100, "mg"), "is in g, but --unit says mg"),
        (CLEAN.encode("utf-16"), (), "not UTF-8"),
        ("12,34\n15,21\n11,56\n", (100, "g"), "one number or two"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, text, given, cause):
    with pytest.raises(InputError, match=cause):
        opened(tmp_path, text, *given).to_array()


@pytest.mark.parametrize(
    "title",
    [
        "Sample rate: 100 Hz\nUnits: mg",
        "# fs=0,1 kHz\n# unit = mg",
        "Sampling Frequency (Hz),100\nUnit,mg",
        "ODR 100\nUnits\tmg",
    ],
)
def test_a_rate_and_a_unit_above_the_table(tmp_path, title):
    found = opened(
        tmp_path, f"{title}\n\nx,y\n" + "".join(f"{1000 * x:.3f},{1000 * y:.3f}\n" for x, y in VALUES)
    )
    assert found.rate_hz == 100
    assert found.to_array() == pytest.approx(VALUES, abs=1e-6)


@pytest.mark.parametrize(
    "title", ["Sample rate: 1,000 Hz", "Sample rate: 10 ms", "FS: 2 g", "FS: 2", "fs=100\nfs=200"]
)
def test_a_title_that_may_mean_something_else_is_no_rate(tmp_path, title):
    with pytest.raises(InputError, match="does not state its sample rate"):
        opened(tmp_path, f"{title}\n\nx [g],y [g]\n" + "".join(f"{x},{y}\n" for x, y in VALUES))


def test_the_time_column_beats_a_rounded_title(tmp_path):
    found = opened(tmp_path, "Sample rate: 1650 Hz\n" + table(stamp=lambda i: f"{i / 1651.6:.7f}"))
    assert found.rate_hz == pytest.approx(1651.6, abs=0.01)


@pytest.mark.parametrize("between", [" ", ","], ids=["one column", "two columns"])
@pytest.mark.parametrize(
    ("first", "later", "days", "dated"),
    [
        ("01.03.2026", "03.03.2026", 2, True),
        ("01-Mar-2026", "02-Mar-2026", 1, True),
        ("1 March 2026", "1 April 2026", 31, True),
        ("2026/03/01", "2026/03/02", 1, True),
        ("01/03/2026", "02/03/2026", 1, False),
        ("03/01/26", "03/02/26", 1, False),
    ],
)
def test_days_between_dates_are_a_gap(tmp_path, between, first, later, days, dated):
    title = "time" if between == " " else "date,time"
    text = table(
        f"{title},x [g],y [g]", lambda i: f"{first if i < 200 else later}{between}12:00:{i / 100:05.2f}"
    )
    found = summarise(opened(tmp_path, text))
    assert (found.rate_hz, found.lost_samples) == (100, days * 8_640_000)
    assert found.started_s == (1_772_366_400 if dated else None)


@pytest.mark.parametrize("per_s", [10**3, 10**9])
def test_a_phones_unix_time_needs_no_unit(tmp_path, per_s):
    found = opened(tmp_path, table("time,x [g],y [g]", lambda i: (177_236_640_000 + i) * per_s // 100))
    assert (found.rate_hz, found.started_s) == pytest.approx((100, 1_772_366_400))


def test_volts_and_counts_are_scaled_and_channels_are_chosen_by_name(tmp_path):
    volts = table("time [s],x [V],y [mV]")
    assert opened(tmp_path, volts, None, None, None, (100,)).to_array() == pytest.approx(
        VALUES * [10, 0.01], abs=1e-5
    )
    found = opened(tmp_path, table("time [s],x,y"), None, None, ("y", "x"), None, (2, -4))
    assert found.channels == ("y", "x")
    assert found.to_array() == pytest.approx(VALUES[:, ::-1] / [2, -4], abs=1e-6)
    with pytest.raises(InputError, match="y is in kn"):
        opened(tmp_path, table("time [s],x [g],y [kN]"), None, None, ("y",))


def test_a_name_that_the_terminal_cannot_show(tmp_path):
    (tmp_path / "a.csv").write_text(table("time [s],Brücke [g],y [g]"))
    assert "Br\\xfccke" in kingpost(
        "inspect", tmp_path / "a.csv", env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )


def test_a_real_logger_file(data):
    path = data / "unibw" / "load_test.csv"
    found = open_recording(path)
    assert (found.rate_hz, len(found.ignored)) == (100, 3)
    assert found.to_array()[:, 0] == pytest.approx(np.loadtxt(path, delimiter=",", skiprows=1, usecols=1))


def test_real_volts_are_not_taken_for_g(data):
    with pytest.raises(InputError, match=r"no column is an acceleration.*Voltage"):
        open_recording(data / "dropbear" / "test0.txt", Given(5000, "g"))
