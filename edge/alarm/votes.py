"""A classifier's answers, gathered across windows."""

from collections import Counter, deque
from dataclasses import dataclass

HEALTHY, UNLIKE = 0, -1

_REMEMBERED = 27
_MOST = 2 / 3


@dataclass(frozen=True)
class Vote:
    state: int  # an index into the labels, or UNLIKE
    margin: float  # the log odds of damage, without the channel that does most for them


class Votes:
    def __init__(self) -> None:
        self._states: deque[int | None] = deque(maxlen=_REMEMBERED)

    def add(self, vote: Vote | None) -> None:
        self._states.append(vote and vote.state)

    def damage(self, windows: int) -> int | None:
        """The commonest damaged state, if most of the latest windows were like one or another."""
        counts = Counter(state for state in self._latest(windows) if state and state != UNLIKE)
        return counts.most_common(1)[0][0] if counts.total() >= _MOST * windows else None

    def unlike(self, windows: int) -> bool:
        return self._latest(windows).count(UNLIKE) >= _MOST * windows

    def _latest(self, windows: int) -> list[int | None]:
        return list(self._states)[-windows:]
