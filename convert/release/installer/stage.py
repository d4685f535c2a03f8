"""A parcel becomes a release beside the running one, which is not disturbed."""

import grp
import hashlib
import json
import os
import pwd
import shutil
import sys
import tempfile
from pathlib import Path

from . import layout
from .layout import CODE, INCOMING, RELEASES, USER, FlashError, call, say

_DEVICE_GROUPS = ("dialout", "gpio")
_UNPACKED, _SPARE_BYTES = 5, 50_000_000  # wheels grow this many times
_SELF_TEST_S = 1800
_DIGESTS = "digests.json"
_NOT_COPIED = [layout.APP, layout.LIBRARIES, layout.MANIFEST]

_COMMAND = """#!/bin/sh
export PYTHONPATH={app}:{libraries} KINGPOST_RELEASE={name}
exec {python} -Ps -m kingpost "$@"
"""
_SERVICE = """#!/bin/sh
export NUMBA_CACHE_DIR={cache} OPENBLAS_NUM_THREADS=1
exec {release}/kingpost "$@" --config {release}/{config} --state {state}{model}
"""


def stage(manifest_digest: str) -> Path:
    """The release to switch to. That is the current one, if nothing differs."""
    manifest = _verified(manifest_digest)
    _make_user()
    libraries, app = (_unpacked(manifest, part) for part in (layout.LIBRARIES, layout.APP))
    current = layout.linked(layout.CURRENT)
    staged = RELEASES / ".partial"
    shutil.rmtree(staged, ignore_errors=True)
    _gather(staged, current)
    version = next(name for name in manifest if name.startswith(f"{layout.APP}/")).split("-")[1]
    name = f"{version}-{_identity(staged, app, libraries)}"
    if current and layout.record(current)["name"] == name == _name_now(current):
        shutil.rmtree(staged)
        return current
    release = RELEASES / str(1 + max((int(path.name) for path in RELEASES.glob("[0-9]*")), default=0))
    cache = layout.CACHE / f"{app.name}-{libraries.name}"
    fields = {"app": app, "libraries": libraries, "name": name, "cache": cache}
    model = f" --model {release / layout.MODEL}" * (staged / layout.MODEL).exists()
    layout.write(staged / "kingpost", _COMMAND.format(python=sys.executable, **fields), 0o755)
    service = _SERVICE.format(
        release=release, config=layout.CONFIG, state=layout.STATE, model=model, **fields
    )
    layout.write(staged / "service", service, 0o755)
    staged.replace(release)
    say("Self-test (after a change of code, it compiles the kernels)")
    record = {key: str(value) for key, value in fields.items()} | _self_test(release)
    layout.write(release / layout.RECORD, json.dumps(record))
    return release


def sweep() -> None:
    """All that neither the current release nor the one before needs."""
    kept = set(filter(None, map(layout.linked, (layout.CURRENT, layout.PREVIOUS, layout.JUDGE))))
    records = [layout.record(release) for release in kept]
    for record in records:
        kept |= {Path(record[part]) for part in ("app", "libraries", "cache")}
    known = all(record["app"] for record in records)  # or the code that is running might go
    for folder in (RELEASES, CODE, layout.CACHE) if known else (RELEASES,):
        for path in set(folder.glob("*")) - kept:
            # Under another name first, or a half-deleted folder would later pass for a whole one.
            gone = (
                path if path.name.startswith(".") else path.replace(folder / f".gone-{os.urandom(4).hex()}")
            )
            shutil.rmtree(gone, ignore_errors=True)


def _verified(manifest_digest: str) -> dict[str, str]:
    if layout.digest(INCOMING / layout.MANIFEST) != manifest_digest:
        raise FlashError("another flash is sending to this gateway; try again")
    manifest: dict[str, str] = layout.read(INCOMING / layout.MANIFEST)
    for name, digest in manifest.items():
        if layout.digest(INCOMING / name) != digest:
            raise FlashError(f"{name} was damaged on its way; try again")
    return manifest


def _make_user() -> None:
    if USER not in (user.pw_name for user in pwd.getpwall()):
        call(
            "useradd",
            "--system",
            "--user-group",
            "--home-dir",
            layout.STATE,
            "--shell",
            "/usr/sbin/nologin",
            USER,
        )
    for group in grp.getgrall():
        if group.gr_name in _DEVICE_GROUPS and USER not in group.gr_mem:
            call("usermod", "--append", "--groups", group.gr_name, USER)
    for folder in (layout.ROOT, RELEASES, CODE):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
    call("install", "--directory", "--owner", USER, "--group", USER, layout.CACHE)


