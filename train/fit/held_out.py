"""The baseline as the alarm would observe it, through the gateway's own detector."""

from collections.abc import Callable, Iterator

from kingpost.edge.alarm.spec import Observation
from kingpost.edge.arrays import Indices
from kingpost.edge.model.detector import Assessment, Detector, HeldOut
from kingpost.edge.model.shapes import Change
from kingpost.edge.observer import Observer
from kingpost.edge.windows import Window
from kingpost.edge.workers import spread
from kingpost.hw.errors import InputError
from kingpost.hw.recordings import Recording
from kingpost.train.data.baseline import Baseline, windows_of
from kingpost.train.data.survey import LEAST_WINDOWS


def observed(
    detector: Detector,
    recordings: list[Recording],
    judged: Baseline,
    folds: Indices,
    shape_errors: dict[int, Change],
    cores: int,
    progress: Callable[[], object],
) -> list[Observation]:
    """Each window of `judged` is read again, and meets only the network and the shapes that never saw it.

    `folds` and `shape_errors` go by its rows.
    """
    manifest = detector.manifest
    rows = {time_s: row for row, time_s in enumerate(judged.time_s.tolist())}

    def wanted() -> Iterator[tuple[tuple[float, float | None], tuple[Window, HeldOut]]]:
        for _, time_s, window in windows_of(recordings, manifest.channels, manifest.features):
            if (row := rows.get(time_s)) is not None:
                yield (
                    (time_s, window.temperature_c),
                    (window, HeldOut(int(folds[row]), shape_errors.get(row))),
                )

    def assess(job: tuple[Window, HeldOut]) -> Assessment:
        window, held_out = job
        return detector.assess(window.accel_g, window.temperature_c, window.sensed, held_out)

    observer, found = Observer(len(manifest.modes), len(manifest.channels.used)), []
    for (time_s, celsius), seen in spread(assess, wanted(), cores):
        progress()
        if seen.score is not None:
            found.append(
                observer.observe(seen, time_s, time_s if judged.dated else None, celsius).observation
            )
    if 2 * len(found) < LEAST_WINDOWS:
        raise InputError(f"too little data: the gateway could judge only {len(found)} of {len(rows)} windows")
    return found
