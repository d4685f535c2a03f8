"""`fit`: from what the caller asks for to the right kind of training."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Literal, Unpack, get_args

from kingpost.edge.causes import Cause
from kingpost.edge.model.bundle import Bundle, Method, TableManifest
from kingpost.edge.workers import all_cores
from kingpost.hw.errors import (
    EPOCHS,
    EXTEND,
    FREQUENCIES,
    KNOWN_CHANGE,
    LABELS,
    METHOD,
    ORDER,
    SIZE,
    TRANSFER,
    InputError,
    Phrase,
)
from kingpost.hw.recordings.frequencies import Frequencies
from kingpost.interface import reading
from kingpost.interface.errors import naming_keywords, require
from kingpost.interface.model import Labels, Model, labelled_recordings, load
from kingpost.interface.reading import AnyPath, Inputs, ReadOptions

_HIGHEST_ORDER = 2
_SIZES = ("compact", "printed")


@naming_keywords()
def fit(
    healthy: Inputs = (),
    *,
    frequencies: Inputs = (),
    labels: "Labels | None" = None,
    extend: Model | AnyPath | None = None,
    known_change: bool = False,
    transfer_from: Model | AnyPath | None = None,
    window_s: float | None = None,
    positions_m: Sequence[float] | None = None,
    false_alarms_per_year: float | None = None,
    seed: int | None = None,
    method: Method | None = None,
    size: Literal["compact", "printed"] | None = None,
    order: float | None = None,
    epochs: int | None = None,
    progress: bool = False,
    **options: Unpack[ReadOptions],
) -> Model:
    """Learn a structure, and return a quantized model that is ready to save and to flash.

    Give one of these:
        healthy: a path, a Recording or an array of samples x channels, or a list of them.
        frequencies: tables of the healthy structure's natural frequencies, as for `read_frequencies`.
        labels: for a classifier, a CSV file with the columns file,label, or a dict from each label to its
            recordings. The label "healthy" is the baseline.

    The rest are optional:
        extend: a model whose baseline and settings are kept, with the new data added.
        known_change: extend even if the model flags the new data, since the change is known to be harmless.
        transfer_from: another structure's classifier, to start from.
        window_s: the time that one verdict covers. By default it follows from the rate and the modes.
        positions_m: each channel's distance along the structure.
        false_alarms_per_year: the budget; 1 by default.
        seed: 0 by default. The same data and seed give the same model.
        method: "fractal-autoencoder" and "dual-stream" are the two papers' own.
        size, order, epochs: of a classifier; see docs/classifier.md.
        progress: show progress bars on standard error.
        options: those of `read`.

        model = kingpost.fit(["monday.csv", "tuesday.csv"], positions_m=[0, 12, 24])
    """
    data, tables = reading.each(healthy), reading.each(frequencies)
    if data and not tables and all(isinstance(item, Frequencies) for item in data):
        data, tables = [], data
    asked = _Asked(
        bool(data), bool(tables), labels is not None, extend is not None, transfer_from is not None,
        window_s, None if positions_m is None else tuple(map(float, positions_m)),
        false_alarms_per_year, seed, method, size, order, epochs,
    )  # fmt: skip
    asked.check()
    earlier, source = (m if m is None or isinstance(m, Model) else load(m) for m in (extend, transfer_from))
    if earlier and earlier.takes_tables != bool(tables):
        kind, how = (
            ("tables of frequencies", ("; give them with ", FREQUENCIES))
            if earlier.takes_tables
            else ("recordings", ())
        )
        raise InputError(f"{earlier.name}: was trained on {kind}, so only those can extend it", *how)
    if earlier:
        from kingpost.train.provenance import check_extensible

        check_extensible(earlier.manifest, earlier.name)
    if earlier and not known_change:
        _check_unchanged(earlier, tables or data, options)
    if tables:
        return Model(_of_tables(reading.tables(tables, options), asked, earlier))
    require("tensorflow", "scipy", "tqdm")
    return Model(
        _of_recordings(
            data, labels, options, asked, earlier, _transferable(source) if source else None, progress
        )
    )


@dataclasses.dataclass(frozen=True)
class _Asked:
    recordings: bool
    tables: bool
    labels: bool
    extend: bool
    transfer: bool
    window_s: float | None
    positions_m: tuple[float, ...] | None
    false_alarms_per_year: float | None
    seed: int | None
    method: Method | None
    size: str | None
    order: float | None
    epochs: int | None

    def check(self) -> None:
        """Before any work."""
        paper, classifier = self.method == "dual-stream", self.labels or self.transfer
        inputs = self.recordings + self.tables + self.labels
        networked = classifier or self.method or self.window_s or self.positions_m
        amounts = {"the window": self.window_s, "the false-alarm budget": self.false_alarms_per_year}
        rules: list[tuple[object, Phrase]] = [
            (
                not inputs,
                (
                    "name the healthy recordings, or give ",
                    LABELS.like("CSV"),
                    " or ",
                    FREQUENCIES.like("TABLE"),
                ),
            ),
            (inputs > 1, ("give only one of recordings, ", LABELS, " and ", FREQUENCIES)),
            (
                self.tables and networked,
                ("a model of ", FREQUENCIES, " has no window, positions, method or classifier"),
            ),
            (self.method not in (None, *get_args(Method)), (METHOD, f" takes {', '.join(get_args(Method))}")),
            (self.size not in (None, *_SIZES), (SIZE, f" takes {' or '.join(_SIZES)}")),
            (self.extend and classifier, (EXTEND, " is for healthy-only models; train a classifier anew")),
            (paper and not self.labels, (METHOD, " dual-stream needs ", LABELS)),
            (
                self.method == "fractal-autoencoder" and classifier,
                (METHOD, " fractal-autoencoder has no classifier"),
            ),
            (
                self.transfer and (paper or self.order is not None),
                (TRANSFER, " sets the method and the order itself"),
            ),
            (self.size and not paper, (SIZE, " is for ", METHOD, " dual-stream")),
            (
                (self.order is not None or self.epochs) and not self.labels,
                (ORDER, " and ", EPOCHS, " need ", LABELS),
            ),
            (not 0 <= (self.order or 0) <= _HIGHEST_ORDER, (ORDER, f" must be 0 to {_HIGHEST_ORDER}")),
            (self.epochs is not None and self.epochs < 1, (EPOCHS, " must be 1 or more")),
            (not 0 <= (self.seed or 0) < 2**31, (f"the seed must be 0 to {2**31 - 1}",)),
            (not all(map(math.isfinite, self.positions_m or ())), ("each position must be a number",)),
            *(
                (value is not None and not 0 < value < math.inf, (f"{name} must be a positive number",))
                for name, value in amounts.items()
            ),
        ]
        for broken, cause in rules:
            if broken:
                raise InputError(*cause)

    def settings(self) -> dict[str, Any]:
        """Those that were given. The rest are an extended model's, or the defaults."""
        kinds = {
            "method": str,
            "window_s": float,
            "positions_m": tuple,
            "false_alarms_per_year": float,
            "seed": int,
        }
        return {
            name: kind(value) for name, kind in kinds.items() if (value := getattr(self, name)) is not None
        }