def _unpacked(manifest: dict[str, str], part: str) -> Path:
    """Named by its wheels, so that releases share what they have in common."""
    wheels = {name: digest for name, digest in sorted(manifest.items()) if name.startswith(f"{part}/")}
    name = hashlib.sha256(f"{wheels}{sys.version_info[:2]}".encode()).hexdigest()[:12]
    if whole := next(filter(_is_whole, CODE.glob(f"{name}*")), None):
        return whole
    folder = CODE / name
    while folder.exists():  # the card has damaged it, and the service may still be running from it
        folder = folder.with_name(f"{folder.name}+")
    needed = _UNPACKED * sum((INCOMING / name).stat().st_size for name in wheels) + _SPARE_BYTES
    if (free := shutil.disk_usage(CODE).free) < needed:
        raise FlashError(
            f"has {free / 1e6:.0f} MB free in {CODE}, and the release needs {needed / 1e6:.0f} MB"
        )
    say(f"Unpacking the {part}")
    pip = next((INCOMING / layout.LIBRARIES).glob("pip-*.whl")) / "pip"
    with tempfile.TemporaryDirectory(prefix=".", dir=CODE) as scratch:
        call(
            *(sys.executable, pip, "--isolated", "install", "--no-index", "--no-deps", "--no-cache-dir"),
            *("--target", f"{scratch}/unpacked", *(INCOMING / name for name in wheels)),
            env=os.environ | {"TMPDIR": scratch},
        )
        unpacked = Path(scratch, "unpacked")
        files = {
            str(path.relative_to(unpacked)): layout.digest(path)
            for path in unpacked.rglob("*")
            if path.is_file()
        }
        (unpacked / _DIGESTS).write_text(json.dumps(files))
        layout.put_in_place(unpacked, folder)
    return folder


def _is_whole(folder: Path) -> bool:
    try:
        return all(
            layout.digest(folder / name) == digest for name, digest in layout.read(folder / _DIGESTS).items()
        )
    except (OSError, ValueError):
        return False


def _gather(staged: Path, current: Path | None) -> None:
    """The site file and the model are carried forward, unless the parcel has new ones."""
    shutil.copytree(INCOMING, staged, ignore=lambda folder, _: _NOT_COPIED if folder == str(INCOMING) else [])
    if current and not (staged / layout.ETC).exists():
        shutil.copytree(current / layout.ETC, staged / layout.ETC)
    if current and not (staged / layout.MODEL).exists() and (current / layout.MODEL).exists():
        shutil.copyfile(current / layout.MODEL, staged / layout.MODEL)
    for path in (staged, *staged.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    shutil.chown(staged / layout.ETC, group=USER)
    (staged / layout.ETC).chmod(0o750)  # it may hold a password


def _identity(release: Path, app: Path, libraries: Path) -> str:
    paths = [*sorted((release / layout.ETC).rglob("*")), release / layout.MODEL, release / layout.UNIT]
    files = [(str(path.relative_to(release)), layout.digest(path)) for path in paths if path.is_file()]
    return hashlib.sha256(f"{files}{app}{libraries}".encode()).hexdigest()[:8]


def _name_now(release: Path) -> str:
    """It differs from the recorded one if somebody has edited the release in place."""
    record = layout.record(release)
    version = record["name"].rpartition("-")[0]
    return f"{version}-{_identity(release, Path(record['app']), Path(record['libraries']))}"


def _self_test(release: Path) -> dict[str, str]:
    user = pwd.getpwnam(USER)
    try:
        said = call(
            *("nice", release / "service", "self-test", "--json"),
            user=user.pw_uid,
            group=user.pw_gid,
            extra_groups=[],
            cwd="/",
            env={"PATH": os.defpath},
            timeout=_SELF_TEST_S,
        )
    except FlashError as error:
        cause = str(error).replace(f"{release}/{layout.ETC}/", "").replace(f"{release}/", "")
        raise FlashError(f"the release fails its self-test, so nothing was changed: {cause}") from error
    return dict(json.loads(said.splitlines()[-1]))
