"""The list of labels, as people save it."""

import pytest

from kingpost.hw.errors import InputError
from kingpost.train.data.labels import read_labels


@pytest.fixture
def read(tmp_path):
    (tmp_path / "runs").mkdir()
    for name in ("a.csv", "b.csv", "runs/c d.csv"):
        (tmp_path / name).touch()

    def of(text):
        (tmp_path / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        found = read_labels(tmp_path / "labels.csv")
        return {label: [path.name for path in paths] for label, paths in found.items()}

    return of


@pytest.mark.parametrize(
    "text",
    [
        "file,label\na.csv,healthy\nb.csv,Bolt 2\nruns/c d.csv,Bolt 2\n",
        "\ufeffFile;Label\r\na.csv;Healthy\r\nb.csv;Bolt 2\r\nruns\\c d.csv;bolt  2",
        "Campaign 3\n\nlabel\tnote\tfile\nHEALTHY \t\ta.csv\n"
        '\t\t\n"Bolt 2"\tx\tb.csv\nBolt 2\t\truns/c d.csv\n',
        "file, label,\na.csv, healthy,\nfile,label\nb.csv,Bolt 2\n./b.csv,Bolt 2\nruns/c d.csv,Bolt 2\n,,\n",
    ],
)
def test_everyday_forms_read_alike(read, text):
    assert read(text) == {"healthy": ["a.csv"], "Bolt 2": ["b.csv", "c d.csv"]}


def test_a_label_stays_text(read):
    assert list(read('file,label\na.csv,01\nb.csv,"=1, NA"\n')) == ["01", "=1, NA"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.csv,healthy\n", "needs a header"),
        ("file,label\n", "lists no recording"),
        ("file,label\na.csv,healthy\nb.csv\n", "line 3: has no label"),
        ("file,label\nz.csv,healthy\n", "line 2: there is no file"),
        ("file,label\na.csv,healthy\nruns/../a.csv,cut\n", "both 'healthy' and 'cut'"),
        ("file,label\na.csv,cut, north\n", "more cells than the header"),
        ("file,label\na.csv,cut\0\n", "control character"),
        ("file,label\na.csv,Unlike any state I know\n", "cannot be a label"),
        ("file,label\na.csv,gebräunt\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_list_names_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
