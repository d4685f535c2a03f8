"""Text as particular loggers and spreadsheets lay it out. The files are made here, from their layouts."""

import numpy as np
import pytest

from kingpost.hw.errors import InputError
from kingpost.hw.recordings import Given, open_recording
from kingpost.hw.recordings.summary import summarise

X = np.random.default_rng(1).normal(0, 0.1, (300, 2)).round(5)
NOON_S = 1_772_366_400


@pytest.fixture
def opened(tmp_path):
    def read(head, row, tail="", **given):
        rows = "".join(
            row.format(x=x, y=y, i=i, t=i / 100, half=i / 200, day=46082.5 + i / 864e4) + "\n"
            for i, (x, y) in enumerate(X)
        )
        (tmp_path / "a.csv").write_text(f"{head}\n{rows}{tail}")
        return open_recording(tmp_path / "a.csv", Given(**given))

    return read


@pytest.mark.parametrize(
    ("head", "row", "tail", "started_s"),
    [
        (
            '"TOA5","Bridge","CR6"\n"TIMESTAMP","RECORD","x","y","PTemp_C","BattV"\n'
            '"TS","RN","g","g","Deg C","Volts"\n"","","Smp","Smp","Smp","Smp"',
            '"2026-03-01 12:00:{t:05.2f}",{i},{x},{y},31.5,12.6',
            "",
            NOON_S,
        ),
        (
            ";Title, X16\n;DeadbandTimeout, 5,sec\n;Headers, time,x [g],y [g]",
            "{t},{x},{y}",
            ";shutdown: switched off\n",
            None,
        ),
        ("Events\n1\tstarted\t0\n2\tstopped\t3\n\nTime (s)\tx (g)\ty (g)", "{t}\t{x}\t{y}", "", None),
        ("Time\tx\ty\ns\tg\tg\n" + "\t".join(["T0 =01.03.2026 12:00:00"] * 3), "{t}\t{x}\t{y}", "", None),
        ('"Date Time, GMT-05:00",x [g],y [g]', "2026-03-01 07:00:{t:05.2f},{x},{y}", "", NOON_S),
        ("Time,x [g],y [g]", "{day:.11f},{x},{y}", "", NOON_S),
        ("Sample interval (ms),10\nUnits: g\nNo.,x,y,Strain1,Battery", "{i},{x},{y},100,12.6", "", None),
    ],
    ids=["Campbell", "remarks after ;", "events first", "a row of starts", "a zone", "days", "an interval"],
)
def test_they_give_the_same_samples(opened, head, row, tail, started_s):
    found = opened(head, row, tail)
    assert (found.channels, found.rate_hz, found.started_s) == (("x", "y"), 100, started_s)
    assert found.to_array() == pytest.approx(X)
    assert summarise(found).temperature_c is None


def test_the_temperature_is_the_structures_or_the_one_named(opened, caplog):
    head, row = "t [s],x [g],CPU temp [C],Deck temp [C],Air temp [C]", "{t},{x},55,9,4"
    assert summarise(opened(head, row, channels=("x", "Air temp"))).temperature_c == [4, 4]
    assert not caplog.text
    assert summarise(opened(head, row)).temperature_c == [9, 9]
    assert "Deck temp, Air temp, the first is used" in caplog.text


@pytest.mark.parametrize("names", [("Pier (A)", "Pier (C)", "Pier (G)"), ("acc_a", "acc_f", "acc_g")])
def test_letters_that_count_sensors_are_not_units(opened, names):
    found = opened(f"Units: mg\ntime,{','.join(names)}", "{t},{x},{y},{x}")
    assert found.channels == names
    assert found.to_array() == pytest.approx(X[:, [0, 1, 0]] / 1000)


@pytest.mark.parametrize(
    ("head", "row", "cause"),
    [
        ("time [s],sensor,z [g]", "{t},1,{x}\n{t},2,{y}", "a row for each 'sensor'"),
        ("Time 1 [s],x [g],Time 2 [s],y [g]", "{t},{x},{half},{y}", "different rates"),
    ],
)
def test_what_would_give_a_wrong_rate_is_refused(opened, head, row, cause):
    with pytest.raises(InputError, match=cause):
        opened(head, row)
