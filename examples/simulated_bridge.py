"""From healthy recordings to a flag, on a simulated truss. It needs no data, and takes about 20 s.

python examples/simulated_bridge.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np

import kingpost
from kingpost.train.simulator import laboratory, truss

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "build/example")
folder.mkdir(parents=True, exist_ok=True)


def vibration(minutes, seed, corrosion=None):
    """Samples x 3 channels, in g, at 200 Hz. Your own logger's array would take its place."""
    return np.concatenate([block.accel_g for block in laboratory.shaker_tests(60 * minutes, seed, corrosion)])


# 1. Learn the healthy structure. For files, use kingpost.read("healthy/") in place of from_array.
monday = kingpost.Recording.from_array(vibration(15, seed=1), rate_hz=200, unit="g", start="2027-03-01 06:00")
kingpost.fit(monday).save(folder / "truss.kpm")

# 2. See what the model found, and what it promises.
model = kingpost.load(folder / "truss.kpm")
for mode in model.commissioning.modes:
    print(f"Mode at {mode.frequency_hz:.2f} Hz, strongest at {mode.strongest_at}")
for promise in model.commissioning.detects:
    days = promise.baseline_age_s / 86400
    print(f"At {days:g} days it flags a drop of {promise.drop_percent} % within {promise.within_s} s")

# 3. Score a later recording, in which a bar corrodes after six minutes.
samples = np.concatenate(
    [vibration(6, seed=2), vibration(6, seed=3, corrosion=truss.Corrosion(50, "severe"))]
)
later = kingpost.Recording.from_array(samples, rate_hz=200, unit="g", start="2027-03-01 06:15")
table = model.score(later)
print(table[["score", "state", "mode1_hz", "rms_g", "peak_g"]])

flagged = table[table.state == "damage"]
print(f"Flagged at {flagged.index[0]:%H:%M:%S}: {flagged.reason.iloc[0]}")

# 4. Draw it for the owner.
print(kingpost.report(folder / "report.html", later, model))
