"""Severe corrosion of one chord or one diagonal in each bay of the simulated truss. See docs/results.md.

python benchmarks/corrosion.py
"""

import numpy as np
from common import fit, scores, share, verdicts, windows_to_damage

from kingpost.hw.recordings import in_memory
from kingpost.train.evaluate import auc
from kingpost.train.simulator import laboratory, truss

BARS = {"upper chords": range(2, 108, 12), "side diagonals": range(6, 108, 12)}


def tests(seed, bar=None):
    corrosion = None if bar is None else truss.Corrosion(bar, "severe")
    return [in_memory(list(laboratory.shaker_tests(1800, seed, corrosion)))]


if __name__ == "__main__":
    for method in ("default", "fractal-autoencoder"):
        detector = fit(tests(1), method=method)
        healthy = verdicts(detector, tests(2))
        print(
            f"{method}: healthy {share(healthy, 'normal'):.0%} normal, {share(healthy, 'damage'):.0%} damage"
        )
        for name, bars in BARS.items():
            runs = [verdicts(detector, tests(100 + bar, bar)) for bar in bars]
            area = np.mean([auc(scores(healthy), scores(run)) for run in runs])
            flagged = sum(windows_to_damage(run) is not None for run in runs)
            print(f"  {name}: AUC {area:.2f}; {flagged} of {len(runs)} flagged within 30 minutes", flush=True)
