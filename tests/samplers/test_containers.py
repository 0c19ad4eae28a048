"""Column types and containers that are easy to lose on the way through a sampler."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from steelyard.base import FunctionSampler
from steelyard.exceptions import InputError
from steelyard.over_sampling import SMOTE, RandomOverSampler
from steelyard.under_sampling import CondensedNearestNeighbour
from tests.samplers.helpers import blobs

X, y = blobs(40, 12)
every_frame = pytest.mark.parametrize(
    "wrap",
    [pa.table, pl.from_arrow, lambda table: table.to_pandas(types_mapper=pd.ArrowDtype)],
    ids=["arrow", "polars", "pandas"],
)


def with_column(cells, kind=None):
    return pa.table({"a": X[:, 0], "c": pa.array((cells * len(y))[: len(y)], kind)})


@every_frame
@pytest.mark.parametrize("sampler", [SMOTE, lambda **seed: RandomOverSampler(shrinkage=9, **seed)])
def test_decimals_may_have_gaps_and_fill_their_precision(wrap, sampler):
    frame = wrap(with_column([Decimal("0.99"), None, Decimal("0.01")]))
    cells = pa.array(sampler(random_state=0).fit_resample(frame, y)[0]["c"])
    assert cells.type == pa.decimal128(2, 2) and cells[len(y) :].null_count


@every_frame
@pytest.mark.parametrize(
    "cells", [2**62 + 1, 7, 0.5, True, "word", date(2020, 1, 2), Decimal("0.10")], ids=str
)
@pytest.mark.parametrize("gaps", [[], [None]])
def test_a_function_gives_back_the_cells_that_it_kept(wrap, cells, gaps):
    frame = wrap(with_column([cells, *gaps]))
    assert FunctionSampler().fit_resample(frame, y)[0].equals(frame)


@pytest.mark.parametrize("wrap", [pa.table, pl.from_arrow, pa.Table.to_pandas])
def test_a_functions_fractions_are_rounded_in_integer_columns(wrap):
    nudge = FunctionSampler(func=lambda X, y: (X + 0.75, y))
    assert set(np.asarray(nudge.fit_resample(wrap(with_column([1])), y)[0]["c"])) == {2}


def test_columns_that_cannot_serve_are_named():
    with pytest.raises(InputError, match="'c' is a string_view"):
        SMOTE().fit_resample(with_column(["a"], pa.string_view()), y)
    with pytest.raises(InputError, match="'c' holds cells that are neither"):
        SMOTE().fit_resample(with_column([[1]]).to_pandas(types_mapper=pd.ArrowDtype), y)


def test_a_masked_label_is_missing():
    with pytest.raises(InputError, match="first at position 3"):
        SMOTE().fit_resample(X, np.ma.masked_array(y, np.arange(len(y)) == 3))


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs numpy 2")
def test_labels_of_variable_width_text():
    labels = y.astype(np.dtypes.StringDType())
    assert CondensedNearestNeighbour().fit_resample(X, labels)[1].dtype == labels.dtype


def test_a_function_gets_large_integers_in_lists_unchanged():
    rows = [[2**53 + 1, 0.5], [2, 0.5], [3, 1.0]]
    assert FunctionSampler().fit_resample(rows, [0, 1, 1])[0] == rows


def test_128_bit_integers_are_refused_by_name():
    frame = pl.DataFrame({"wide": pl.Series(range(6), dtype=pl.Int128)})
    with pytest.raises(InputError, match="'wide' holds 128-bit"):
        SMOTE(k_neighbors=1).fit_resample(frame, [0, 0, 0, 0, 1, 1])
