"""How many threads to use, and how to spread work over them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TypeVar

import joblib

from steelyard.exceptions import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()
_cores = cache(joblib.cpu_count)


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: None and -1 mean every free core, -2 all but one."""
    if n_jobs == 0:
        raise InputError("n_jobs=0 has no meaning. Use a positive number, or None for free cores.")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(1, _free_cores() + 1 + (n_jobs or -1))


@contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Within this, work that is not told how many threads to use has a positive `n_jobs`."""
    before = getattr(_worker, "limit", None)
    thread_count(n_jobs)  # Refuses 0.
    _worker.limit = n_jobs if n_jobs and n_jobs > 0 else before
    try:
        yield
    finally:
        _worker.limit = before


def _free_cores() -> int:
    if limit := getattr(_worker, "limit", None):
        return limit
    # joblib's worker processes are told their share of the cores through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    nested = joblib.parallel.get_active_backend()[0].nesting_level
    if nested and threading.current_thread() is not threading.main_thread():
        return 1
    if share.isdigit():
        return max(1, min(int(share), _cores()))
    return 1 if nested else _cores()


def map_threads(
    work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> list[Result]:
    """Apply `work`, which should release the GIL, to each item, and keep their order.

    The caller is one of the threads. The others end with the call, so a later fork inherits none.
    """
    items = list(items)
    threads = min(thread_count(n_jobs), len(items)) if len(items) > 1 else 1
    if threads == 1:
        return [work(item) for item in items]
    waiting, results, errors = deque(enumerate(items)), {}, {}

    def drain() -> None:
        with thread_limit(1), suppress(IndexError):
            while True:
                place, item = waiting.popleft()
                try:
                    results[place] = work(item)
                except BaseException as error:
                    errors[place] = error
                    waiting.clear()

    helpers = [threading.Thread(target=drain) for _ in range(threads - 1)]
    for helper in helpers:
        helper.start()
    try:
        drain()
    finally:
        waiting.clear()
        for helper in helpers:
            helper.join()
    if errors:  # An interrupt first, and otherwise what a single thread would have met.
        raise errors[min(errors, key=lambda place: (isinstance(errors[place], Exception), place))]
    return [results[place] for place in range(len(items))]


def spans(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into consecutive slices of at most `size`."""
    size = max(1, size)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
