"""A batch command's work, spread over the cores. The live gateway never comes here.

Workers are forked, so they start in milliseconds with the model and the kernels already loaded.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, TypeVar

Note = TypeVar("Note")
Job = TypeVar("Job")
Result = TypeVar("Result")

ALONE_S = 0.3  # a task that ends sooner starts no worker

_MOST_CORES = 16  # one process reads and judges, and cannot feed more
_BATCH_BYTES, _BATCH_JOBS, _MOST_WAITING_BYTES = 1 << 20, 16, 1 << 27

_work: Callable[[Any], Any]  # set in each worker


def all_cores() -> int:
    """That this process may use, so `taskset` limits them. Forking is safe only on Linux."""
    return min(_MOST_CORES, len(os.sched_getaffinity(0))) if sys.platform == "linux" else 1


def spread(
    work: Callable[[Job], Result], items: Iterable[tuple[Note, Job]], cores: int
) -> Iterator[tuple[Note, Result]]:
    """Each job's result with its note, in order. `work` must remember nothing from one job to the next.

    If `items` raises, the results before that are given first.
    """
    items, began_s = iter(items), time.monotonic()
    for note, job in items:
        yield note, work(job)
        if cores > 1 and time.monotonic() - began_s > ALONE_S:
            break
    else:
        return
    waiting: deque[tuple[list[Note], int, Future[list[Result]]]] = deque()

    def oldest() -> Iterator[tuple[Note, Result]]:
        notes, _, future = waiting.popleft()
        return zip(notes, future.result(), strict=True)

    failures: list[Exception] = []
    with ProcessPoolExecutor(cores, multiprocessing.get_context("fork"), _start, (work,)) as pool:
        for notes, jobs in _batches(items, failures):
            waiting.append((notes, sum(map(len, jobs)), pool.submit(_run, jobs)))
            while len(waiting) > 2 * cores or sum(size for _, size, _ in waiting) > _MOST_WAITING_BYTES:
                yield from oldest()
        while waiting:
            yield from oldest()
    if failures:
        raise failures[0]


def _batches(
    items: Iterator[tuple[Note, Job]], failures: list[Exception]
) -> Iterator[tuple[list[Note], list[bytes]]]:
    notes: list[Note] = []
    jobs: list[bytes] = []
    try:
        for note, job in items:
            notes.append(note)
            jobs.append(pickle.dumps(job, pickle.HIGHEST_PROTOCOL))
            if len(jobs) == _BATCH_JOBS or sum(map(len, jobs)) >= _BATCH_BYTES:
                yield notes, jobs
                notes, jobs = [], []
    except Exception as error:
        failures.append(error)
    if jobs:
        yield notes, jobs


def _start(work: Callable[[Any], Any]) -> None:
    """The command answers an interrupt, and no worker outlives it, even if it is killed."""
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(jobs: list[bytes]) -> list[Any]:
    return [_work(pickle.loads(job)) for job in jobs]
