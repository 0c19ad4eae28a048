"""Measuring one cell: both sides' time and peak memory, and whether they agree."""

import statistics
import time
from functools import partial

from benchmarks._memory import PeakMemory

_SECONDS_PER_SIDE = 0.4
_SPIN = 0.03
"""Idle threads of OpenMP and BLAS spin for a while, and would slow the other side."""


def measure(cell, *, with_peer):
    ours, theirs, agree = cell.prepare()
    has_children = cell.group in ("ensemble", "command") or "n_jobs" in cell.interface
    record, memory = {}, partial(PeakMemory, has_children)
    found, record["ours"], record["our_bytes"] = _run(ours, memory, warm=True)
    if not with_peer:
        return record | {"left_out": "takes many minutes"}
    try:
        expected, record["peer"], record["peer_bytes"] = _run(theirs, memory, warm=False)
    except Exception as error:
        return record | {"left_out": f"raises {type(error).__name__}"}
    return record | {"same": bool(agree(found, expected))}


def _run(call, memory, *, warm):
    """The result, the median seconds, and the peak of resident memory above the start.

    A call of seconds is made once, though `warm` allows it a first call in which to compile.
    """
    time.sleep(_SPIN)
    with memory() as cold:
        result, first = _timed(call)
    if first > (12 if warm else 2):
        return result, first, cold.peak
    del result
    with memory() as again:
        result, second = _timed(call)
    peak = min(cold.peak, again.peak)
    repeats = min(14, max(2 * (second < 1), int(_SECONDS_PER_SIDE / second)))
    return result, statistics.median([second, *(_timed(call)[1] for _ in range(repeats))]), peak


def _timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start
