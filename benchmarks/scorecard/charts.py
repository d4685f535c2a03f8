"""The control charts that an engineer could write in an afternoon, with the same calls as a Scorer.

Each takes its limit from its own baseline: the mean of held-out distances, plus three standard deviations.
An episode begins with three points in a row above the limit, and ends with three below.
"""

import copy

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.signal import spectrogram
from sklearn.covariance import ledoit_wolf_shrinkage

FOLDS, SIGMAS, RUN = 4, 3, 3
SEGMENTS, WHITENING_BINS = 6, 21  # in a window of a minute: 10 s each, and 2 Hz
FREEZING_C, LEAST_FROSTY_ROWS = 2, 12
TEMPERATURE = "temperature [degC]"


def mahalanobis(rows):
    """The distance from these rows, as a function, with Ledoit and Wolf's covariance.

    That is a multiple of the identity outside the rows' span, so the inverse needs only their SVD.
    """
    mean, scale = rows.mean(axis=0), rows.std(axis=0) + 1e-9
    x = (rows - mean) / scale
    shrinkage = max(ledoit_wolf_shrinkage(x), 1e-6)
    _, singular, directions = np.linalg.svd(x, full_matrices=False)
    floor = shrinkage * (x**2).mean()
    variances = (1 - shrinkage) * singular**2 / len(x) + floor

    def distance(residuals):
        z = residuals / scale
        along = z @ directions.T
        outside = np.maximum((z**2).sum(axis=1) - (along**2).sum(axis=1), 0)
        return np.sqrt((along**2 / variances).sum(axis=1) + outside / floor)

    return mean, distance


class Chart:
    """A subclass says what it measures (`points`) and how it learns their distances (`learn`)."""

    def __init__(self, baseline):
        rows, _ = self.points(baseline)
        folds = np.arange(len(rows)) * FOLDS // len(rows)
        held_out = np.concatenate([self.learn(rows[folds != f])(rows[folds == f]) for f in range(FOLDS)])
        self._distance, self._limit = self.learn(rows), held_out.mean() + SIGMAS * held_out.std()
        self._alarming, self._contrary = False, 0

    def copy(self):
        return copy.copy(self)

    def score(self, data):
        rows, table = self.points(data)
        distances, alarming, onsets = self._distance(rows), [], []
        for above in distances > self._limit:
            self._contrary = self._contrary + 1 if above != self._alarming else 0
            if turns := self._contrary == RUN:
                self._alarming, self._contrary = not self._alarming, 0
            alarming.append(self._alarming)
            onsets.append(turns and self._alarming)
        states = np.where(alarming, "damage", "normal")
        return table.assign(score=distances, state=states, alarming=alarming, onset=onsets)


class SpectrumChart(Chart):
    """Mahalanobis distance of each window's log spectra, less their moving average."""

    name = "Mahalanobis chart"

    def __init__(self, baseline, window_s):
        self._window_s = window_s
        super().__init__(baseline)

    def points(self, recordings):
        rows, ends = [], []
        for recording in recordings:
            x, size = np.nan_to_num(recording.to_array()), round(self._window_s * recording.rate_hz)
            for stop in range(size, len(x) + 1, size):
                segment = size // SEGMENTS
                power = spectrogram(x[stop - size : stop].T, 1, "hann", segment, segment // 2)[2]
                spectra = np.log(power[:, 1:] + 1e-30).mean(axis=-1, dtype=np.float64)
                rows.append((spectra - uniform_filter1d(spectra, WHITENING_BINS)).ravel())
                ends.append(
                    (stop / recording.rate_hz, (recording.started_s or np.nan) + stop / recording.rate_hz)
                )
        end_s, time_s = np.transpose(ends)
        index = None if np.isnan(time_s).any() else pd.to_datetime(time_s, unit="s", utc=True)
        return np.array(rows), pd.DataFrame({"start_s": end_s - self._window_s, "end_s": end_s}, index)

    def learn(self, rows):
        mean, distance = mahalanobis(rows)
        return lambda x: distance(x - mean)


class RegressionChart(Chart):
    """Hotelling's T² of the falls in log frequency, after a regression on temperature with a knee."""

    name = "T² chart"

    def points(self, table):
        table = table.dropna(subset=table.columns.drop(TEMPERATURE, errors="ignore"))
        celsius = table[TEMPERATURE].ffill().bfill() if TEMPERATURE in table else np.zeros(len(table))
        rows = np.column_stack([celsius, np.log(table.drop(columns=TEMPERATURE, errors="ignore"))])
        return rows, pd.DataFrame(index=table.index.tz_localize("UTC"))

    def learn(self, rows):
        frosty = (rows[:, 0] < FREEZING_C).sum() >= LEAST_FROSTY_ROWS

        def basis(x):
            return np.column_stack([np.ones(len(x)), x[:, 0], frosty * np.minimum(x[:, 0] - FREEZING_C, 0)])

        slopes = np.linalg.lstsq(basis(rows), rows[:, 1:])[0]
        _, distance = mahalanobis(rows[:, 1:] - basis(rows) @ slopes)
        return lambda x: distance(np.minimum(x[:, 1:] - basis(x) @ slopes, 0))
