"""QUGS, Palisaden and UniBw through the quantized default model. See docs/results.md.

python benchmarks/recordings.py DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from common import fit, recording, scores, share, verdicts, windows_to_damage
from faults import fault_table

from kingpost.train.evaluate import auc
from kingpost.train.simulator.changes import scale_band


def report(name, found, healthy=None):
    area = "" if healthy is None else f"AUC {auc(scores(healthy), scores(found)):.3f}, "
    reached = windows_to_damage(found)
    outcome = f"damage at window {reached}" if reached else "never damage"
    print(f"{name:52} {area}{share(found, 'normal'):.0%} of {len(found)} normal, {outcome}", flush=True)
    return found


def main(folder):
    healthy, damaged = (np.loadtxt(folder / "qugs" / f"{name}.csv") for name in ("healthy", "damaged"))
    detector = fit([recording(healthy[: 20 * 1024], 1024)], window_s=1)
    held_out = report("QUGS, healthy (real)", verdicts(detector, [recording(healthy[20 * 1024 :], 1024)]))
    report("QUGS, damaged (real)", verdicts(detector, [recording(damaged, 1024)]), held_out)

    unibw = np.loadtxt(folder / "unibw" / "load_test.csv", delimiter=",", skiprows=1, usecols=1)
    for minutes in (6, 8):
        detector = fit([recording(unibw[: minutes * 6000], 100)])
        report(
            f"UniBw, after {minutes} minutes (real)",
            verdicts(detector, [recording(unibw[minutes * 6000 :], 100)]),
        )

    ambient = np.load(folder / "palisaden" / "ambient.npy").astype(np.float32)
    detector, later = fit([recording(ambient[:360_000], 100)]), ambient[360_000:]
    held_out = report("Palisaden, healthy (real)", verdicts(detector, [recording(later, 100)]))
    for name, changed in {
        "frequencies below 8 Hz down 1 %": scale_band(later, 100, 0, 8, 0.99),
        "frequencies below 8 Hz down 3 %": scale_band(later, 100, 0, 8, 0.97),
        "4 times louder": 4 * later,
        "4 times quieter": later / 4,
        "lines near 20 Hz down 5 %": scale_band(later, 100, 19, 21, 0.95),
        "lines near 20 Hz up 10 %": scale_band(later, 100, 19, 21, 1.1),
        "line at 13 Hz down 8 %": scale_band(later, 100, 12.8, 14.2, 0.92),
        "line at 41 Hz down 5 %": scale_band(later, 100, 40.5, 41.5, 0.95),
    }.items():
        report(f"Palisaden, {name} (injected)", verdicts(detector, [recording(changed, 100)]), held_out)
    fault_table([(detector, [later])], 100)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
