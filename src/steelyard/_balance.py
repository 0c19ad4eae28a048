"""One frame in, one frame out."""

from typing import Any

from steelyard._table.containers import is_instance
from steelyard.base import BaseSampler
from steelyard.exceptions import InputError
from steelyard.strategies import make_sampler, resample_frame


def balance(
    frame: Any,
    target: Any,
    method: str | BaseSampler = "smote",
    ratio: Any = None,
    random_state: Any = None,
    **params: Any,
) -> Any:
    """Resample a data frame by one of its columns, and return a frame with the same columns.

    Columns are standardised for the neighbour search, and identifiers take no part in it. Use the
    result for training only: a score measured on resampled rows is too good.

    Parameters
    ----------
    frame : pandas or polars DataFrame, Arrow table, or polars LazyFrame
        A large LazyFrame is streamed: see `steelyard.streaming.resample`.
    target : str or int
        The column of labels, by name or position.
    method : str or sampler
        One of `steelyard.strategies.METHODS`.
    ratio : float, optional
        The smaller classes' size over the largest's. Any `sampling_strategy` works.
    random_state : int, optional
    **params
        More parameters for the method's sampler.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"amount": [5, 7, 6, 90], "fraud": ["no", "no", "no", "yes"]})
    >>> balance(frame, "fraud", method="random-over")["fraud"].to_list()
    ['no', 'no', 'no', 'yes', 'yes', 'yes']
    """
    if isinstance(method, str):
        method = make_sampler(method, ratio, random_state, **params)
    elif ratio is not None or random_state is not None or params:
        raise InputError("With a sampler as the method, set its parameters on the sampler itself.")
    if is_instance(frame, "polars", "LazyFrame"):
        from steelyard.streaming._lazy import balance_lazily

        return balance_lazily(frame, target, method)
    return resample_frame(frame, target, method)
