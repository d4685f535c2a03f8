"""The page for a period or an alarm: from recordings, scored now, or from a gateway's state folder."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from kingpost.edge.alarm.history import LENGTH
from kingpost.edge.arrays import Floats
from kingpost.edge.model import bundle
from kingpost.edge.model.bundle import Manifest
from kingpost.edge.state import clock, visit
from kingpost.edge.state.archive import MODEL, RING
from kingpost.edge.state.events import ROUTINE, Event
from kingpost.edge.state.keeper import row_of
from kingpost.edge.state.segments import number
from kingpost.edge.state.store import Row
from kingpost.edge.views import comparison, history, sentences
from kingpost.edge.views.page import Page, Section
from kingpost.edge.views.period import LATEST, Period, period
from kingpost.hw.errors import InputError
from kingpost.hw.recordings import Recording, joined, open_recording
from kingpost.hw.samples import Block

_AFTER_ALARM, _MOST_ROWS = 27, 40_000  # windows


def of_scoring(model: Path, recordings: list[Recording]) -> Page:
    from kingpost.edge.model.detector import load_detector
    from kingpost.edge.monitor import Monitor
    from kingpost.edge.workers import all_cores

    detector = load_detector(model)
    monitor, manifest = Monitor(detector), detector.manifest
    columns = [monitor.columns(item.path, item.channels, item.rate_hz) for item in recordings]
    starts_s = [item.started_s or math.nan for item in recordings]
    dated = all(b >= a for a, b in zip([0, *starts_s], starts_s, strict=False))
    latest: deque[Block] = deque(maxlen=LATEST)

    def rows() -> Iterator[Row]:
        time_s, current = 0.0, None
        for index, verdict in monitor.score_all(recordings, all_cores()):
            if index != current:
                origin_s, current = starts_s[index] if dated else time_s, index
            if (window := verdict.samples) and verdict.score is not None:
                latest.append(Block(window.accel_g[:, columns[index]], window.rate_hz, 0))
            time_s = origin_s + verdict.end_s
            yield row_of(verdict, detector.model_id, clock.Stamp(time_s, "", 0))

    found = period(rows(), manifest, detector.model_id, dated)
    if found.last is None:
        raise InputError(f"{recordings[0].path}: too short to score; one window is {monitor.window_s:g} s")
    more = f" and {len(recordings) - 1} more" * (len(recordings) > 1)
    state = found.last.state
    now = comparison.latest_spectrum(manifest, latest, list(range(len(columns[0]))))
    title = f"{recordings[0].path.name}{more}, judged by {model.name}; as at the end of the recording"
    return Page(
        title,
        state,
        sentences.of_period(found, state, found.last.reason),
        found.last.reason,
        _sections(found, manifest, now),
    )


def of_gateway(folder: Path, since_s: float = -math.inf, until_s: float = math.inf) -> Page:
    """Up to the present, it opens with the gateway's own state, which knows if it has gone blind since."""
    now = visit.current_status(folder)
    present, name = until_s >= clock.now().time_s, now.name or "The gateway"
    with visit.opened(folder, reading=True) as store:
        events = [e for e in store.events() if e.kind not in ROUTINE and since_s <= e.stamp.time_s <= until_s]
        if not (folder / MODEL).exists():
            return Page(
                name,
                now.state,
                sentences.present(now.state, now.reason),
                now.detail,
                [history.events(events)],
            )
        model = bundle.load(folder / MODEL)
        begins_s = since_s if since_s > store.first_window_s() else -math.inf  # not before it was installed
        ends_s = until_s if not present else math.inf if now.seeing else clock.now().time_s
        found = period(
            store.windows(since_s, until_s, _MOST_ROWS),
            model.manifest,
            model.model_id,
            True,
            (begins_s, ends_s),
        )
    if present:
        state, reason, title = now.state, now.detail, name
    else:
        seen = found.last and until_s - found.last.stamp.time_s < 3 * model.manifest.features.window_s
        state = found.last.state if found.last and (seen or found.last.state == "damage") else "unknown"
        reason, title = found.last.reason if found.last else "", f"{name}, as at {clock.in_utc(until_s)}"
    spectrum = _kept_spectrum(model.manifest, folder / RING) if present and found.last else None
    sections = _sections(found, model.manifest, spectrum, events)
    return Page(title, state, sentences.of_period(found, state, reason), reason, sections)


def of_alarm(folder: Path, serial: int | None) -> Page:
    """`serial`: of its folder of evidence. None is the latest."""
    with visit.opened(folder, reading=True) as store:
        events = [event for event in store.events() if event.kind not in ROUTINE]
        kept = {
            int(Path(e.evidence).name.partition("-")[0]): e
            for e in events
            if e.evidence and (folder / e.evidence).is_dir()
        }
        if not (alarm := kept.get(serial or max(kept, default=0))):
            raise InputError(
                f"{folder}: has no such alarm; it keeps evidence of {', '.join(map(str, kept)) or 'none'}"
            )
        evidence = folder / (alarm.evidence or "")
        model, at_s = bundle.load(evidence / MODEL), alarm.stamp.time_s
        window_s = model.manifest.features.window_s
        rows = store.windows(at_s - LENGTH * window_s, at_s + _AFTER_ALARM * window_s)
        found = period(rows, model.manifest, model.model_id, dated=True)
    title = f"{visit.current_status(folder).name or 'The gateway'}: the alarm of {clock.in_utc(at_s)}"
    since = [event for event in events if (event.id or 0) >= (alarm.id or 0)]
    sections = _sections(found, model.manifest, _kept_spectrum(model.manifest, evidence), since)
    return Page(title, "damage", sentences.of_period(found, "damage", alarm.reason), alarm.reason, sections)


def _sections(
    found: Period, manifest: Manifest, now: Floats | None, events: Sequence[Event] | None = None
) -> list[Section]:
    views = [Section("State", "No verdict was recorded in this period.")]
    if found.last:
        views = [
            history.states(found),
            history.frequencies(found, manifest),
            comparison.spectra(found, manifest, now),
            comparison.maps(found, manifest),
        ]
    views.append(comparison.sensors(manifest, found.suspect))
    return views if events is None else [*views, history.events(events)]


def _kept_spectrum(manifest: Manifest, folder: Path) -> Floats | None:
    try:
        kept = joined([open_recording(path) for path in sorted(folder.glob("*.avro"), key=number)[-2:]])
        columns = manifest.channels.columns(folder, kept.channels, kept.rate_hz, "the model")
        return comparison.latest_spectrum(manifest, kept.blocks(), columns)
    except (IndexError, InputError, FileNotFoundError):
        return None  # none yet, another sensor's, or the ring has moved on
