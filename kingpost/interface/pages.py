"""`report`: recordings, a model, or a model's verdicts, as one HTML file."""

import time
from pathlib import Path
from typing import Unpack

from kingpost.edge.files import write_atomically
from kingpost.edge.state.clock import in_utc
from kingpost.edge.views import recording, reports, sheet
from kingpost.edge.views.page import Page, html
from kingpost.hw.errors import InputError
from kingpost.hw.recordings import joined
from kingpost.interface import reading
from kingpost.interface.errors import naming_keywords
from kingpost.interface.model import Model
from kingpost.interface.reading import AnyPath, Inputs, ReadOptions, as_path


@naming_keywords()
def report(
    path: AnyPath, data: Inputs = (), model: Model | None = None, **options: Unpack[ReadOptions]
) -> str:
    """Write an HTML file that needs no network, and return the sentence that it opens with.

    With `data` alone it shows the recordings, with `model` alone its commissioning sheet, and with both
    the model's verdicts. `options` are those of `read`.

        kingpost.report("friday.html", "friday.csv", model)
    """
    check_page(as_path(path))
    if not (items := reading.each(data)):
        if model is None:
            raise InputError("give recordings, a model, or both")
        page = sheet.of_model(model.manifest, Path(model.name).name)
    elif model:
        page = _of_scoring(model, items, options)
    else:
        page = recording.of_recording(joined(reading.recordings(items, options)))
    return write_page(as_path(path), page)


def check_page(path: Path) -> None:
    """Before the work. A slip in the name must not cost a recording."""
    if path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir():
        raise InputError(f"{path}: give an .html file, in a folder that exists")


def write_page(path: Path, page: Page) -> str:
    write_atomically(path, html(page, made=in_utc(time.time())).encode(errors="replace"))
    return page.sentence


def _of_scoring(model: Model, data: Inputs, options: ReadOptions) -> Page:
    items = (reading.tables if model.takes_tables else reading.recordings)(data, options)
    starts_s = [item.started_s for item in items]
    dated = all(starts_s) and starts_s == sorted(filter(None, starts_s))

    more = f" and {len(items) - 1} more" * (len(items) > 1)
    title = f"{items[0].path.name}{more}, judged by {Path(model.name).name}; as at the end of the recording"
    return reports.of_verdicts(model.manifest, title, model.verdicts(items), dated)
