"""Other people's formats, against their own libraries and others' writers."""

import datetime
import zipfile

import hdf5storage
import lvm_read
import numpy as np
import obspy
import pymseed
import pytest
import pyuff
from command import kingpost, objects, refusal
from nptdms import ChannelObject, TdmsFile, TdmsWriter
from scipy.io import savemat

from kingpost import read
from kingpost.hw.errors import InputError
from kingpost.hw.recordings import Given, open_recording, open_recordings
from kingpost.hw.recordings.formats import lvm, mseed, tdms, traces
from kingpost.hw.recordings.summary import summarise

G = 9.80665
X = np.random.default_rng(0).normal(0, 0.1, (3000, 2)).round(6)
BEGAN = datetime.datetime(2026, 3, 1, 12, tzinfo=datetime.UTC)


@pytest.fixture(autouse=True)
def in_small_pieces(monkeypatch):
    monkeypatch.setattr(traces, "BLOCK_VALUES", 1400)
    monkeypatch.setattr(mseed, "BLOCK_VALUES", 1400)
    monkeypatch.setattr(mseed, "STRETCH_BYTES", 3000)
    monkeypatch.setattr(tdms, "WHOLE_BYTES", 30_000)
    monkeypatch.setattr(lvm, "_STRETCH_CHARS", 40_000)


def check(path, rate_hz, expected, names=None, /, **given):
    found = open_recording(path, Given(**given))
    assert found.rate_hz == pytest.approx(rate_hz, rel=1e-5)
    assert found.to_array() == pytest.approx(np.reshape(expected, (len(expected), -1)), rel=1e-6, abs=1e-9)
    assert names is None or found.channels == names
    return found


@pytest.mark.parametrize(
    ("name", "rate_hz", "columns", "factors"),
    [
        ("footbridge/testVI_1.lvm", 1651.61, [1], 1),
        ("footbridge/testVI_2.lvm", 1651.61, [1], 1),
        ("footbridge/TestBridge_1.lvm", 6400, [1, 2, 3], 1),
        ("formats/lvm/long_single_header_multi_ch.lvm", 1023.54, [0, 1, 2], [1, 1 / G, 1 / G]),
        ("formats/lvm/multi_time_column.lvm", 51200, [3], 1),
        ("formats/lvm/no_decimal_separator.lvm", 4000, [1, 3, 5], 1),
        ("formats/lvm/short.lvm", 25600, [1], 1 / G),
    ],
)
def test_real_lvm(data, name, rate_hz, columns, factors):
    theirs = lvm_read.read(str(data / name), read_from_pickle=False, dump_file=False)
    assert summarise(check(data / name, rate_hz, theirs[0]["data"][:, columns] * factors)).gaps == 0


def test_a_rounded_step_gives_way_to_the_true_rate(data):
    assert open_recording(data / "formats/lvm/long_single_header_multi_ch.lvm", Given(1024)).rate_hz == 1024


