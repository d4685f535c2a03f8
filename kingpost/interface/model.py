"""A trained model."""

import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Unpack

from kingpost.edge.model import bundle
from kingpost.edge.model.bundle import AnyManifest, Bundle, TableManifest
from kingpost.edge.model.commissioning import Commissioning
from kingpost.edge.model.confusion import Confusion
from kingpost.edge.model.detector import Detector, tested
from kingpost.edge.verdict import Verdict
from kingpost.hw.errors import InputError
from kingpost.hw.recordings import Recording
from kingpost.interface import reading
from kingpost.interface.errors import naming_keywords, require
from kingpost.interface.reading import AnyPath, Inputs, ReadOptions, as_path
from kingpost.interface.scorer import Scorer

if TYPE_CHECKING:
    import pandas

    from kingpost.train.evaluate import Evaluation

Labels: TypeAlias = "AnyPath | Mapping[str, Inputs]"


class Model:
    """What `fit` learnt of a healthy structure. It never changes; `fit` and `load` make one."""

    def __init__(self, contents: Bundle | TableManifest, name: str = "the model") -> None:
        self.contents, self.name = contents, name
        self._judge = tested(contents, name) if isinstance(contents, Bundle) else contents

    def __repr__(self) -> str:
        spec = self.manifest.alarm
        modes = ", ".join(f"{hz:.4g}" for hz in spec.labels.frequencies_hz)
        return (
            f"<kingpost.Model: {f'modes at {modes} Hz' if modes else 'no modes'}, every {spec.window_s:g} s>"
        )

    @property
    def manifest(self) -> AnyManifest:
        """All its parameters. Their layout may change between releases; `commissioning` has the facts."""
        return self.contents.manifest if isinstance(self.contents, Bundle) else self.contents

    @property
    def takes_tables(self) -> bool:
        """Whether it scores tables of frequencies, in place of recordings."""
        return isinstance(self.contents, TableManifest)

    @property
    def commissioning(self) -> Commissioning | None:
        """What training found and promised, as `train --json` prints it. None before bundle version 3."""
        return self.manifest.commissioning

    def save(self, path: AnyPath) -> None:
        """Write the one file that `load`, the commands and the gateway take. It replaces only a model."""
        check_output(as_path(path))
        bundle.save(self.contents, as_path(path))

    def score(
        self,
        data: Inputs,
        *,
        baseline_age_days: float = 0,
        latch: bool = True,
        **options: Unpack[ReadOptions],
    ) -> "pandas.DataFrame":
        """A verdict on each window, as a table that is indexed by UTC time where every window has one.

        `data` is a path, a Recording or an array of samples x channels, or a list of them in the order of
        time; for a model of frequencies, it is tables. `options` are those of `read`. The columns are the
        fields of `score --json`, with `mode1_hz`, `mode2_hz`, ... for the frequencies.

        Undated recordings count as made `baseline_age_days` after the baseline, which sets how much weather
        is allowed for. With `latch=False`, `damage` lasts only as long as its evidence does.

            table = model.score("friday.csv")
            table[table.state != "normal"]
        """
        return self.scorer(baseline_age_days=baseline_age_days, latch=latch).score(data, **options)

    def verdicts(
        self,
        data: Inputs,
        *,
        baseline_age_days: float = 0,
        latch: bool = True,
        **options: Unpack[ReadOptions],
    ) -> Iterator[Verdict]:
        """As `score`, but one verdict at a time, in constant memory and with no need of pandas."""
        return self.scorer(baseline_age_days=baseline_age_days, latch=latch).verdicts(data, **options)

    def scorer(self, *, baseline_age_days: float = 0, latch: bool = True) -> Scorer:
        """For data that come in pieces: unlike `score`, a Scorer keeps its evidence between calls."""
        return Scorer(self._judge, baseline_age_days, latch)

    @naming_keywords()
    def evaluate(self, healthy: Inputs, damaged: Inputs = (), **options: Unpack[ReadOptions]) -> "Evaluation":
        """False alarms, detection rate, delay and AUC, with 95 % intervals, on data outside the baseline."""
        require("scipy")
        from kingpost.train import evaluate

        detector, plain = self._judge, None
        opened = reading.recordings if isinstance(detector, Detector) else reading.tables
        calm, changed = opened(healthy, options), opened(damaged, options)
        self._check_unseen([item.path for item in (*calm, *changed)])
        if isinstance(detector, Detector) and changed:
            sides = (reading.recordings(side, {}) for side in (calm, changed))
            plain = [evaluate.plain_scores(detector, side) for side in sides]
        runs = [(str(item.path), self.verdicts(item)) for item in changed]
        return evaluate.evaluate(self.verdicts(calm, latch=False), runs, self.manifest.alarm.window_s, plain)

    @naming_keywords()
    def confusion(self, labels: Labels, **options: Unpack[ReadOptions]) -> Confusion:
        """How often a classifier gives each label to each state. `labels` is as for `fit`."""
        spec = self._judge.manifest.classifier if isinstance(self._judge, Detector) else None
        if spec is None:
            raise InputError(f"{self.name}: has no classifier; test it on healthy and damaged recordings")
        labelled = labelled_recordings(labels, options)
        self._check_unseen([item.path for items in labelled.values() for item in items])
        spelt = {label.casefold(): label for label in spec.labels}
        return Confusion.of_verdicts(
            (spelt.get(state.casefold(), state), verdict)
            for state, items in labelled.items()
            for verdict in self.verdicts(items)
        )

    def _check_unseen(self, paths: list[Path]) -> None:
        trained_on = {file.path for file in self.manifest.files if not file.in_memory}
        if reused := [path for path in paths if str(path.resolve()) in trained_on]:
            labelled = isinstance(self._judge, Detector) and self._judge.classifier
            kind = "among the model's labelled recordings" if labelled else "in the model's baseline"
            raise InputError(f"{reused[0]}: is {kind}, so it cannot test the model")


def load(path: AnyPath) -> Model:
    """Open a model file of this or any earlier release, check it, and run its self-test."""
    return Model(bundle.load_any(as_path(path)), str(path))


def labelled_recordings(labels: Labels, options: ReadOptions) -> dict[str, list[Recording]]:
    from kingpost.train.data.labels import read_labels

    listed = labels if isinstance(labels, Mapping) else read_labels(as_path(labels))
    found = {str(label): reading.recordings(data, options) for label, data in listed.items()}
    if empty := [label for label, recordings in found.items() if not recordings]:
        raise InputError(f"no recording is labelled '{empty[0]}'")
    return found


def check_output(path: Path) -> None:
    """A slip such as `-o *.csv` must not cost a recording."""
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if path.is_dir() or (path.exists() and path.stat().st_size and not zipfile.is_zipfile(path)):
        raise InputError(f"{path}: exists and is not a model, so it will not be overwritten")
