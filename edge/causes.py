"""Why a verdict has its state."""

from enum import StrEnum


class Cause(StrEnum):
    """What a program can test, where a verdict's `reason` is for people. docs/alarm.md lists them."""

    # The structure was seen.
    LIKE_BASELINE = "like_baseline"
    FREQUENCY_SHIFT = "frequency_shift"
    FREQUENCY_RISE = "frequency_rise"
    MODE_VANISHED = "mode_vanished"
    VIBRATION_PATTERN = "vibration_pattern"  # the autoencoder's error has risen
    MODE_SHAPES = "mode_shapes"
    HIGH_SCORE = "high_score"
    CLASSIFIER = "classifier"
    LATCHED = "latched"  # the evidence has gone, and the flag waits for a reset
    LEARNING = "learning"
    # It was not. The state is `unknown`, unless a flag is up.
    GAP = "gap"
    SENSOR_FAULT = "sensor_fault"
    MODES_LOST = "modes_lost"
    SAMPLE_RATE = "sample_rate"
    SKIPPED_SAMPLES = "skipped_samples"
    EMPTY_ROW = "empty_row"  # of a table of frequencies
    NO_DATA = "no_data"
    WAITING = "waiting"  # for the first window
    DISK = "disk"  # a baseline cannot be kept
    STOPPED = "stopped"
