"""The model file: a zip of the TFLite networks, a manifest and a self-test window. See docs/bundle.md."""

import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from kingpost.edge.alarm.spec import AlarmSpec
from kingpost.edge.arrays import Floats
from kingpost.edge.channels import Channels
from kingpost.edge.features.spec import FeatureSpec
from kingpost.edge.files import write_atomically
from kingpost.edge.model import released
from kingpost.edge.model.classifier import ClassifierSpec
from kingpost.edge.model.commissioning import Commissioning
from kingpost.edge.model.distance import ModalDistance, Usual
from kingpost.edge.model.fading import Fading
from kingpost.edge.model.fusion import Fusion
from kingpost.edge.model.modes import Mode
from kingpost.edge.model.network import Scaling
from kingpost.edge.model.shapes import Shapes
from kingpost.edge.sensors.quality import Limits
from kingpost.edge.sensors.wiring import Wiring
from kingpost.hw.errors import InputError
from kingpost.hw.samples import Samples

VERSION = 3

Method = Literal["default", "fractal-autoencoder", "dual-stream"]

_HEADER, _MANIFEST, _NETWORK, _SELF_TEST = "bundle.json", "manifest.json", "model.tflite", "self_test.npy"
_CLASSIFIER, _SHARED, _TABLE = "classifier.tflite", "shared.npy", "frequencies.json"
_MAX_BYTES = 1 << 28


@dataclass(frozen=True)
class BaselineFile:
    path: str
    size: int
    rate_hz: float | None  # as given on the command line
    unit: str | None
    temperature_log: str | None
    channels: tuple[str, ...] | None = None
    sensitivity_mv_per_g: tuple[float, ...] | None = None
    counts_per_g: tuple[float, ...] | None = None
    in_memory: bool = False  # `path` is only a name, and the data cannot be read again


@dataclass(frozen=True)
class Provenance:
    method: Method
    window_s: float | None  # if it was asked for
    seed: int
    baseline_id: str  # a digest of the baseline's samples
    files: tuple[BaselineFile, ...]
    windows: int
    versions: dict[str, str]
    windows_id: str = ""  # a digest of its windows, which versions 1 and 2 took for the `baseline_id`


@dataclass(frozen=True, eq=False)
class Manifest:
    provenance: Provenance
    channels: Channels
    features: FeatureSpec
    limits: Limits
    wiring: Wiring
    modes: tuple[Mode, ...]
    lines_hz: tuple[float, ...]  # machinery and mains, which are not tracked
    mean_spectrum: Floats  # whitened, channels x bins
    usual_rms_g: Floats
    scaling: Scaling
    fusion: Fusion
    fading: Fading
    distance: ModalDistance
    alarm: AlarmSpec
    self_test_log_errors: Floats
    shapes: Shapes | None = None
    usual_shapes: Usual | None = (
        None  # of their error beyond gains; None where they are too unsteady to judge by
    )
    classifier: ClassifierSpec | None = None
    usual_odds: Usual | None = None  # of its log odds of damage
    commissioning: Commissioning | None = None
    sheet: tuple[str, ...] = ()  # what version 2 kept in its place: the lines that training printed

    @property
    def files(self) -> tuple[BaselineFile, ...]:
        return self.provenance.files


@dataclass(frozen=True, eq=False)
class TableManifest:
    """The whole of a model that was trained on tables of frequencies. It has an alarm, and no network."""

    files: tuple[BaselineFile, ...]
    alarm: AlarmSpec
    distance: ModalDistance
    usual: Usual  # of that distance in the baseline's rows
    commissioning: Commissioning


AnyManifest = Manifest | TableManifest


@dataclass(frozen=True, eq=False)
class Bundle:
    manifest: Manifest
    tflite: bytes
    self_test_g: Samples
    classifier_tflite: bytes = b""
    shared_npy: bytes = b""  # the weights that another structure's classifier can start from

    @property
    def model_id(self) -> str:
        return hashlib.sha256(self.tflite + self.classifier_tflite).hexdigest()[:16]


def save(model: Bundle | TableManifest, path: Path) -> None:
    """The same model always gives the same bytes."""
    members = _members(model)
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in {
            _HEADER: msgspec.json.encode({"version": VERSION, "sha256": digests}),
            **members,
        }.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    write_atomically(path, packed.getvalue())


def is_model(path: Path) -> bool:
    if path.suffix.lower() == ".kpm" or not (path.is_file() and zipfile.is_zipfile(path)):
        return path.suffix.lower() == ".kpm"
    return zipfile.Path(path, _HEADER).exists()


def load(path: Path) -> Bundle:
    """A model that judges samples, as a gateway needs."""
    if isinstance(found := load_any(path), TableManifest):
        raise InputError(
            f"{path}: was trained on tables of frequencies, so it cannot judge a sensor's samples"
        )
    return found


def load_any(path: Path) -> Bundle | TableManifest:
    if not path.is_file():
        raise InputError(f"{path}: no such model file")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                raise ValueError(f"it unpacks to more than {_MAX_BYTES >> 20} MB")
            header = msgspec.json.decode(archive.read(_HEADER))
            if (version := header["version"]) not in range(1, VERSION + 1):
                raise InputError(
                    f"{path}: has bundle version {version}; this release reads up to {VERSION}, "
                    "so upgrade kingpost"
                )
            members = {name: archive.read(name) for name in header["sha256"]}
        for name, data in members.items():
            if hashlib.sha256(data).hexdigest() != header["sha256"][name]:
                raise ValueError(f"{name} fails its checksum")
        if _TABLE in members:
            return msgspec.json.decode(members[_TABLE], type=TableManifest, dec_hook=_array)
        text = members[_MANIFEST]
        if version < VERSION:
            fields = msgspec.json.decode(text)
            text = _encode(fields | released.converted(fields))
        manifest = msgspec.json.decode(text, type=Manifest, dec_hook=_array)
        return Bundle(
            manifest,
            members[_NETWORK],
            np.load(io.BytesIO(members[_SELF_TEST]), allow_pickle=False),
            members[_CLASSIFIER] if manifest.classifier else b"",
            members.get(_SHARED, b""),
        )
    except (InputError, PermissionError):
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        RuntimeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{path}: is damaged, or is not a kingpost model bundle ({error})") from error


def _members(model: Bundle | TableManifest) -> dict[str, bytes]:
    if isinstance(model, TableManifest):
        return {_TABLE: _encode(model)}
    window = io.BytesIO()
    np.save(window, model.self_test_g, allow_pickle=False)
    members = {
        _MANIFEST: _encode(model.manifest),
        _NETWORK: model.tflite,
        _SELF_TEST: window.getvalue(),
        _CLASSIFIER: model.classifier_tflite,
        _SHARED: model.shared_npy,
    }
    return {name: data for name, data in members.items() if data}


def _encode(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=lambda array: array.tolist())


def _array(_: type, values: Any) -> Floats:
    return np.array(values, np.float64)