def _check_unchanged(model: Model, data: Inputs, options: ReadOptions) -> None:
    """A baseline that held damage would make it normal for good."""
    known = {file.path: file.size for file in model.manifest.files}
    found = (reading.tables if model.takes_tables else reading.recordings)(data, options)
    new = [
        item
        for item in found
        if not item.given or known.get(str(item.path.resolve())) != item.path.stat().st_size
    ]
    new = sorted(new, key=lambda item: item.started_s or 0) if all(item.started_s for item in new) else new
    # A fall that came before the recordings began may be too old to flag, yet it shows in most of them.
    balance, changed = 0, None
    for verdict in model.verdicts(new) if new else ():
        if verdict.state == "damage":
            balance, changed = 1, verdict
            break
        if verdict.cause == Cause.FREQUENCY_SHIFT:
            balance, changed = balance + 1, verdict
        elif verdict.state != "unknown":
            balance -= 1
    if changed and balance > 0:
        raise InputError(
            f"{changed.file}: holds a change ({changed.reason}), which a longer baseline would learn as "
            "healthy. Inspect first; if the change is known to be harmless, give ",
            KNOWN_CHANGE,
        )


def _transferable(source: Model) -> Bundle:
    if not (isinstance(source.contents, Bundle) and source.contents.shared_npy):
        raise InputError(
            f"{source.name}: has no layers that fit other sensors; only the default classifier has"
        )
    return source.contents


def _of_tables(tables: list[Frequencies], asked: _Asked, earlier: Model | None) -> TableManifest:
    from kingpost.train import provenance
    from kingpost.train.tables import train_on_tables

    budget = 1.0
    if earlier:
        budget, files = (
            earlier.manifest.alarm.false_alarms_per_year,
            earlier.manifest.files,
        )
        tables = [*(reading.read_frequencies(file.path, channels=file.channels) for file in files), *tables]
    return train_on_tables(tables, float(asked.false_alarms_per_year or budget), provenance.of_tables(tables))


def _of_recordings(
    data: Inputs,
    labels: "Labels | None",
    options: ReadOptions,
    asked: _Asked,
    earlier: Model | None,
    source: Bundle | None,
    progress: bool,
) -> Bundle:
    from kingpost.train import commissioning, pipeline, provenance
    from kingpost.train.data.labels import HEALTHY_LABEL, healthy_first

    if labels is None:
        labelled = {HEALTHY_LABEL: reading.recordings(data, options)}
    else:
        labelled = healthy_first(labelled_recordings(labels, options))
    labelled, channels = provenance.with_every_channel(labelled)
    settings = pipeline.Settings()
    if earlier and isinstance(earlier.contents, Bundle):
        recordings, settings = provenance.reopened(earlier.contents.manifest)
        labelled = {HEALTHY_LABEL: recordings + labelled[HEALTHY_LABEL]}
    labelled = {label: provenance.each_once(recordings) for label, recordings in labelled.items()}
    files = provenance.of_recordings([item for recordings in labelled.values() for item in recordings])
    settings = dataclasses.replace(
        settings,
        **asked.settings(),
        channels=channels or settings.channels,
        show_progress=progress,
        cores=all_cores(),
    )
    if labels is None and source is None:
        return commissioning.commissioned(pipeline.train(labelled[HEALTHY_LABEL], settings, files))

    from kingpost.train.classify import pipeline as classify

    choices = classify.Choices(asked.size == "printed", asked.order, source, asked.epochs)
    return classify.train_classifier(labelled, settings, choices, files).bundle
