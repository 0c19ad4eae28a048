"""The loops of prediction. They check no bounds: `Part.check` vouches for a loaded model."""

import numpy as np

from steelyard._arrays import Array
from steelyard._jit import kernel

_ABREAST = 8
_BLOCK = 256


@kernel
def trace_curves(
    X: Array, sources: Array, starts: Array, knots: Array, values: Array, missing: Array, out: Array
) -> None:
    for row in range(len(X)):
        for curve in range(len(sources)):
            cell = X[row, sources[curve]]
            low, high = starts[curve], starts[curve + 1] - 1
            if np.isnan(cell):
                out[row, curve] = missing[curve]
            elif cell <= knots[low]:
                out[row, curve] = values[low]
            elif cell >= knots[high]:
                out[row, curve] = values[high]
            else:
                while high - low > 1:
                    middle = (low + high) >> 1
                    below = knots[middle] <= cell
                    low, high = middle if below else low, high if below else middle
                along = (cell - knots[low]) / (knots[high] - knots[low])
                out[row, curve] = values[low] + along * (values[high] - values[low])


@kernel
def add_trees(
    X: Array, roots: Array, features: Array, cuts: Array, children: Array, values: Array, out: Array
) -> None:
    """A leaf is its own child, so several rows can step down together and overlap their reads."""
    at, last = np.empty(_ABREAST, np.uint32), len(X) - 1
    for block in range(0, len(X), _BLOCK):
        for root in roots:
            for start in range(block, min(block + _BLOCK, len(X)), _ABREAST):
                for lane in range(_ABREAST):
                    at[lane] = root
                moving = True
                while moving:
                    moving = False
                    for lane in range(_ABREAST):
                        node = at[lane]
                        cell = X[np.uintp(min(start + lane, last)), np.uint32(features[node])]
                        at[lane] = children[node, np.uint32(cell > cuts[node])]
                        moving |= at[lane] != node
                for lane in range(min(_ABREAST, len(X) - start)):
                    out[start + lane] += values[at[lane]]


@kernel
def add_oblivious(columns: Array, features: Array, cuts: Array, values: Array, out: Array) -> None:
    leaves = np.empty(len(out), np.uint8)
    for tree in range(len(features)):
        find_leaves(columns, features[tree], cuts[tree], leaves)
        for row in range(len(out)):
            out[row] += values[tree, leaves[row]]


@kernel
def find_leaves(columns: Array, features: Array, cuts: Array, leaves: Array) -> None:
    """The answer to an oblivious tree's test at each level is one bit of a row's leaf."""
    leaves.fill(0)
    for level in range(len(features)):
        column, cut, bit = columns[features[level]], cuts[level], np.uint8(1 << level)
        for row in range(len(leaves)):
            leaves[row] |= bit if column[row] > cut else np.uint8(0)
