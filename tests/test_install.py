"""The gateway as a user installs it: outside the checkout, and without TensorFlow."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from command import kingpost, over_serial, refusal, states

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def call(*arguments, **options):
    return subprocess.run(
        list(map(str, arguments)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository that holds the working tree as it is now."""
    copy = tmp_path_factory.mktemp("source")
    left_out = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, copy, symlinks=True, ignore=left_out, dirs_exist_ok=True)
    for command in ("init", "add .", "-c user.name=test -c user.email=test@invalid commit -m copy"):
        call("git", *command.split(), cwd=copy)
    return copy


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    venv.create(folder, with_pip=True)
    return folder / "bin" / "python"


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_gateway_runs_a_bundle(source, python, truss, tmp_path, monkeypatch, origin):
    package = f"git+{source.as_uri()}"
    if origin == "wheel":
        call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    call(python, "-m", "pip", "uninstall", "--yes", "kingpost")
    call(python, "-m", "pip", "install", "--no-compile", package)
    assert "tensorflow" not in call(python, "-m", "pip", "list")
    monkeypatch.chdir(tmp_path)
    Path("train.py").write_text("raise SystemExit('the user has a train.py of their own')")
    program = python.with_name("kingpost")
    found = over_serial(truss / "model.kpm", truss / "corroded.avro", tmp_path, program=program)
    assert states(found)[-1] == "damage"
    kingpost("report", "--state", "state of corroded", "--alarm", "-o", "alarm.html", program=program)
    assert "times real time" in kingpost("bench", "--state", "state of corroded", program=program)
    assert "holds no model" in refusal("bench", "--state", tmp_path, program=program)
    Path("a.tdms").write_text("any")
    assert "on the workstation" in refusal("inspect", "a.tdms", program=program)
    ni = ("check", "--source", "ni:Dev1/ai0", "--rate", 100, "--sensitivity", 100)
    assert "needs the ni extra" in refusal(*ni, program=program)
    assert "on the workstation" in refusal("train", truss / "baseline.avro", "-o", "m.kpm", program=program)


def test_the_demo_turns_from_normal_to_damage(tmp_path):
    said = kingpost("demo", tmp_path / "demo")
    assert said.index(" normal ") < said.index("from here on") < said.index(" damage ")
    assert "Have the structure inspected" in (tmp_path / "demo" / "report.html").read_text()
