import os
import subprocess
import sys

import pytest

PROGRAM = "from kingpost.edge.features import gl_derivative; print(gl_derivative([0.0, 1.0], 1))"


@pytest.mark.parametrize(("pattern", "kept"), [("*.nbi", 0), ("*.nbc", 200)])
def test_a_torn_cache_file_is_compiled_again(tmp_path, pattern, kept):
    def start():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)

    start()
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes()[:kept])
    assert start() == "[0. 1.]\n"
