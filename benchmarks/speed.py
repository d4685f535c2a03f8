"""Every public function and command beside its fastest peer, in one run. See docs/results.md.

python benchmarks/speed.py [kernels|wire|resampling|readers|modes|networks|gateway|commands|vectors]...
"""

import importlib
import os
import platform
import re
import sys
import tempfile
from importlib import metadata
from pathlib import Path

PARTS = re.search(r"\[(.*)\]", __doc__)[1].split("|")

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        raise SystemExit(__doc__)
    os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy loads; Arrow heeds it too
    os.environ["TQDM_DISABLE"] = "1"  # pyOMA2's
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("numpy", "numba", "scipy"))
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, {versions}")
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or PARTS:
            module = importlib.import_module(f"timing.{part}")
            print(f"\n{part}: {module.__doc__.splitlines()[0]}", flush=True)
            module.run(Path(scratch))
