"""Charts of one size, which reads on a phone, and two abreast on a desktop or on paper."""

import base64
import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
import matplotlib.dates
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes

from kingpost.edge.arrays import Floats
from kingpost.edge.state.events import printable
from kingpost.edge.views.page import Figure

# They differ in lightness too, for colour-blind eyes and grey printers.
STATE_COLOURS = {
    "normal": "#63bfa3",
    "learning": "#2b6cb0",
    "unknown": "#8a93a0",
    "watch": "#f5c542",
    "damage": "#a81d22",
}
INK, PALE, ACCENT = "#1c2430", "#8a93a0", "#2b6cb0"

_WIDTH_IN, _LONGEST_LABEL = 4.8, 22
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # or a $ in a channel's name would begin a formula
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.1,
    "date.converter": "concise",
}


@contextlib.contextmanager
def chart(figures: list[Figure], caption: str, height_in: float = 2.6) -> Iterator[Axes]:
    """What is drawn on the axes joins `figures`."""
    # The browser has the glyphs.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        figure = matplotlib.figure.Figure((_WIDTH_IN, height_in), layout="constrained")
        yield figure.subplots()
        figure.savefig(drawn := io.BytesIO(), format="svg", metadata={"Date": None})
    figures.append(
        Figure(f"data:image/svg+xml;base64,{base64.b64encode(drawn.getvalue()).decode()}", caption)
    )


def label(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _LONGEST_LABEL else f"{text[:9]}…{text[-12:]}"


def legend(axes: Axes, columns: int = 4) -> None:
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        borderaxespad=0,
        columnspacing=1,
        handlelength=1.2,
    )


def along_time(axes: Axes, times_s: Floats, span_s: tuple[float, float], dated: bool) -> Floats:
    """Sets up the horizontal axis, and returns where these times lie on it."""
    if dated:
        unit_s = 86400.0  # matplotlib counts days from 1970
        locator = matplotlib.dates.AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        axes.set_xlabel("UTC", loc="left")
    else:
        units = (("days", 86400.0), ("hours", 3600.0), ("minutes", 60.0), ("seconds", 0.0))
        name, unit_s = next(unit for unit in units if span_s[1] - span_s[0] >= 3 * unit[1])
        axes.set_xlabel(name)
    axes.set_xlim(span_s[0] / (unit_s or 1), span_s[1] / (unit_s or 1))
    return np.asarray(times_s) / (unit_s or 1)
