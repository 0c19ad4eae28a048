"""What `fit` is given, checked and cut into folds."""

from typing import Any

import numpy as np
from scipy import sparse

from steelyard._arrays import Floats
from steelyard._folds import Folds, make_folds
from steelyard._table import Kind, Labels, Table, as_table
from steelyard._table.containers import is_frame
from steelyard.auto._fitting import count_folds
from steelyard.exceptions import InputError

_MOST_DENSE_CELLS = 200_000_000
_MOST_CLASSES = 200


def dense_table(X: Any) -> Table:
    table = as_table(X)
    if not sparse.issparse(table.native):
        return table
    rows, width = table.shape
    if rows * width > _MOST_DENSE_CELLS:
        raise InputError(
            f"AutoClassifier makes a sparse matrix dense, and {rows:,} x {width:,} is past its "
            f"limit of {_MOST_DENSE_CELLS:,} cells. Reduce the columns first, as with TruncatedSVD."
        )
    return as_table(table.native.toarray())


def split_rows(
    table: Table,
    labels: Labels,
    weights: Floats,
    groups: Any,
    time: Any,
    seed: int,
    n_jobs: int | None,
) -> Folds:
    """`groups` and `time` are values, or the names of columns that are then no features."""
    if len(labels.classes) > _MOST_CLASSES:
        raise InputError(
            f"The target has {len(labels.classes):,} classes, and AutoClassifier takes at most "
            f"{_MOST_CLASSES}. Merge the rarest first, as with merge_rare_classes."
        )
    names = [name for name in (groups, time) if isinstance(name, str)]
    if names and not is_frame(table.native):
        raise InputError(f"X has no column names, so pass the values of {names[0]!r} instead.")
    table = table.with_kinds(dict.fromkeys(table.positions(names), Kind.IDENTIFIER))
    groups, time = (table.native[v] if isinstance(v, str) else v for v in (groups, time))
    wanted = count_folds(len(table), len(labels.classes))
    options = {"groups": groups, "time": time, "random_state": seed, "n_jobs": n_jobs}
    folds = make_folds(table, labels, wanted, sampled=bool(np.ptp(weights)), **options)
    if weights.all():
        return folds
    if np.count_nonzero(np.bincount(labels.codes, weights)) < 2:
        raise InputError("sample_weight is zero for all but one class, and it takes two.")
    return folds.within(folds.rows[np.flatnonzero(weights[folds.rows])], wanted, seed)
