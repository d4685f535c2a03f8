"""Packed floating-point arithmetic in each kernel's generated code.

python benchmarks/timing/vectors.py ARGUMENT...  runs that kingpost command, then prints the counts.
Numba shows no code that came from its cache, so the cache must be empty.
"""

import json
import os
import platform
import re
import subprocess
import sys

PACKED = {
    "x86_64": r"^\s*v?(add|sub|mul|div|sqrt|max|min|cmp\w*|fn?m(add|sub)\d+)p[sd]\s",
    "aarch64": r"^\s*f(add|sub|mul|div|sqrt|max\w*|min\w*|cm\w+|ml[as]|abd)\s+v\d+\.(2d|4s)",
}


def run(scratch):
    from timing import structure

    model, later = structure.model(scratch, 3), structure.saved(scratch, 3, 0.5)
    command = [sys.executable, "-P", __file__, "score", model, later, "--rate", "101", "--unit", "g"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(scratch / "no cache")}
    said = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    for name, count in json.loads(said.splitlines()[-1]).items():
        print(f"{name:50}{count:6} instructions")


def counts():
    from kingpost.edge.features.kernel import _dispatchers

    pattern = re.compile(PACKED[platform.machine()], re.MULTILINE)
    return {
        f"{each.__module__.rpartition('.')[2]}.{each.__name__}": min(
            len(pattern.findall(code)) for code in each.inspect_asm().values()
        )
        for each in _dispatchers
        if each.signatures
    }


if __name__ == "__main__":
    from kingpost.cli.main import main

    status = main()
    print(json.dumps(counts()))
    sys.exit(status)
