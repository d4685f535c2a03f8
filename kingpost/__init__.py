"""Structural damage from vibration.

    import kingpost

    model = kingpost.fit(kingpost.read("healthy/"))
    model.save("bridge.kpm")
    table = kingpost.load("bridge.kpm").score("friday.csv")  # a pandas DataFrame, a row a window

Each name loads when it is first used, so the gateway and `kingpost --help` pay for none of them.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingpost.edge.causes import Cause
    from kingpost.edge.model.commissioning import Commissioning
    from kingpost.edge.sensors.faults import Fault, FaultKind
    from kingpost.edge.verdict import Verdict
    from kingpost.hw.errors import InputError
    from kingpost.hw.recordings.frequencies import Frequencies
    from kingpost.hw.recordings.recording import Recording
    from kingpost.interface.fitting import fit
    from kingpost.interface.model import Model, load
    from kingpost.interface.pages import report
    from kingpost.interface.reading import read, read_frequencies
    from kingpost.interface.scorer import Scorer

__all__ = [
    "Cause",
    "Commissioning",
    "Fault",
    "FaultKind",
    "Frequencies",
    "InputError",
    "Model",
    "Recording",
    "Scorer",
    "Verdict",
    "fit",
    "load",
    "read",
    "read_frequencies",
    "report",
]

_MODULES = {
    "Cause": "edge.causes",
    "Commissioning": "edge.model.commissioning",
    "Fault": "edge.sensors.faults",
    "FaultKind": "edge.sensors.faults",
    "Frequencies": "hw.recordings.frequencies",
    "InputError": "hw.errors",
    "Model": "interface.model",
    "Recording": "hw.recordings.recording",
    "Scorer": "interface.scorer",
    "Verdict": "edge.verdict",
    "fit": "interface.fitting",
    "load": "interface.model",
    "read": "interface.reading",
    "read_frequencies": "interface.reading",
    "report": "interface.pages",
}

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'kingpost' has no attribute {name!r}")
        return getattr(importlib.import_module(f"kingpost.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