def test_real_tdms_uff_and_text(data):
    volts = TdmsFile.read(data / "formats/tdms/raw1.tdms")["Layer Data"]["Second Chan"][:]
    check(
        data / "formats/tdms/raw1.tdms",
        50_000,
        volts * 10,
        channels=("Second*",),
        sensitivity_mv_per_g=(100,),
    )
    sweeps = [
        channel[:] for channel in TdmsFile.read(data / "formats/tdms/big_endian.tdms").groups()[0].channels()
    ]
    assert (
        check(data / "formats/tdms/big_endian.tdms", 1000, np.transpose(sweeps), unit="g").started_s is None
    )
    for name, rate_hz, factor in (
        ("binary8byte", 100, 1),
        ("time-history-not-all-columns-filled", 20_000, 1 / G),
    ):
        path = data / f"formats/uff58/{name}.uff"
        check(path, rate_hz, pyuff.UFF(str(path)).read_sets(0)["data"] * factor)
    for path in sorted((data / "dropbear").glob("test*.txt")):
        theirs = np.loadtxt(path, skiprows=9, usecols=(1, 0)) * [1000 / 10, 1000 / 100]
        names = ("Accel", "Low G Accel")
        check(path, 5000, theirs, names, channels=names, sensitivity_mv_per_g=(10, 100))
    for path in sorted((data / "qugs").glob("*.csv")):
        check(path, 1024, np.loadtxt(path), rate_hz=1024, unit="g")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("lvm/with_comments.lvm", "no column is an acceleration"),
        ("lvm/with_empty_fields.lvm", "does not state its unit"),
        ("tdms/Digital_Input.tdms", "different rates.*--channels"),
        ("tdms/raw1.tdms", "--sensitivity"),
        ("tdms/raw_timestamps.tdms", "does not state its unit"),
        ("uff58/Sample_UFF58b_bin.uff", r"no column is an acceleration.*\[Pa\]"),
        ("uff58/sample_dataset58_psd.uff", "spectrum"),
    ],
)
def test_real_files_of_other_things_are_refused_with_the_cause(data, name, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(data / "formats" / name)


def write_tdms(path):
    timed = {"wf_increment": 0.005, "wf_start_time": np.datetime64("2026-03-01T12:00:00")}
    with TdmsWriter(path) as writer:
        for part in np.split(X, 10):
            deck = [
                ChannelObject("g", name, part[:, c] * G, timed | {"unit_string": "m/s^2"})
                for c, name in enumerate("xy")
            ]
            strain = ChannelObject("g", "strain", part[:7, 0].copy(), {"unit_string": "Strain"})
            writer.write_segment(
                [*deck, strain, ChannelObject("g", "air", np.full(1, 50.0), {"unit_string": "Deg F"})]
            )


def write_mseed(path, pieces=((0, 0, 3000), (1, 0, 3000))):
    stream = obspy.Stream()
    for column, start, stop in pieces:
        header = {"station": "BR", "channel": ("HNE", "HNZ", "HHZ")[column], "sampling_rate": 200}
        header["starttime"] = obspy.UTCDateTime(BEGAN) + start / 200
        stream += obspy.Trace(np.int32(np.rint(1e6 * X[start:stop, column % 2])), header)
    stream.write(path, "MSEED", reclen=512)


def write_mat(path, variables, new=False):
    if new:
        hdf5storage.savemat(str(path), variables, store_python_metadata=False, truncate_existing=True)
    else:
        savemat(path, variables)


def write_uff(path):
    common = {"func_type": 1, "rsp_dir": 3, "ref_node": 1, "ref_dir": 1, "abscissa_spacing": 1, "binary": 0}
    common |= {"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0}
    sets = [
        pyuff.prepare_58(
            rsp_node=c + 1, data=X[:, c], x=np.arange(3000) / 200, ordinate_axis_units_lab="g", **common
        )
        for c in range(2)
    ]
    pyuff.UFF(str(path)).write_sets(sets, "overwrite")


def write_lvm(path, times="One", starts=(0, 1000, 2000), restarting=False):
    text = f"LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\nX_Columns\t{times}\n"
    text += "***End_of_Header***\t\n"
    for rows, start in zip(np.split(X, len(starts)), starts, strict=True):
        clock = f"12:00:{start / 200 * restarting:09.6f}"
        fields = {"Samples": len(rows), "Date": "2026/03/01", "Time": clock, "Y_Unit_Label": "g"}
        fields |= {"X_Dimension": "Time", "X0": start / 200 * (not restarting), "Delta_X": 0.005}
        text += "\t\nChannels\t2\t\t\n" + "".join(
            f"{key}\t{value}\t{value}\t\n" for key, value in fields.items()
        )
        text += "***End_of_Header***\t\t\t\nX_Value\tx\ty\tComment\n"
        for row, (x, y) in enumerate(rows, start * (not restarting)):
            text += f"{row / 200:.6f}" * (times == "One") + f"\t{x:.6f}\t{y:.6f}\n"
    path.write_text(text.replace(".", ","), newline="\r\n")


def test_tdms(tmp_path, caplog):
    write_tdms(path := tmp_path / "a.tdms")
    found = check(path, 200, X, ("x", "y"))
    assert (found.started_s, found.ignored, summarise(found).temperature_c) == (
        BEGAN.timestamp(),
        ("strain [Strain]",),
        [10, 10],
    )
    path.write_bytes(path.read_bytes()[:-1000])
    cut = open_recording(path).to_array()
    assert 2700 <= len(cut) < 3000
    assert cut == pytest.approx(X[: len(cut)])
    assert "cut short" in caplog.text


def test_tdms_with_a_channel_of_dates(tmp_path):
    rows = np.r_[0:1000, 1500:3500]
    dates = np.datetime64("2026-03-01T12:00:00") + rows * np.timedelta64(5000, "us")
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment(
            [ChannelObject("g", "Stamp", dates), ChannelObject("g", "z (g)", X[:, 0].copy())]
        )
    found = check(tmp_path / "a.tdms", 200, X[:, 0], ("z",))
    assert (found.started_s, summarise(found).lost_samples) == (BEGAN.timestamp(), 500)


@pytest.mark.parametrize("restarting", [False, True])
@pytest.mark.parametrize("times", ["One", "No"])
def test_lvm_segments_follow_on_or_leave_a_gap(tmp_path, times, restarting):
    write_lvm(tmp_path / "a.lvm", times, (0, 1000, 2400), restarting)
    found = summarise(check(tmp_path / "a.lvm", 200, X, ("x", "y")))
    assert (found.gaps, found.lost_samples, found.started_s) == (1, 400, BEGAN.timestamp())


def test_uff(tmp_path):
    write_uff(tmp_path / "a.uff")
    check(tmp_path / "a.uff", 200, X, ("1+Z", "2+Z"))


def test_miniseed_with_a_gap_an_overlap_a_hole_in_one_channel_and_a_seismometer(tmp_path):
    pieces = [(0, 0, 1000), (0, 900, 2000), (0, 2500, 3000), (1, 100, 2000), (1, 2500, 3000), (2, 0, 3000)]
    write_mseed(path := tmp_path / "a.mseed", pieces)
    with pytest.raises(InputError, match="--counts-per-g"):
        open_recording(path)
    found = open_recording(path, Given(counts_per_g=(1e6,)))
    expected = X.copy()
    expected[:100, 1] = np.nan
    assert (found.channels, found.rate_hz, found.started_s) == (("BR.HNE", "BR.HNZ"), 200, BEGAN.timestamp())
    assert found.to_array() == pytest.approx(np.delete(expected, np.s_[2000:2500], axis=0), nan_ok=True)
    assert (summarise(found).gaps, summarise(found).lost_samples) == (1, 500)


@pytest.mark.parametrize("version", [2, 3])
def test_interleaved_miniseed_reads_whole_and_says_when_it_is_cut(tmp_path, caplog, version):
    counts, records = np.int32(np.rint(1e6 * X)), []
    for start in range(0, 3000, 250):
        for column in (0, 1):
            with pymseed.MS3TraceList() as part:
                began_s = BEGAN.timestamp() + start / 200
                samples = counts[start : start + 250, column].tolist()
                part.add_data(f"FDSN:XX_BR__H_N_{column}", samples, "i", 200, starttime_seconds=began_s)
                records += part.generate(max_record_length=512, format_version=version)
    (path := tmp_path / "a.mseed").write_bytes(whole := b"".join(records))
    check(path, 200, X, counts_per_g=(1e6,))
    assert "cut short" not in caplog.text
    path.write_bytes(whole[:-7])
    found = open_recording(path, Given(counts_per_g=(1e6,))).to_array()
    assert "cut short" in caplog.text
    assert found[:2750] == pytest.approx(X[:2750])
    assert np.isnan(found[-1, 1])


@pytest.mark.parametrize("new", [False, True], ids=["v5", "v7.3"])
class TestMatlab:
    def test_a_matrix_either_way_round_with_its_settings(self, tmp_path, new):
        for matrix in (X, X.T):
            names = np.array(["north", "south"], object)
            write_mat(
                tmp_path / "a.mat",
                {"run": {"acc": matrix * G, "Fs": 200.0, "unit": "m/s^2", "labels": names}},
                new,
            )
            check(tmp_path / "a.mat", 200, X, ("north", "south"))

    def test_vectors_with_times_and_a_temperature(self, tmp_path, new):
        times = np.r_[0:1000, 1100:3100] / 200
        write_mat(tmp_path / "a.mat", {"t": times, "x": X[:, 0], "y": X[:, 1], "temp": np.full(30, 7.0)}, new)
        found = summarise(check(tmp_path / "a.mat", 200, X, ("x", "y"), unit="g"))
        assert (found.lost_samples, found.temperature_c) == (100, [7, 7])

    def test_times_in_the_first_column_as_matlab_counts_days(self, tmp_path, new):
        days = 740042.5 + np.arange(3000) / 200 / 86400
        write_mat(tmp_path / "a.mat", {"data": np.column_stack([days, X]), "unit": "g"}, new)
        assert check(tmp_path / "a.mat", 200, X).started_s == BEGAN.timestamp()

    def test_two_matrices_are_ambiguous(self, tmp_path, new):
        write_mat(tmp_path / "a.mat", {"acc": X, "strain": 9 * X, "dt": 0.005}, new)
        with pytest.raises(InputError, match=r"several arrays.*--channels 'acc\*'"):
            open_recording(tmp_path / "a.mat", Given(unit="g"))
        check(tmp_path / "a.mat", 200, X, ("acc_0", "acc_1"), unit="g", channels=("acc*",))

    def test_the_layout_of_kw51(self, tmp_path, new):
        sensors = {"tdata": X * G, "fs": 825.8, "sdn": 740042.5 + np.arange(3000) / 825.8 / 86400}
        weather = {"data": np.array([[80.0, 4.5]] * 3), "labels": np.array(["rhBD31A", "tBD31A"], object)}
        variables = {
            "predat_a": sensors | {"labels": np.array(["aBD11Az", "aBD17Ay"], object)},
            "predat_env": weather,
        }
        write_mat(tmp_path / "a.mat", variables, new)
        found = summarise(check(tmp_path / "a.mat", 825.8, X, ("aBD11Az", "aBD17Ay")))
        assert (found.started_s, found.temperature_c) == (BEGAN.timestamp(), [4.5, 4.5])


def write_z24_hour(path):
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in (("03", X[:, 0]), ("05", X[:, 1]), ("car", X[:50, 0])):
            lines = [f"{path.stem}{name}", len(values), 0.01, *values, "Timehistories end here", "a footer"]
            archive.writestr(f"{path.stem}{name}.aaa", "\r\n".join(map(str, lines)))


def test_the_layouts_of_z24(tmp_path):
    savemat(tmp_path / "01setup01.mat", {"data": X, "labelshulp": np.array(["139V ", "R1V  "])})
    check(tmp_path / "01setup01.mat", 100, X[:, 1], ("R1V",), channels=("R*",))
    write_z24_hour(tmp_path / "01C14.zip")
    check(tmp_path / "01C14.zip", 100, X, ("03", "05"))


WRITERS = {
    "tdms": write_tdms,
    "mseed": write_mseed,
    "uff": write_uff,
    "lvm": write_lvm,
    "zip": write_z24_hour,
    "mat": lambda path: write_mat(path, {"x": X, "fs": 200.0, "unit": "g"}),
    "7.mat": lambda path: write_mat(path, {"x": X, "fs": 200.0, "unit": "g"}, True),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_that_is_cut_or_is_something_else_gives_true_samples_or_a_refusal(tmp_path, rng, kind):
    WRITERS[kind](path := tmp_path / f"a.{kind}")
    whole, refused = path.read_bytes(), 0
    for spoilt in (
        rng.bytes(5000),
        b"some words\n",
        *(whole[:size] for size in rng.integers(1, len(whole), 25)),
    ):
        path.write_bytes(spoilt)
        try:
            found = open_recording(path, Given(counts_per_g=(1e6,))).to_array()[:-1]
        except InputError as error:
            refused += str(path) in str(error)
        else:
            expected = np.where(np.isnan(found), np.nan, X[: len(found), : found.shape[1]])
            assert found == pytest.approx(expected, nan_ok=True)
    assert refused >= 2


def test_folders_and_patterns_are_in_order_and_pass_over_notes(tmp_path):
    for number in (10, 9):
        np.save(tmp_path / f"day{number}.npy", X[: 100 * number])
    (tmp_path / "README.txt").write_text("Recorded on the north span.\n")
    (tmp_path / "._day9.npy").write_bytes(b"what macOS leaves")
    for named in (tmp_path, tmp_path / "day*"):
        assert [found["samples"] for found in objects("inspect", named, "--rate", 100, "--unit", "g")] == [
            900,
            1000,
        ]
    assert "matches no recording" in refusal("inspect", tmp_path / "night*")


def test_dated_files_in_a_folder_go_by_their_dates(tmp_path):
    for name, day in (("april", 4), ("march", 3)):
        rows = (f"2026-0{day}-01 00:00:0{i / 100:.2f},{X[i, 0]}" for i in range(300))
        (tmp_path / f"{name}.csv").write_text("\n".join(["time,z [g]", *rows]))
    assert [found.path.stem for found in open_recordings([tmp_path], Given(), None)] == ["march", "april"]


def test_one_files_date_settles_how_to_read_anothers(tmp_path, caplog):
    def order(*dates):
        for name, date in zip("ab", dates, strict=True):
            rows = (f"{date} 09:00:0{i / 100:.2f},{X[i, 0]}" for i in range(300))
            (tmp_path / f"{name}.csv").write_text("\n".join(["time,z [g]", *rows]))
        return [
            (found.path.stem, bool(found.started_s)) for found in open_recordings([tmp_path], Given(), None)
        ]

    assert order("05/12/2026", "30/11/2026") == [("b", True), ("a", True)]
    assert order("06/12/2026", "05/12/2026") == [("b", False), ("a", False)]
    assert not caplog.text
    assert order("01/12/2026", "12/11/2026") == [("a", False), ("b", False)]
    assert "do not settle the order" in caplog.text


def test_volts_train_extend_and_score(truss, tmp_path):
    (tmp_path / "baseline").mkdir()
    for name, source in (("baseline/a", "baseline"), ("b", "healthy")):
        samples = read(truss / f"{source}.avro").to_array()[:24_000]
        said = {"wf_increment": 0.005, "unit_string": "Volts"}
        with TdmsWriter(tmp_path / f"{name}.tdms") as writer:
            writer.write_segment(
                [ChannelObject("g", f"ai{c}", samples[:, c] / (1 + c), said) for c in range(3)]
            )
    given = ("--channels", "ai2,ai1", "--sensitivity", "333.333,500")
    kingpost("train", tmp_path / "baseline", "-o", tmp_path / "m.kpm", *given)
    assert {v["state"] for v in objects("score", tmp_path / "m.kpm", tmp_path / "b.tdms", *given)} == {
        "normal"
    }
    said = kingpost(
        "train", "--extend", tmp_path / "m.kpm", tmp_path / "b.tdms", "-o", tmp_path / "n.kpm", *given
    )
    assert "4 min" in said
