"""A classifier's answers, gathered across windows."""

import statistics
from collections import deque
from dataclasses import dataclass

HEALTHY, UNLIKE = 0, -1

_REMEMBERED = 27
_MOST = 2 / 3


@dataclass(frozen=True)
class Vote:
    state: int  # an index into the labels, or UNLIKE
    margin: float  # the log odds of damage, without the channel that does most for them
    typical: bool  # as near to that state as most of its held-out windows were


class Votes:
    def __init__(self) -> None:
        self._votes: deque[Vote | None] = deque(maxlen=_REMEMBERED)

    def add(self, vote: Vote | None) -> None:
        self._votes.append(vote)

    def damage(self, windows: int) -> int | None:
        """The commonest damaged state, if most of the latest windows were typical of one or another."""
        return _commonest(
            [vote for vote in self._latest(windows) if vote.typical and vote.state > HEALTHY], windows
        )

    def not_healthy(self, windows: int) -> int | None:
        """The commonest other answer, if most of the latest windows had one. It may be UNLIKE."""
        return _commonest([vote for vote in self._latest(windows) if vote.state != HEALTHY], windows)

    def unlike(self, windows: int) -> bool:
        return sum(vote.state == UNLIKE for vote in self._latest(windows)) >= _MOST * windows

    def _latest(self, windows: int) -> list[Vote]:
        return [vote for vote in list(self._votes)[-windows:] if vote]


def _commonest(votes: list[Vote], windows: int) -> int | None:
    return statistics.mode(vote.state for vote in votes) if len(votes) >= _MOST * windows else None
