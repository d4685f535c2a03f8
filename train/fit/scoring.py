"""Scoring the baseline's windows as held-out data, and weighing the evidence by it."""

import numpy as np

from kingpost.edge.arrays import Floats, Indices
from kingpost.edge.features.spec import Features, FeatureSpec, extract, network_inputs
from kingpost.edge.features.spectrum import whiten
from kingpost.edge.model.distance import ModalDistance
from kingpost.edge.model.fusion import Fusion, family_excess
from kingpost.edge.model.modes import Mode, Tracker, near_modes
from kingpost.edge.model.network import Network, Scaling, log_errors
from kingpost.train.data.baseline import Baseline
from kingpost.train.fit import earning

_INJECTED_WINDOWS = 32


class HeldOutScorer:
    """The network and the tracker on a sound window, for weighing the score before a detector can exist."""

    def __init__(
        self, spec: FeatureSpec, modes: tuple[Mode, ...], scaling: Scaling, network: Network
    ) -> None:
        self.spec, self.modes, self._scaling, self._network = spec, modes, scaling, network
        self.usable = np.ones(scaling.centre.shape[1], bool)
        self._near, self._tracker = near_modes(spec, modes), Tracker(spec, modes)

    def standardised(self, features: Features) -> Floats:
        return self._scaling.standardise(network_inputs(self.spec, features, self._near))

    def errors(self, standardised: Floats) -> Floats:
        return log_errors(self._network, self.spec, standardised, self._scaling.widths, self.usable)

    def shifts(self, features: Features) -> Floats:
        return self._tracker.shifts(whiten(features.spectrum), self.usable)


def fit_fusion(
    scorer: HeldOutScorer,
    distance: ModalDistance,
    judged: Baseline,
    folds: Indices,
    errors: Floats,
    shifts: Floats,
    seed: int,
) -> Fusion:
    usual = np.median(errors, axis=0)

    def evidence(index: int, window_errors: Floats, window_shifts: Floats) -> Floats:
        celsius = judged.temperature_c[index]
        modal = distance(window_shifts, None if np.isnan(celsius) else celsius)
        return np.append(family_excess(window_errors, usual, scorer.usable), modal)

    healthy = np.array([evidence(index, errors[index], shifts[index]) for index in range(len(judged))])
    rng = np.random.default_rng(seed)

    def rise(index: int, changed_g: Floats) -> Floats:
        features = extract(scorer.spec, changed_g)
        changed_errors = scorer.errors(scorer.standardised(features))[folds[index]]
        return evidence(index, changed_errors, scorer.shifts(features)) - healthy[index]

    rises = [
        [rise(index, changed_g) for changed_g in earning.injected(scorer.spec, samples, scorer.modes, rng)]
        for index, samples in judged.sampled(_INJECTED_WINDOWS)
    ]
    return Fusion(usual, *earning.weigh(healthy, np.array(rises)), explained=0)
