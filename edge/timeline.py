"""When each window happened, and how long after the baseline."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Moment:
    age_s: float = 0.0  # since the baseline; it never runs backwards, so it is also the alarm's clock
    date_s: float | None = None  # the latest Unix time known

    def after(
        self, sampled_s: float, date_s: float | None, baseline_s: tuple[float, float] | None
    ) -> "Moment":
        """Dates count where there are any. An undated stream follows straight on from what came before.

        A clock that jumps, either way, can only age the baseline, which makes the alarm more careful.
        """
        if date_s is None:
            return Moment(self.age_s + sampled_s, self.date_s)
        if self.date_s is not None:
            return Moment(self.age_s + max(sampled_s, abs(date_s - self.date_s)), date_s)
        apart_s = max(baseline_s[0] - date_s, date_s - baseline_s[1]) if baseline_s else 0
        return Moment(max(self.age_s + sampled_s, apart_s), date_s)
