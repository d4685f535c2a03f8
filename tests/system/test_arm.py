"""The shipped wheels on an emulated Cortex-A72, and the default network in the old runtime."""

import json
import os
import sys
import venv

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from command import objects
from machine import ROOT, call

from kingpost.convert.release import wheels
from kingpost.convert.release.target import Target
from kingpost.edge.model import bundle

# LiteRT crashes unless the processor looks like a real one.
CPUINFO = """processor\t: 0
Features\t: fp asimd
CPU implementer\t: 0x41
CPU architecture: 8
CPU part\t: 0xd08
"""

HOT = [
    "fractional._filter",
    "fractal._dimensions",
    "multifractal._log_fluctuations",
    "levels._scale",
    "transforms._cut",
    "spectrum._mean_log_power",
    "spectrum._medians",
    "modes._correlate",
    "quality._vitals",
]

RUN_NETWORK = """
import json, sys, numpy
from tflite_runtime.interpreter import Interpreter, OpResolverType
kernels = getattr(OpResolverType, sys.argv[3])
network = Interpreter(sys.argv[1], experimental_op_resolver_type=kernels)
network.allocate_tensors()
for x in numpy.load(sys.argv[2]):
    network.set_tensor(network.get_input_details()[0]["index"], x)
    network.invoke()
    print(json.dumps(network.get_tensor(network.get_output_details()[0]["index"]).tolist()))
"""


def test_the_shipped_wheels_give_the_same_verdicts_on_arm_with_neon(truss, tmp_path):
    root, site = tmp_path / "root", tmp_path / "site"
    call(
        "mmdebstrap",
        "--quiet",
        "--variant=extract",
        "--arch=arm64",
        "--include=python3,libstdc++6",
        "bookworm",
        root,
    )
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text(CPUINFO)
    shipped = [
        *wheels.libraries(Target("aarch64", 64, "3.11", 36, [], None, None)).iterdir(),
        wheels.build(ROOT, tmp_path),
    ]
    for wheel in shipped:
        call(sys.executable, "-m", "zipfile", "--extract", wheel, site)
    recordings = (truss / "healthy.avro", truss / "corroded.avro")
    emulated = ("qemu-aarch64-static", "-cpu", "cortex-a72", "-L", root, root / "usr/bin/python3.11")
    counting = ("-Ps", ROOT / "benchmarks/timing/vectors.py")
    said = call(
        *(*emulated, *counting, "score", "--json", truss / "model.kpm", *recordings),
        env={"PATH": os.environ["PATH"], "PYTHONPATH": str(site), "OPENBLAS_NUM_THREADS": "1"},
    )
    *arm, packed = map(json.loads, said.splitlines())
    x86 = objects("score", truss / "model.kpm", *recordings)
    print("NEON instructions", packed)
    assert [name for name in HOT if not packed[name]] == []
    print(
        "largest difference in score",
        max(abs(a["score"] - b["score"]) for a, b in zip(arm, x86, strict=True)),
    )
    assert [(v["state"], v["reason"]) for v in arm] == [(v["state"], v["reason"]) for v in x86]
    assert [v["score"] for v in arm] == pytest.approx([v["score"] for v in x86], abs=0.05)
    assert (arm[0]["state"], arm[-1]["state"]) == ("normal", "damage")


def test_the_default_network_gives_the_same_outputs_in_tflite_runtime(truss, tmp_path, rng):
    venv.create(tmp_path / "old", with_pip=True)
    call(tmp_path / "old/bin/pip", "install", "--no-compile", "tflite-runtime==2.14.0", "numpy<2")
    (tmp_path / "model.tflite").write_bytes(bundle.load(truss / "model.kpm").tflite)
    network = Interpreter(str(tmp_path / "model.tflite"))
    shape = network.get_input_details()[0]["shape"]
    np.save(tmp_path / "x.npy", np.int8(rng.normal(0, 30, (200, *shape)).clip(-128, 127)))

    def outputs(python, runtime, kernels):
        script = RUN_NETWORK.replace("tflite_runtime", runtime)
        said = call(python, "-c", script, tmp_path / "model.tflite", tmp_path / "x.npy", kernels)
        return np.array([json.loads(line) for line in said.splitlines()])

    ours = outputs(sys.executable, "ai_edge_litert", "BUILTIN_WITHOUT_DEFAULT_DELEGATES")
    reference, optimised = (
        outputs(tmp_path / "old/bin/python", "tflite_runtime", k) for k in ("BUILTIN_REF", "AUTO")
    )
    print(f"its optimised kernels round {np.mean(optimised != ours):.1%} of the outputs otherwise")
    assert len(np.unique(ours, axis=0)) == 200
    assert np.array_equal(reference, ours)
    assert np.abs(optimised - ours).max() <= 1
