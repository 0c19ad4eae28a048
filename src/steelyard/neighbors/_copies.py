"""Finding identical points, so that a search need not compare them with one another."""

import numpy as np
from scipy import sparse

from steelyard._arrays import THREADED_CELLS, Array, Mask, Rows, row_spans, run_starts
from steelyard._table import hash_rows
from steelyard._threads import map_threads
from steelyard.neighbors._space import Space

_SAMPLE = 1024
_FEW_COPIES = 8


def group_copies(space: Space, rows: Rows, classes: Array | None = None) -> tuple[Rows, Mask]:
    """Order `rows` so that copies are adjacent and ascending, and mark where each group starts.

    Returns positions in `rows`. Copies in different `classes` fall in different groups.
    """
    # Sorting plain numbers is quickest, so each hash carries its position in its low bits.
    bits = np.uint64(len(rows).bit_length())
    keys = np.sort(_hashes(space, rows, classes) >> bits << bits | np.arange(len(rows), dtype="u8"))
    order: Rows = (keys - (keys >> bits << bits)).astype(np.intp)
    starts = run_starts(keys >> bits)
    later = np.flatnonzero(~starts)
    first, second = rows[order[later - 1]], rows[order[later]]
    starts[later] = space.squared(first, second) > 0
    if classes is not None:
        starts[later] |= classes[first] != classes[second]
    return order, starts


def has_many_copies(space: Space, rows: Rows) -> bool:
    """Whether a sample holds enough copies to be worth grouping. Only speed may depend on this."""
    if len(rows) < _SAMPLE // 4:
        return False
    if len(rows) > _SAMPLE:  # A stride would step over copies that lie together.
        rows = rows[np.unique(np.arange(_SAMPLE) ** 2 * 2654435761 % len(rows))]
    if not sparse.issparse(space.numbers):  # A projection is far quicker than a hash.
        some = space.numbers[rows, :: 1 + space.numbers.shape[1] // 64]
        if not _repeats(np.einsum("ij,j->i", some, np.sqrt(2 + np.arange(some.shape[1])))):
            return False
    return _repeats(_hashes(space, rows))


def _repeats(values: Array) -> bool:
    return bool((~run_starts(np.sort(values))).sum() >= _FEW_COPIES)


def _hashes(space: Space, rows: Rows, classes: Array | None = None) -> Array:
    def of(span: slice) -> Array:
        part = rows[span]
        codes = space.codes[part] if classes is None else np.c_[space.codes[part], classes[part]]
        return hash_rows(space.numbers[part]) + hash_rows(codes, space.numbers.shape[1])

    width = 64 if sparse.issparse(space.numbers) else space.numbers.shape[1] + 1
    return np.concatenate(map_threads(of, row_spans((len(rows), width), THREADED_CELLS // 2)))
