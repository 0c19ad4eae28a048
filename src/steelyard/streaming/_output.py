"""Carrying out changes on one machine, a batch at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from steelyard._arrays import Mask
from steelyard.streaming._batch import Batch, among, changed_while_read
from steelyard.streaming._changes import Changes
from steelyard.streaming._draw import Draw
from steelyard.streaming._maker import Maker, NewRows


def kept_rows(batches: Iterable[Batch], changes: Changes) -> Iterable[Batch]:
    """The input's rows that stay, in their own order."""
    if changes.draws:
        return _drawn(batches, changes.draws)
    if changes.dropped is not None:
        return _without(batches, Counter(dict(changes.dropped.select("key", "times").rows())))
    return batches


def new_rows(makers: Iterable[Maker]) -> Iterator[NewRows]:
    return (maker.make(piece) for maker in makers for piece in range(len(maker.pieces)))


def _drawn(batches: Iterable[Batch], draws: dict[int, Draw]) -> Iterator[Batch]:
    seen, kept = Counter[int](), 0
    for batch in batches:
        parts = [np.flatnonzero(~np.isin(batch.codes, list(draws)))]
        for code, draw in draws.items():
            rows = np.flatnonzero(batch.codes == code)
            parts.append(rows[draw.between(seen[code], seen[code] + len(rows))])
            seen[code] += len(rows)
            kept += len(parts[-1])
        yield batch.take(np.sort(np.concatenate(parts)))
    if kept != sum(draw.wanted for draw in draws.values()):
        raise changed_while_read()


def _without(batches: Iterable[Batch], left: Counter[int]) -> Iterator[Batch]:
    keys = np.fromiter(left, np.int64)
    for batch in batches:
        stays: Mask = ~among(batch.keys, keys)
        for row in np.flatnonzero(~stays):
            key = int(batch.keys[row])
            stays[row] = not left[key]
            left[key] -= not stays[row]
        yield batch.where(stays)
    if left.total():
        raise changed_while_read()
