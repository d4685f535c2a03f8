"""The wheels of a release: kingpost's own, and the pinned libraries for a target."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from kingpost.convert.release.target import Target
from kingpost.hw.errors import InputError

PINS = Path(__file__).with_name("pins.txt")

_EPOCH = "315532800"  # a fixed date, so that the same code gives the same wheel


def pins(machine: str, python: str) -> list[str]:
    lines = [line for line in PINS.read_text().splitlines() if line and not line.startswith("#")]
    there = {"platform_machine": machine, "python_version": python}
    return [
        f"{pin.name}{pin.specifier}"
        for pin in map(Requirement, lines)
        if not pin.marker or pin.marker.evaluate(there)
    ]


def libraries(target: Target) -> Path:
    """A folder of wheels. They are downloaded once, so a later flash needs no internet at either end."""
    wanted = pins(target.machine, target.python)
    digest = hashlib.sha256(" ".join(wanted).encode()).hexdigest()[:12]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kingpost"
    folder = cache / f"{target.machine}-python{target.python}-glibc2.{target.glibc}-{digest}"
    if not folder.is_dir():
        print(f"Downloading the libraries for {target.machine}, once", flush=True)
        cache.mkdir(parents=True, exist_ok=True)
        tags = [*(f"manylinux_2_{minor}" for minor in range(target.glibc, 4, -1)), "manylinux2014"]
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            _pip(
                *("download", "--no-deps", "--only-binary=:all:", "--dest", f"{scratch}/wheels"),
                *("--implementation=cp", f"--python-version={target.python}"),
                *(f"--platform={tag}_{target.machine}" for tag in tags),
                *wanted,
            )
            Path(scratch, "wheels").rename(folder)
    return folder


def build(checkout: Path, scratch: Path) -> Path:
    """From a clean copy, since setuptools would pack what an earlier build left behind."""
    project = checkout / "pyproject.toml"
    settings = tomllib.loads(project.read_text()) if project.is_file() else {}
    if settings.get("project", {}).get("name") != "kingpost":
        raise InputError(f"{checkout.absolute()}: is not a checkout of kingpost; run this in one")
    copy = scratch / "source"
    for part in settings["tool"]["setuptools"]["package-dir"].values():
        shutil.copytree(
            checkout / part, copy / part, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for path in (project, checkout / "README.md", *checkout.glob("requirements-*.txt")):
        shutil.copy(path, copy)
    _pip("wheel", "--no-deps", "--no-build-isolation", "--no-index", "--wheel-dir", str(scratch), str(copy))
    return next(scratch.glob("kingpost-*.whl"))


def _pip(*arguments: str) -> None:
    done = subprocess.run(
        [sys.executable, "-m", "pip", "--quiet", *arguments],
        capture_output=True,
        text=True,
        env=os.environ | {"SOURCE_DATE_EPOCH": _EPOCH},
    )
    if done.returncode:
        raise InputError(f"pip {arguments[0]} failed: {done.stderr.strip().splitlines()[-1]}")
