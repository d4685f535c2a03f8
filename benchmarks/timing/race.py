"""Timing our call and its peers in turns, so that a slow spell of the machine hits them all."""

import timeit

import numpy as np

_TURN_S, _RACE_S = 0.01, 4.0
_LEAST_ROUNDS, _MOST_ROUNDS = 3, 11


def least_s(calls):
    """For each call, its best time."""
    timers = [timeit.Timer(call) for call in calls]
    first_s = [min(timer.repeat(2, 1)) for timer in timers]
    repeats = [max(1, int(_TURN_S / seconds)) for seconds in first_s]
    rounds = int(np.clip(_RACE_S / sum(first_s), _LEAST_ROUNDS, _MOST_ROUNDS))
    turns = [[timer.timeit(n) / n for timer, n in zip(timers, repeats, strict=True)] for _ in range(rounds)]
    return np.min(turns, axis=0)


def race(case, ours, peers, goal=None):
    """`peers` are calls by name. `goal` is the least ratio wanted to the fastest of them."""
    own_s, *peer_s = least_s([ours, *peers.values()])
    show(case, own_s, *min(zip(peer_s, peers, strict=True)), goal)


def show(case, own_s, peer_s, peer, goal=None):
    ratio = peer_s / own_s
    wanted = f"  {goal:.3g}x {met(ratio >= goal)}" if goal else ""
    print(f"{case:50}{span(own_s)}{span(peer_s)}  {peer:26}{ratio:8.2f}x{wanted}", flush=True)


def met(condition):
    return "met" if condition else "MISSED"


def span(seconds):
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("us", 1e-6)
    return f"{seconds / size:8.2f} {unit:2}"
