"""The true sample rate, from time stamps or arrival times.

Never from the spectrum: there, a clock 1 % off is the very picture of a 1 % change in every mode.
"""

from collections import deque
from operator import itemgetter

_SPANS_S = (180.0, 30.0, 6.0)  # a long span finds a small error, a short one finds a large error soon
_TOLERANCE = 0.003
_JITTER_S = 0.04


class ClockCheck:
    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._points: deque[tuple[float, float]] = deque()

    def fault(self, counted_s: float, lateness_s: float | None) -> str | None:
        if lateness_s is None:
            return None
        self._points.append((counted_s, lateness_s))
        while len(self._points) > 2 and counted_s - self._points[0][0] > _SPANS_S[0]:
            self._points.popleft()
        for span_s in _SPANS_S:
            points = [point for point in self._points if counted_s - point[0] <= span_s]
            if error := _rate_error(list(self._points) if span_s == _SPANS_S[0] else points):
                measured = f"{self._rate_hz / (1 + error):.4g} Hz" if error > -0.99 else "far more"
                return f"wrong sample rate ({measured} by the clock, {self._rate_hz:g} Hz stated)"
        return None


def _rate_error(points: list[tuple[float, float]]) -> float:
    """Between the promptest point of each half, so that a stall is not taken for a slow clock."""
    half = len(points) // 2
    if not half:
        return 0
    early, late = (min(part, key=itemgetter(1)) for part in (points[:half], points[half:]))
    span_s, drift_s = late[0] - early[0], late[1] - early[1]
    return drift_s / span_s if abs(drift_s) > _TOLERANCE * span_s + _JITTER_S else 0
