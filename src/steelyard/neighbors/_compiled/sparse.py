"""The product of two sparse matrices as a dense one, which scipy would first build sparse."""

from collections.abc import Callable

import numpy as np

from steelyard._arrays import Array, Floats, Matrix
from steelyard._jit import lean_kernel

Compressed = tuple[Array, Array, Floats]


def dense_product(left: Matrix, right: Matrix, offsets: Floats) -> Callable[[slice], Floats]:
    """A function that gives `left[span] @ right + offsets`."""
    first, second = (
        (each.indptr.astype(np.uint64), each.indices.astype(np.uint32), each.data)
        for each in (left, right)
    )

    def product(span: slice) -> Floats:
        scores = np.empty((span.stop - span.start, len(offsets)))
        _multiply(first, second, span.start, offsets, scores)
        return scores

    return product


@lean_kernel
def _multiply(
    left: Compressed, right: Compressed, first: int, offsets: Floats, out: Floats
) -> None:
    (starts, columns, values), (their_starts, their_columns, their_values) = left, right
    for row in range(len(out)):
        for column in range(len(offsets)):
            out[row, column] = offsets[column]
        for cell in range(starts[first + row], starts[first + row + 1]):
            middle, value = np.int64(columns[cell]), values[cell]
            for other in range(their_starts[middle], their_starts[middle + 1]):
                out[row, their_columns[other]] += value * their_values[other]
