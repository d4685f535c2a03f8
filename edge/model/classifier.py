"""Which of the labelled states a window is like, if any."""

from dataclasses import dataclass

import numpy as np

from kingpost.edge.arrays import Floats, Mask
from kingpost.edge.features.streams import StreamSpec, blank, streams, there
from kingpost.edge.model.network import INPUT_RANGE, Network

HEALTHY = 0  # its place among the labels
UNLIKE = "unlike any state I know"


@dataclass(frozen=True, eq=False)
class Answer:
    logits: Floats
    code: Floats  # where the window lies among the states. Unlike the default's logits, it is not bounded

    @property
    def state(self) -> int:
        return int(self.logits.argmax())

    @property
    def margin(self) -> float:
        """The log odds of damage."""
        return float(np.logaddexp.reduce(self.logits[HEALTHY + 1 :]) - self.logits[HEALTHY])


@dataclass(frozen=True, eq=False)
class Known:
    """Where each state's windows lie, and how far from there the held-out ones strayed."""

    codes: Floats  # states x states
    precision: Floats  # of the codes about those
    inputs: Floats  # states x rows x the values after the derivative
    furthest: Floats  # (with every channel, with one missing) x the squared distance in each

    def distances(self, answer: Answer, x: Floats, shown: Mask) -> Floats:
        """From the state that the answer names."""
        width = self.inputs.shape[-1]
        code, values = answer.code - self.codes[answer.state], x[:, -width:] - self.inputs[answer.state]
        return np.array([code @ self.precision @ code, (values[shown[:, -width:]] ** 2).mean()])


@dataclass(frozen=True, eq=False)
class ClassifierSpec:
    labels: tuple[str, ...]  # `healthy` is the first
    streams: StreamSpec
    centre: Floats  # rows x the values after the derivative, which is at unit RMS already
    scale: Floats
    known: Known | None  # None: it has seen no damage of this structure, so it cannot tell what is new
    self_test_logits: Floats

    def standardised(self, accel_g: Floats) -> Floats:
        x = streams(self.streams, accel_g)
        rest = x[..., self.streams.samples :]
        rest[...] = (rest - self.centre) / self.scale
        return np.clip(x, -INPUT_RANGE, INPUT_RANGE, out=x)


@dataclass(frozen=True, eq=False)
class Opinion:
    label: str
    damage_index: float  # 1 - p(healthy)
    margin: float  # its log odds
    least_margin: float  # the same, without the channel that does most for them
    salient: list[int]  # the channels without which the margin falls, the furthest first


def enough(usable: Mask) -> bool:
    return 2 * int(usable.sum()) >= len(usable)


class Classifier:
    def __init__(self, spec: ClassifierSpec, tflite: bytes) -> None:
        self.spec, self.network = spec, Network(tflite)
        self._partners, self._rows = spec.streams.partners(), np.array(spec.streams.rows)

    def answer(self, x: Floats, usable: Mask) -> Answer:
        """A network that gives no code after its logits has them for its code."""
        output = self.network(x if usable.all() else blank(x, usable[self._rows], self._partners))
        states = len(self.spec.labels)
        return Answer(output[:states], output[-states:] - output[-states:].mean())

    def there(self, usable: Mask) -> Mask:
        return there(usable[self._rows], self._partners)

    def classify(self, accel_g: Floats, usable: Mask) -> Opinion | None:
        """None if most channels are missing."""
        if not enough(usable):
            return None
        x = self.spec.standardised(accel_g)
        answer = self.answer(x, usable)
        label, odds, known = self.spec.labels[answer.state], answer.margin, self.spec.known
        if (
            known
            and (known.distances(answer, x, self.there(usable)) > known.furthest[int(not usable.all())]).any()
        ):
            label = UNLIKE
        # Each channel is hidden in turn: the alarm believes only what no single sensor could have made.
        without = np.full(usable.sum(), odds)
        if odds > 0 and len(without) > 1:
            others = usable & ~np.eye(len(usable), dtype=bool)[usable]
            without = np.array([self.answer(x, rest).margin for rest in others])
        salient = np.flatnonzero(usable)[np.argsort(without)[: (without < odds).sum()]]
        return Opinion(
            label, (1 + float(np.tanh(odds / 2))) / 2, odds, min(odds, float(without.min())), salient.tolist()
        )
