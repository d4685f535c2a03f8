"""A model that has passed its self-test, with every kernel compiled before the first sample arrives."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kingpost.edge.alarm.spec import Observation
from kingpost.edge.alarm.step import Alarm
from kingpost.edge.model.detector import Detector, load_detector
from kingpost.edge.resampling import resample


@dataclass(frozen=True)
class Model:
    detector: Detector
    data: bytes  # the file, to keep with an alarm's evidence

    def baseline_id(self, monitored: str = "") -> str:
        """`monitored` is the gateway's own, which an earlier release may have given the same samples."""
        made = self.detector.manifest.provenance
        return monitored if monitored and monitored == made.windows_id else made.baseline_id


def load_model(path: Path) -> Model:
    detector = load_detector(path)
    manifest = detector.manifest
    resample(np.zeros((1, 8), np.float32), 1, 8)
    alarm = Alarm(manifest.alarm)
    alarm.step(alarm.start(), Observation(0.0, np.zeros(len(manifest.modes))))
    return Model(detector, path.read_bytes())
