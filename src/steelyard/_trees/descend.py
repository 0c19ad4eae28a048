"""The kernel that sends rows down a tree."""

import numpy as np

from steelyard._arrays import Array, Rows
from steelyard._jit import lean_kernel

_BLOCK = 1024


def find_leaves(nodes: Array, X: Array) -> Rows:
    leaves = np.zeros(len(X), np.intp)
    if len(nodes) > 1:
        _descend(nodes, X, leaves, np.empty((_BLOCK, 2), np.uint32))
    return leaves


@lean_kernel
def _descend(nodes: Array, X: Array, leaves: Rows, moving: Array) -> None:
    """Step a block of rows down a level at a time. `moving` has room for each row and its node.

    No step then waits for the one before it, and no branch depends on the data.
    """
    for start in range(0, len(X), _BLOCK):
        count = np.uintp(min(_BLOCK, len(X) - start))
        for i in range(count):
            moving[i, 0], moving[i, 1] = start + np.intp(i), 0
        while count:
            kept = np.uintp(0)
            for i in range(count):
                row, node = moving[i, 0], nodes[moving[i, 1]]
                value = X[row, np.uint32(node["feature"])]
                missing_left = (value != value) & (node["missing_go_to_left"] != 0)
                left, right = node["children_left"], node["children_right"]
                goes_left = (value <= node["threshold"]) | missing_left
                child = np.uint32(right + goes_left * (left - right))
                leaves[row], moving[kept, 0], moving[kept, 1] = child, row, child
                kept += np.uintp(nodes[child]["children_left"] > 0)
            count = kept
