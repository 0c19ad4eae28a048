"""What planning asks of whatever moves the rows: one machine, or a cluster."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TypeVar

import numpy as np

from steelyard._arrays import Array, Mask
from steelyard.streaming._batch import Batch, Reading, among, changed_while_read, joined

State = TypeVar("State")
Read = Callable[[Batch, State | None], State]
"""What one batch has to add, given what is known so far."""
Merge = Callable[[State, State], State]


class Engine(ABC):
    """A table that can be read again and again. Up to `block_rows` of its rows fit in memory."""

    def __init__(self, reading: Reading, batch_rows: int, block_rows: int | None = None) -> None:
        self.reading = reading
        self.census = reading.census
        self.batch_rows = batch_rows
        self.block_rows = block_rows or int(self.census.counts.sum())

    @abstractmethod
    def fold(self, read: Read[State], merge: Merge[State], purpose: str) -> State | None:
        """Make one pass. The result must not depend on how rows are batched, or batches merged."""

    @abstractmethod
    def only(self, codes: Sequence[int]) -> "Engine":
        """The rows of some classes, which will be read many times."""

    def gather(self, choose: Callable[[Batch], Mask], purpose: str) -> Batch | None:
        """Bring the chosen rows into memory, in order."""
        parts = self.fold(lambda batch, _: [batch.where(choose(batch))], operator.add, purpose)
        return joined(parts).ordered() if parts and any(map(len, parts)) else None

    def fetch(self, keys: Array) -> Batch:
        """A row for each of some distinct, ascending keys."""

        def first_copies(batch: Batch) -> Mask:
            found, chosen = np.flatnonzero(among(batch.keys, keys)), np.zeros(len(batch), bool)
            chosen[found[np.unique(batch.keys[found], return_index=True)[1]]] = True
            return chosen

        rows = self.gather(first_copies, "Fetching neighbours")
        if rows is None or len(firsts := np.unique(rows.keys, return_index=True)[1]) < len(keys):
            raise changed_while_read()
        return rows.take(firsts)

    def blocks(self, codes: Sequence[int]) -> Iterator[Batch]:
        """The rows of some classes, in as few blocks as will each fit in memory."""
        count = self.block_count(codes)
        for number in range(count):

            def in_block(batch: Batch, number: int = number) -> Mask:
                chosen = np.isin(batch.codes, codes)
                return chosen if count == 1 else chosen & (batch.keys % count == number)

            if block := self.gather(in_block, "Reading the small classes"):
                yield block

    def block_count(self, codes: Sequence[int]) -> int:
        return -(-int(self.census.counts[list(codes)].sum()) // self.block_rows)


class Local(Engine):
    """One machine. `batches` starts a pass, and is told its purpose."""

    def __init__(
        self,
        reading: Reading,
        batches: Callable[[str], Iterable[Batch]],
        batch_rows: int,
        block_rows: int | None = None,
    ) -> None:
        super().__init__(reading, batch_rows, block_rows)
        self.batches = batches

    def fold(self, read: Read[State], merge: Merge[State], purpose: str) -> State | None:
        # Closed at once if a batch is refused, so that no progress bar outlives the error.
        with closing(batch for batch in self.batches(purpose)) as batches:
            return fold_batches(batches, read, merge)

    def only(self, codes: Sequence[int]) -> "Local":
        def batches(purpose: str) -> Iterator[Batch]:
            return (batch.where(np.isin(batch.codes, codes)) for batch in self.batches(purpose))

        return Local(self.reading, batches, self.batch_rows, self.block_rows)


def fold_batches(batches: Iterable[Batch], read: Read[State], merge: Merge[State]) -> State | None:
    state = None
    for batch in filter(len, batches):
        part = read(batch, state)
        state = part if state is None else merge(state, part)
    return state
