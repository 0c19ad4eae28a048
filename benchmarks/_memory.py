"""The peak of resident memory in this process and its children: workers, and commands."""

import ctypes
import re
import threading
from contextlib import suppress
from pathlib import Path

import psutil

_LOOK_EVERY = 0.05
"""A command's peak can be read only while it lives."""


class PeakMemory:
    """On leaving, `peak` is the sum of how far each process rose above its size on entering."""

    def __init__(self, with_children):
        self._with_children = with_children

    def __enter__(self):
        ctypes.CDLL(None).malloc_trim(0)
        self._before, self._peaks, self._done = {}, {}, threading.Event()
        for process in self._family():
            with suppress(OSError):
                (process / "clear_refs").write_text("5")
                self._before[process] = _resident(process, "VmRSS")
        self._watcher = threading.Thread(target=self._watch)
        self._watcher.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._watcher.join()
        self.peak = sum(peak - self._before.get(each, 0) for each, peak in self._peaks.items())

    def _watch(self):
        while not self._done.wait(_LOOK_EVERY if self._with_children else None):
            self._look()
        self._look()

    def _look(self):
        for process in self._family():
            with suppress(OSError):
                self._peaks[process] = _resident(process, "VmHWM")

    def _family(self):
        children = psutil.Process().children() if self._with_children else []
        return [Path("/proc", str(each.pid)) for each in (psutil.Process(), *children)]


def _resident(process, field):
    if not (found := re.search(rf"{field}:\s+(\d+)", (process / "status").read_text())):
        raise ProcessLookupError(process)  # It has ended.
    return 1024 * int(found[1])
