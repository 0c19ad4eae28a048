"""Balanced mini-batches for PyTorch, Keras or any training loop, without importing them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from steelyard._arrays import Array, Floats, Rows
from steelyard._checks import check_count, check_number
from steelyard._table import Labels, as_labels, count_rows
from steelyard.exceptions import InputError

__all__ = ["BalancedBatchSampler"]


class BalancedBatchSampler:
    """Lists of row numbers in which every class has its set share.

    Pass it to PyTorch as `DataLoader(dataset, batch_sampler=sampler)`, and to Keras as
    `model.fit(sampler.flow(X, y), steps_per_epoch=len(sampler))`. Each pass over it is a new
    epoch. Within one, a class repeats a row only after all its rows were used.

    Parameters
    ----------
    y : column of labels, or one-hot columns
    batch_size : int
    shares : dict, optional
        Each class's part of a batch, in any unit. Equal by default. Where a part is not a whole
        number of rows, batches round it up or down so that it is right on average.
    n_batches : int, optional
        Batches in an epoch. By default an epoch is as long as the table.
    random_state : int, RandomState or None

    Examples
    --------
    >>> y = [0] * 90 + [1] * 10
    >>> [sum(y[row] for row in batch) for batch in BalancedBatchSampler(y, batch_size=20)]
    [10, 10, 10, 10, 10]
    """

    def __init__(
        self,
        y: Any,
        batch_size: int = 32,
        *,
        shares: Mapping[Any, float] | None = None,
        n_batches: int | None = None,
        random_state: Any = None,
    ) -> None:
        labels = as_labels(y)
        self.batch_size = check_count("batch_size", batch_size)
        whole_table = -(-len(labels) // batch_size)
        self.n_batches = whole_table if n_batches is None else check_count("n_batches", n_batches)
        self._members = [labels.rows(code) for code in range(len(labels.classes))]
        self._bounds = _read_shares(shares, labels).cumsum()[:-1]
        self._seed = int(check_random_state(random_state).randint(2**31 - 1))
        self._epoch = 0

    def __len__(self) -> int:
        return self.n_batches

    def __iter__(self) -> Iterator[list[int]]:
        # As a generator, it spends no epoch on the iterators that DataLoader makes and drops.
        for batch in self._next_epoch():
            yield batch.tolist()

    def set_epoch(self, epoch: int) -> None:
        """Make the next pass that of `epoch`, as when training resumes from a checkpoint."""
        self._epoch = check_count("epoch", epoch, 0)

    def flow(self, *tables: Any) -> Iterator[tuple[Any, ...]]:
        """Return endless batches of `tables`, such as X, y and weights, as dense arrays.

        A dict of tables, for a model with several inputs, gives a dict of arrays.
        """
        if not tables:
            raise InputError("flow needs the tables to draw rows from, as in flow(X, y).")
        return self._flow([self._prepare(table) for table in tables])

    def _prepare(self, table: Any) -> Any:
        if isinstance(table, Mapping):
            return {name: self._prepare(part) for name, part in table.items()}
        if (found := count_rows(table)) != (rows := sum(map(len, self._members))):
            raise InputError(f"The sampler has {rows} labels, but a table has {found} rows.")
        return sparse.csr_array(table) if sparse.issparse(table) else np.asarray(table)

    def _flow(self, tables: list[Any]) -> Iterator[tuple[Any, ...]]:
        while True:
            for batch in self._next_epoch():
                yield tuple(_take(table, batch) for table in tables)

    def _next_epoch(self) -> Rows:
        random = np.random.default_rng([self._seed, self._epoch])
        self._epoch += 1
        # Evenly spaced points with a random start fall on each class's stretch in proportion.
        points = (np.arange(self.batch_size) + random.random((self.n_batches, 1))) / self.batch_size
        codes = self._bounds.searchsorted(points.ravel(), side="right")
        wanted = np.bincount(codes, minlength=len(self._members))
        rows = np.empty(len(codes), np.intp)
        rows[np.argsort(codes, kind="stable")] = np.concatenate(
            [_deal(own, count, random) for own, count in zip(self._members, wanted, strict=True)]
        )
        return random.permuted(rows.reshape(points.shape), axis=1)


def _deal(rows: Rows, count: int, random: np.random.Generator) -> Rows:
    decks = np.tile(rows, (-(-count // len(rows)), 1))
    return random.permuted(decks, axis=1).ravel()[:count]


def _take(table: Any, rows: Rows) -> Array | dict[Any, Any]:
    if isinstance(table, dict):
        return {name: _take(part, rows) for name, part in table.items()}
    return table[rows].toarray() if sparse.issparse(table) else table[rows]


def _read_shares(shares: Mapping[Any, float] | None, labels: Labels) -> Floats:
    parts = np.ones(len(labels.classes))
    if shares is not None:
        if not isinstance(shares, Mapping) or len(shares) < len(parts):
            classes = labels.classes.tolist()
            raise InputError(f"shares must be a dict with a number for each of {classes}.")
        for label, share in shares.items():
            parts[labels.code(label)] = check_number(f"The share of {label!r}", share)
        if not parts.any():
            raise InputError("shares is zero for every class.")
    return parts / parts.sum()
