"""The page for a period or an alarm: from verdicts just given, or from a gateway's state folder."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from kingpost.edge.arrays import Floats
from kingpost.edge.model import bundle
from kingpost.edge.model.bundle import AnyManifest, Manifest
from kingpost.edge.state import clock, visit
from kingpost.edge.state.archive import MODEL, RING
from kingpost.edge.state.events import ROUTINE, Event
from kingpost.edge.state.keeper import row_of
from kingpost.edge.state.segments import number
from kingpost.edge.state.store import RECENT_WINDOWS, Row
from kingpost.edge.verdict import Verdict
from kingpost.edge.views import comparison, history, sentences
from kingpost.edge.views.page import Page, Section
from kingpost.edge.views.period import LATEST, Period, period
from kingpost.edge.views.sentences import Headline
from kingpost.hw.errors import InputError
from kingpost.hw.recordings import joined, open_recording
from kingpost.hw.samples import Block

_AFTER_ALARM, _MOST_ROWS = 27, 40_000  # windows


def of_verdicts(manifest: AnyManifest, title: str, verdicts: Iterable[Verdict], dated: bool) -> Page:
    """At least one. Unless they are `dated`, each file follows straight on from the one before."""
    latest: deque[Block] = deque(maxlen=LATEST)

    def rows() -> Iterator[Row]:
        origin_s, last = 0.0, None
        for verdict in verdicts:
            if last and (verdict.file != last.file or verdict.end_s <= last.end_s):
                origin_s += last.end_s
            if (window := verdict.samples) and verdict.score is not None:
                latest.append(Block(window.accel_g[:, verdict.columns], window.rate_hz, 0))
            time_s, last = verdict.time_s if dated and verdict.time_s else origin_s + verdict.end_s, verdict
            yield row_of(verdict, "", clock.Stamp(time_s, "", 0))

    found = period(rows(), manifest, "", dated)
    assert found.last
    now = None
    if isinstance(manifest, Manifest):
        now = comparison.latest_spectrum(manifest, latest, list(range(len(manifest.channels.used))))
    sentence = sentences.of_period(found, Headline.of_row(found.last))
    return Page(title, found.last.state, sentence, found.last.reason, _sections(found, manifest, now))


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
                sentences.present(Headline.of_status(now)),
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
        end, reason, title = Headline.of_status(now), now.detail, name
    else:
        seen = found.last and until_s - found.last.stamp.time_s < 3 * model.manifest.features.window_s
        end = Headline.of_row(found.last) if found.last else Headline("unknown")
        end = end if seen or end.state == "damage" else Headline("unknown")
        reason, title = found.last.reason if found.last else "", f"{name}, as at {clock.in_utc(until_s)}"
    spectrum = _kept_spectrum(model.manifest, folder / RING) if present and found.last else None
    sections = _sections(found, model.manifest, spectrum, events)
    return Page(title, end.state, sentences.of_period(found, end), reason, sections)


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
        rows = store.windows(at_s - RECENT_WINDOWS * window_s, at_s + _AFTER_ALARM * window_s)
        found = period(rows, model.manifest, model.model_id, dated=True)
    title = f"{visit.current_status(folder).name or 'The gateway'}: the alarm of {clock.in_utc(at_s)}"
    since = [event for event in events if (event.id or 0) >= (alarm.id or 0)]
    sections = _sections(found, model.manifest, _kept_spectrum(model.manifest, evidence), since)
    end = Headline("damage", set_aside=bool(found.flagged and found.flagged.set_aside))
    return Page(title, "damage", sentences.of_period(found, end), alarm.reason, sections)


def _sections(
    found: Period, manifest: AnyManifest, now: Floats | None, events: Sequence[Event] | None = None
) -> list[Section]:
    views = [Section("State", "No verdict was recorded in this period.")]
    if found.last:
        views = [history.states(found), history.frequencies(found, manifest)]
    if isinstance(manifest, Manifest):
        if found.last:
            views += [comparison.spectra(found, manifest, now), comparison.maps(found, manifest)]
        views.append(comparison.sensors(manifest, found.suspect))
    return views if events is None else [*views, history.events(events)]


def _kept_spectrum(manifest: Manifest, folder: Path) -> Floats | None:
    try:
        kept = joined([open_recording(path) for path in sorted(folder.glob("*.avro"), key=number)[-2:]])
        columns = manifest.channels.columns(folder, kept.channels, kept.rate_hz, "the model")
        return comparison.latest_spectrum(manifest, kept.blocks(), columns)
    except (IndexError, InputError, FileNotFoundError):
        return None  # none yet, another sensor's, or the ring has moved on
