"""The raw samples in the state folder, within its cap: a ring, each alarm's evidence, and baselines."""

import itertools
import shutil
from pathlib import Path

from kingpost.edge.files import sync_folder, write_atomically
from kingpost.edge.state.segments import Segments, number
from kingpost.edge.state.store import RECENT_WINDOWS
from kingpost.hw.recordings.recording import BLOCK_VALUES
from kingpost.hw.samples import Block

RING, ALARMS, BASELINES, MODEL = "samples", "alarms", "baselines", "model.kpm"
# Shares of the cap. The ring has whatever these leave unused.
STORE_SHARE, _ALARMS_SHARE, _BASELINES_SHARE, _MARGIN_SHARE = 0.25, 0.15, 0.5, 0.04

_SEGMENT_SHARE, _MOST_SEGMENT_BYTES = 0.005, 16_000_000
_SEGMENT_WINDOWS = 27
_EVIDENCE_WINDOWS = RECENT_WINDOWS + _SEGMENT_WINDOWS  # so that whole segments hold that many
_FREE_SHARE, _MOST_FREE_BYTES = 0.05, 1_000_000_000  # of the disk, left for the system and for an upgrade
_HEADERS_BYTES = 50_000
_AGAIN = "-again"


class Archive:
    def __init__(self, folder: Path, cap_bytes: int) -> None:
        self._folder, self._cap = folder, cap_bytes
        self._segment_bytes = int(min(_MOST_SEGMENT_BYTES, _SEGMENT_SHARE * cap_bytes))
        self._ring = Segments(folder / RING)
        self._window_bytes = 0
        self._baseline: Segments | None = None
        self._awaiting: Path | None = None  # an alarm's folder, which also gets the next segment
        self.dropped: list[str] = []  # evidence and baselines that had to go, for the log

    def add_window(self, window: Block) -> None:
        """Every segment begins with a window, so that `score` cuts it into the same ones."""
        self._window_bytes, rows = window.accel_g.nbytes, BLOCK_VALUES // window.accel_g.shape[1]
        blocks = [window.part(start, start + rows) for start in range(0, len(window.accel_g), rows)]
        began = self._ring.write(blocks, min(self._segment_bytes, _SEGMENT_WINDOWS * self._window_bytes))
        if began and self._ring.current:
            awaiting, self._awaiting = self._awaiting, None
            if awaiting and awaiting.is_dir():
                (awaiting / self._ring.current.name).hardlink_to(self._ring.current)
            self.trim()

    def break_off(self) -> None:
        """What comes next does not follow on."""
        self._ring.close()
        if self._baseline:
            self._baseline.close()

    def protect(self, model: bytes, again: bool) -> str:
        """Keep the latest windows out of the ring's reach, by links. `again`: the flag was already up."""
        self._ring.close()
        latest = list(reversed(self._ring.sizes))
        totals = itertools.accumulate(self._ring.sizes[path] for path in latest)
        room = min(
            _ALARMS_SHARE * self._cap / 3, 1.01 * _EVIDENCE_WINDOWS * self._window_bytes + _HEADERS_BYTES
        )
        following = max(map(_serial, self._folders(ALARMS)), default=0) + 1
        folder = self._folder / ALARMS / f"{following:04}{_AGAIN * again}"
        folder.mkdir(parents=True)
        for path, total in zip(latest, totals, strict=True):
            if total <= room or path == latest[0]:
                (folder / path.name).hardlink_to(path)
        write_atomically(folder / MODEL, model)
        sync_folder(folder)
        sync_folder(folder.parent)
        self._awaiting = folder
        return str(folder.relative_to(self._folder))

    def begin_baseline(self, generation: int, name: str) -> None:
        """Or carry on with it."""
        self.break_off()
        self._baseline = Segments(self._folder / BASELINES / str(generation), f"{name}-{generation}-")

    def add_to_baseline(self, blocks: list[Block]) -> int:
        """Returns the baseline's size."""
        if self._baseline and self._baseline.write(blocks, self._segment_bytes):
            self.trim()
        return self.baseline_bytes

    @property
    def baseline_bytes(self) -> int:
        return self._baseline.size if self._baseline else 0

    def trim(self) -> None:
        protected = self._trim_alarms() + self._trim_baselines()
        store = sum(path.stat().st_size for path in self._folder.glob("*store.sqlite*"))
        excess = self._ring.size + protected + store - (1 - _MARGIN_SHARE) * self._cap
        disk = shutil.disk_usage(self._folder)
        short = min(_MOST_FREE_BYTES, _FREE_SHARE * disk.total) - disk.free
        self.give_up(max(excess, short), keep=1 if excess > short else _EVIDENCE_WINDOWS // _SEGMENT_WINDOWS)

    def give_up(self, wanted_bytes: float, keep: int = 1) -> None:
        """The ring's oldest samples."""
        for path in list(self._ring.sizes)[:-keep]:
            if wanted_bytes > 0:
                wanted_bytes -= self._ring.sizes[path]
                self._ring.remove(path)

    def _trim_alarms(self) -> int:
        """Repeats of a flag go first, then the oldest. What raised the latest flag never goes."""
        sizes = {folder: _size(folder) for folder in self._folders(ALARMS)}
        repeats = [folder for folder in sizes if folder.name.endswith(_AGAIN)]
        first_ones = [folder for folder in sizes if folder not in repeats]
        newest = next(reversed(sizes), None)
        spare = [folder for folder in (*repeats, *first_ones[:-1]) if folder != newest]
        return self._drop(spare, sizes, _ALARMS_SHARE * self._cap)

    def _trim_baselines(self) -> int:
        """Earlier baselines go first. Then this one is thinned evenly, so it still spans all its time."""
        sizes = {folder: _size(folder) for folder in self._folders(BASELINES)}
        room, growing = _BASELINES_SHARE * self._cap, self._baseline
        total = self._drop(list(sizes)[:-1], sizes, room)
        while growing and total > room and len(paths := list(growing.sizes)) > 2:
            numbers = list(map(number, paths))
            crowded = paths[min(range(1, len(paths) - 1), key=lambda i: numbers[i + 1] - numbers[i - 1])]
            total -= growing.sizes[crowded]
            growing.remove(crowded)
        return total

    def _drop(self, spare: list[Path], sizes: dict[Path, int], room: float) -> int:
        total = sum(sizes.values())
        for folder in spare:
            if total > room:
                shutil.rmtree(folder)
                total -= sizes[folder]
                self.dropped.append(str(folder.relative_to(self._folder)))
        return total

    def _folders(self, kind: str) -> list[Path]:
        return sorted(filter(_is_ours, (self._folder / kind).glob("*/")), key=_serial)


def _is_ours(folder: Path) -> bool:
    return folder.name.removesuffix(_AGAIN).isdecimal()


def _serial(folder: Path) -> int:
    return int(folder.name.removesuffix(_AGAIN))


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())
