"""How often each state was given each label."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kingpost.edge.causes import Cause
from kingpost.edge.verdict import Verdict

NO_LABEL = "(unusable)"


@dataclass(frozen=True)
class Confusion:
    counts: dict[str, dict[str, int]]  # by true state, then by answer

    @staticmethod
    def of(states: Sequence[str], answers: Sequence[str | None]) -> "Confusion":
        counts: dict[str, dict[str, int]] = {}
        for (state, answer), count in Counter(zip(states, answers, strict=True)).items():
            counts.setdefault(state, {})[answer or NO_LABEL] = count
        return Confusion(counts)

    @staticmethod
    def of_verdicts(verdicts: Iterable[tuple[str, Verdict]]) -> "Confusion":
        """Each with its true state. A gap is no window, so it is not counted."""
        found = [
            (state, v.classified.label if v.classified else None)
            for state, v in verdicts
            if v.cause != Cause.GAP
        ]
        return Confusion.of([state for state, _ in found], [answer for _, answer in found])

    @property
    def windows(self) -> int:
        return sum(sum(row.values()) for row in self.counts.values())

    @property
    def accuracy(self) -> float:
        """A window with no label, or unlike every state, counts as wrong."""
        return sum(row.get(state, 0) for state, row in self.counts.items()) / self.windows

    def scores(self, state: str) -> dict[str, float]:
        right, had = self.counts[state].get(state, 0), sum(self.counts[state].values())
        given = sum(row.get(state, 0) for row in self.counts.values())
        return {"precision": right / max(given, 1), "recall": right / had, "f1": 2 * right / (given + had)}

    def table(self) -> list[str]:
        """A row for each state, and a numbered column for each answer."""
        answers = list(dict.fromkeys([*self.counts, *(a for row in self.counts.values() for a in row)]))
        width = max(map(len, answers))
        lines = [
            f"{'':{width + 4}}{''.join(f'{n + 1:6}' for n in range(len(answers)))}  precision  recall      F1"
        ]
        for number, state in enumerate(answers, 1):
            line = f"{number:3} {state:{width}}"
            if state in self.counts:
                line += "".join(f"{self.counts[state].get(answer, 0):6}" for answer in answers)
                line += "{precision:11.1%}{recall:8.1%}{f1:8.1%}".format(**self.scores(state))
            lines.append(line.rstrip())
        return lines
