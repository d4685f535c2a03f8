"""Large files and long reports. See docs/results.md.

python benchmarks/files.py csv|year
"""

import contextlib
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.csv
from playwright.sync_api import sync_playwright

from kingpost import load, read
from kingpost.edge.state.clock import Stamp
from kingpost.edge.state.keeper import row_of
from kingpost.edge.state.store import Store
from timing.process import timed

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from command import kingpost


def truss(scratch):
    kingpost("simulate", "-o", scratch / "a.avro", "--seconds", 1800)
    kingpost("simulate", "-o", scratch / "b.avro", "--seconds", 1800, "--seed", 1)
    kingpost("train", scratch / "a.avro", "-o", scratch / "model.kpm")
    return scratch / "model.kpm", read(scratch / "b.avro")


def csv(scratch):
    model, later = truss(scratch)
    columns, path, rows = later.to_array().round(6).T, scratch / "big.csv", 0
    kingpost("score", model, scratch / "b.avro")  # so that the kernels are compiled
    path.write_text("time [s],x [g],y [g],z [g]\n")
    for size in (2e8, 2e9):
        with path.open("ab") as file:
            while file.tell() < size:
                table = pyarrow.table([(rows + np.arange(columns.shape[1])) / 200, *columns], list("txyz"))
                pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
                rows += len(table)
        print(f"{path.stat().st_size / 1e9:.3f} GB, {rows} rows: {timed('score', model, path)}", flush=True)


def year(scratch):
    """A store with a verdict for every minute of a year: half an hour's, over and over."""
    model, later = truss(scratch)
    trained, state, end_s = load(model), scratch / "state", time.time()
    rows = list(trained.verdicts(later))
    state.mkdir()
    shutil.copy(model, state)
    with contextlib.closing(Store(state)) as store, store.writing():
        stamps = (Stamp(end_s - 60 * left, "", 0) for left in range(525_960, 0, -1))
        store.add_windows(
            [row_of(rows[i % len(rows)], trained.contents.model_id, stamp) for i, stamp in enumerate(stamps)]
        )
    page = scratch / "year.html"
    print(f"store {(state / 'store.sqlite').stat().st_size / 1e6:.0f} MB;", end=" ")
    print(f"drawn in {timed('report', '--state', state, '-o', page)}; {page.stat().st_size / 1e3:.0f} kB")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        began_s = time.monotonic()
        tab.goto(page.as_uri())
        tab.screenshot()
        print(f"opened and painted in {time.monotonic() - began_s:.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (csv, year)}
    if len(sys.argv) != 2 or sys.argv[1] not in parts:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        parts[sys.argv[1]](Path(folder))
