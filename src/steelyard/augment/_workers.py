"""Spreading files over threads. Pillow, libsndfile, zlib and numpy all release the GIL."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from steelyard._threads import spans, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]

_MOST_IN_A_BATCH = 16
_BATCHES_PER_THREAD = 32
_THREADED_CELLS = 16_000


@contextmanager
def silent(stage: str) -> Iterator[Callable[[int, int], None]]:
    yield lambda done, total: None


@dataclass(frozen=True)
class Workers:
    """`cells` is how many values a typical picture or recording holds."""

    n_jobs: int | None
    progress: Progress = silent
    cells: float = math.inf

    @property
    def threads(self) -> int:
        # Work on thumbnails is mostly Python's own, which a second thread only slows down.
        small = self.n_jobs is None and self.cells < _THREADED_CELLS
        return 1 if small else thread_count(self.n_jobs)

    def map(
        self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Apply `work` to each item, and keep their order."""
        size = min(_MOST_IN_A_BATCH, len(items) // (_BATCHES_PER_THREAD * self.threads))
        batches = [items[span] for span in spans(len(items), size)]
        return self.map_batches(stage, lambda batch: [work(item) for item in batch], batches)

    def map_batches(
        self,
        stage: str,
        work: Callable[[Sequence[Item]], list[Result]],
        batches: Sequence[Sequence[Item]],
    ) -> list[Result]:
        results: list[Result] = []
        total = sum(map(len, batches))
        pool = ThreadPoolExecutor(self.threads)
        try:
            with self.progress(stage) as advance:
                for done in pool.map(work, batches):
                    results += done
                    advance(len(results), total)
        finally:
            # After an interrupt, no thread may write to the draft while it is being removed.
            pool.shutdown(cancel_futures=True)
        return results
