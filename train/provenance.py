"""Which files a baseline is made of: noted when a model is trained, and opened again to extend it."""

import contextlib
import dataclasses
from pathlib import Path

from kingpost.edge.model.bundle import AnyManifest, BaselineFile, Manifest
from kingpost.hw.errors import EXTEND, InputError
from kingpost.hw.recordings import Given, Recording, open_recording, open_recordings, with_temperatures
from kingpost.hw.recordings.frequencies import Frequencies
from kingpost.train.data.labels import HEALTHY_LABEL, Labelled
from kingpost.train.pipeline import Settings


def of_recordings(recordings: list[Recording]) -> tuple[BaselineFile, ...]:
    return tuple(_file(item.path, item.given, item.temperature_log) for item in recordings)


def of_tables(tables: list[Frequencies]) -> tuple[BaselineFile, ...]:
    return tuple(dict.fromkeys(_file(table.path, table.given, None) for table in tables))


def each_once(recordings: list[Recording]) -> list[Recording]:
    """A recording named twice counts once, or its windows would be both learnt from and held out."""
    return list({item.path.resolve() if item.given else id(item): item for item in recordings}.values())


def check_extensible(manifest: AnyManifest, name: str) -> None:
    """That all the baseline's files can be read again. `name` is the model's."""
    if isinstance(manifest, Manifest) and manifest.classifier:
        raise InputError(f"{name}: has a classifier, which ", EXTEND, " would lose; train it anew")
    if not manifest.files or any(file.in_memory for file in manifest.files):
        raise InputError(
            f"{name}: was trained on data in memory, which it cannot read again; fit anew on it all"
        )
    for file in manifest.files:
        if not Path(file.path).is_file() or Path(file.path).stat().st_size < file.size:
            raise InputError(
                f"{file.path}: was in the baseline of {name}, but is gone or shorter; "
                "name every recording to train instead"
            )


def reopened(manifest: Manifest) -> tuple[list[Recording], Settings]:
    """A model's baseline, and the settings that it was trained with."""
    recordings = []
    for file in manifest.files:
        given = Given(file.rate_hz, file.unit, file.channels, file.sensitivity_mv_per_g, file.counts_per_g)
        log = Path(file.temperature_log) if file.temperature_log else None
        recordings += open_recordings([Path(file.path)], given, log)
    made, channels, budget = manifest.provenance, manifest.channels, manifest.alarm.false_alarms_per_year
    return recordings, Settings(
        made.method, made.window_s, channels.used, budget, made.seed, positions_m=channels.positions_m
    )


def with_every_channel(labelled: Labelled) -> tuple[Labelled, tuple[str, ...] | None]:
    """Where a choice of channels only leaves out some of a file's usual ones, all are still read.

    The model then knows their places among those that a live source will send. With the recordings comes
    the choice, if it is now the model's to make.
    """
    first = labelled[HEALTHY_LABEL][0]
    given = first.given
    if not (given and given.channels) or given.sensitivity_mv_per_g or given.counts_per_g:
        return labelled, None
    whole = dataclasses.replace(given, channels=None)

    def widened(item: Recording) -> Recording:
        if item.given != given:
            return item
        # Its folder may have settled how to read its date.
        found = dataclasses.replace(open_recording(item.path, whole), started_s=item.started_s)
        return with_temperatures([found], item.temperature_log)[0]

    with contextlib.suppress(InputError):
        if set(given.channels) <= set(open_recording(first.path, whole).channels):
            return {label: list(map(widened, items)) for label, items in labelled.items()}, given.channels
    return labelled, None


def _file(path: Path, given: Given | None, log: Path | None) -> BaselineFile:
    if given is None:
        return BaselineFile(str(path), 0, None, None, None, in_memory=True)
    logged = str(log.resolve()) if log else None
    return BaselineFile(str(path.resolve()), path.stat().st_size, temperature_log=logged, **vars(given))
