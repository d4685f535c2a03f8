"""What training found out about a model, and what it can promise. docs/guide.md explains each field."""

from dataclasses import dataclass

from kingpost.edge.model.confusion import Confusion


@dataclass(frozen=True)
class FollowedMode:
    frequency_hz: float
    damping: float | None = None  # ratio of critical; None where the window is too short to measure it
    strongest_at: str | None = None  # the channel, or two
    column: str | None = None  # its name in a table of frequencies


@dataclass(frozen=True)
class HeldOut:
    """The baseline's last quarter, judged by an alarm that was set from the rest."""

    seconds: float
    false_alarms: int
    normal_share: float


@dataclass(frozen=True)
class Detection:
    """The smallest sudden drop in every frequency that was flagged when injected into the baseline."""

    baseline_age_s: float
    drop_percent: float | None  # None: not even `largest_tried_percent`
    within_s: float | None
    largest_tried_percent: float


@dataclass(frozen=True)
class Vibration:
    """Of a model that was trained on samples."""

    channels: tuple[str, ...]
    rate_hz: float
    band_hz: tuple[float, float]
    ignored_hz: tuple[float, ...]  # machinery and mains
    evidence_shares: dict[str, float]  # by family of features, and for the modes
    network_bytes: int
    quantizing_error: float  # how far int8 differs from Keras, as a share of the reconstruction error
    shapes_steady: bool | None  # None: the model keeps no shapes


@dataclass(frozen=True)
class OrderTrial:
    """A short training with one order of the GL derivative, judged on held-out windows."""

    order: float
    loss: float
    accuracies: tuple[float, ...]  # as recorded, then at each of `Classes.noise_db`


@dataclass(frozen=True)
class Classes:
    """Of a classifier."""

    labels: tuple[str, ...]
    order: float
    network_bytes: int
    labels_kept: float  # the share of Keras's labels that the quantized network gives too
    zero_shot: bool  # it has seen no damage of this structure
    held_out: Confusion
    order_trials: tuple[OrderTrial, ...]
    noise_db: tuple[int, ...]


@dataclass(frozen=True)
class Commissioning:
    """What training found and promised. Times are in seconds, and shares run from 0 to 1."""

    baseline_s: float
    windows: int  # or rows of a table
    window_s: float  # or the usual time between rows
    temperature_range_c: tuple[float, float] | None
    modes: tuple[FollowedMode, ...]
    held_out: HeldOut
    detects: tuple[Detection, ...]
    false_alarms_per_year: float  # the budget
    proof_needs_s: float  # of held-out time with no false alarm, to show the budget kept at 95 % confidence
    provisional: bool
    vibration: Vibration | None = None
    classifier: Classes | None = None
