"""Lengths of time, in seconds and in words."""

HOUR_S, DAY_S, YEAR_S = 3600.0, 86400.0, 365.25 * 86400


def duration(seconds: float) -> str:
    for unit, size in (("years", YEAR_S), ("days", DAY_S), ("h", HOUR_S), ("min", 60.0)):
        if seconds >= 2 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"
