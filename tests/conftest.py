import fcntl
import os
import shutil
from pathlib import Path

import hypothesis
import numpy as np
import pytest
from command import kingpost, require
from sites import Site

from kingpost import fit, load

hypothesis.settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--ports", metavar="A,B", help="two real serial ports, joined by a null-modem cable")


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames or item.get_closest_marker("hardware"):
            item.add_marker("slow")


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    folder = Path(os.environ.get("KINGPOST_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
    require((folder / "palisaden").is_dir(), f"real recordings in {folder}; set KINGPOST_DATA")
    return folder


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Gives the folder that a function fills. The first worker to ask runs it, and the others wait."""
    base = tmp_path_factory.getbasetemp()
    shared = base if worker_id == "master" else base.parent

    def folder_of(make):
        folder = shared / make.__name__
        with (shared / f"{make.__name__}.lock").open("a+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not os.fstat(lock.fileno()).st_size:
                shutil.rmtree(folder, ignore_errors=True)  # what a failed attempt left
                folder.mkdir()
                make(folder)
                lock.write("made")
        return folder

    return folder_of


@pytest.fixture(scope="session")
def truss(made_once):
    """A folder of simulated recordings, and the model of the first."""

    def truss(folder):
        kingpost("simulate", "-o", folder / "baseline.avro", "--seconds", 900, "--seed", 1)
        kingpost("simulate", "-o", folder / "healthy.avro", "--seconds", 360, "--seed", 2)
        kingpost("simulate", "-o", folder / "corroded.avro", "--seconds", 360, "--seed", 3, "--corrode", 50)
        summary = kingpost("train", folder / "baseline.avro", "-o", folder / "model.kpm")
        (folder / "summary.txt").write_text(summary)

    return made_once(truss)


@pytest.fixture(scope="session")
def ambient(data):
    return np.load(data / "palisaden" / "ambient.npy").astype(np.float32)


@pytest.fixture(scope="session")
def palisaden_model(ambient, made_once):
    """Trained on the first hour."""

    def palisaden(folder):
        fit(ambient[:360_000], rate_hz=100, unit="g").save(folder / "model.kpm")

    return made_once(palisaden) / "model.kpm"


@pytest.fixture(scope="session")
def palisaden(palisaden_model):
    return load(palisaden_model)


@pytest.fixture
def bridge(truss, tmp_path):
    return Site(tmp_path, truss)
