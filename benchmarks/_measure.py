"""Measuring one cell: both sides' time and peak memory, and whether they agree."""

import ctypes
import re
import statistics
import time
from pathlib import Path

_SECONDS_PER_SIDE = 0.4
_SPIN = 0.03
"""Idle threads of OpenMP and BLAS spin for a while, and would slow the other side."""


def measure(cell, *, with_peer):
    ours, theirs, agree = cell.prepare()
    record = {}
    found, record["ours"], record["our_bytes"] = _run(ours, warm=True)
    if not with_peer:
        return record | {"left_out": "takes many minutes"}
    try:
        expected, record["peer"], record["peer_bytes"] = _run(theirs, warm=False)
    except Exception as error:
        return record | {"left_out": f"raises {type(error).__name__}"}
    return record | {"same": bool(agree(found, expected))}


def _run(call, *, warm):
    """The result, the median seconds, and the peak of resident memory above the start.

    A call of seconds is made once, though `warm` allows it a first call in which to compile.
    """
    time.sleep(_SPIN)
    before = _reset_peak()
    result, first = _timed(call)
    peak = _resident("VmHWM") - before
    if first > (12 if warm else 2):
        return result, first, peak
    del result
    before = _reset_peak()
    result, second = _timed(call)
    peak = min(peak, _resident("VmHWM") - before)
    repeats = min(14, max(2 * (second < 1), int(_SECONDS_PER_SIDE / second)))
    return result, statistics.median([second, *(_timed(call)[1] for _ in range(repeats))]), peak


def _timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def _reset_peak():
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _resident("VmRSS")


def _resident(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])
