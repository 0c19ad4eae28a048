"""Spreading files over threads. Pillow, libsndfile, zlib and numpy all release the GIL."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from steelyard._threads import spans

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]

_MOST_IN_A_BATCH = 16
_BATCHES_PER_THREAD = 32


@contextmanager
def silent(stage: str) -> Iterator[Callable[[int, int], None]]:
    yield lambda done, total: None


@dataclass(frozen=True)
class Workers:
    threads: int
    progress: Progress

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
