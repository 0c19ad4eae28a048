"""What every sampler shares. A sampler only plans; the table builds the output."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, clone

from steelyard._arrays import Rows
from steelyard._plan import Interpolated, Plan, Shifted
from steelyard._provenance import Provenance
from steelyard._table import Labels, Table, as_labels, as_table, take_rows
from steelyard._table.containers import align_index
from steelyard._table.plain import from_plain, to_plain
from steelyard._targets import clean_targets, over_targets, under_targets
from steelyard._threads import thread_limit
from steelyard.exceptions import InputError

__all__ = [
    "BaseCleaningSampler",
    "BaseOverSampler",
    "BaseSampler",
    "BaseUnderSampler",
    "FunctionSampler",
    "Interpolated",
    "Plan",
    "Provenance",
    "Shifted",
    "is_sampler",
]


class BaseSampler(OneToOneFeatureMixin, BaseEstimator):
    """The base of all samplers.

    A subclass defines `_plan(table, labels)`, and so takes every container, reports provenance and
    carries weights through pipelines. One written for imbalanced-learn defines
    `_fit_resample(X, y)` instead, which gets and returns arrays.

    Attributes
    ----------
    provenance_ : Provenance
        Where each output row came from.
    sampling_strategy_ : dict
        For each chosen class, the rows to add (over-samplers) or to keep (under-samplers).
    sample_indices_ : ndarray of int
        For samplers that only select or copy rows: each output row's position in the input.
    """

    _estimator_type = "sampler"
    _sampling_type: ClassVar[str] = "bypass"
    _selects_rows: ClassVar[bool] = False

    def __init__(self, sampling_strategy: Any = "auto") -> None:
        self.sampling_strategy = sampling_strategy

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Check the input and work out the target counts. To resample, call `fit_resample`."""
        self._targets(self._read(X, y)[1])
        return self

    def fit_resample(self, X: Any, y: Any, **params: Any) -> tuple[Any, Any]:
        """Return the resampled rows and labels, each in the kind of container that was given."""
        with thread_limit(getattr(self, "n_jobs", None)):
            table, labels = self._read(X, y)
            if hasattr(self, "_fit_resample"):
                self._targets(labels)
                return _through_arrays(self._fit_resample, table, labels, params)
            plan = self._plan(table, labels, **params)
            self._record(plan, table)
            X = table.build(plan)
            return X, align_index(self.provenance_.take(labels.native), X)

    def _plan(self, table: Table, labels: Labels) -> Plan:
        """Decide which rows to keep, and which to make."""
        raise NotImplementedError(f"{type(self).__name__} must define _plan(table, labels).")

    def _record(self, plan: Plan, table: Table) -> None:
        self.provenance_ = Provenance(plan, len(table))
        if self._selects_rows:
            self.sample_indices_ = self.provenance_.source

    def _targets(self, labels: Labels) -> dict[int, int]:
        """Resolve `sampling_strategy`: by class code, the rows to add, or else to keep."""
        targets = resolve_strategy(self.sampling_strategy, labels, self._sampling_type)
        self.sampling_strategy_ = labels.by_name(targets)
        return targets

    def _read(self, X: Any, y: Any) -> tuple[Table, Labels]:
        table = as_table(X)
        labels = as_labels(y, len(table))
        table.refuse_infinity()
        self.n_features_in_ = table.shape[1]
        if all(isinstance(name, str) for name in table.names):
            self.feature_names_in_ = np.array(table.names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return table, labels

    def set_fit_resample_request(self, **aliases: bool | str | None) -> Self:
        """Under metadata routing, ask a pipeline to pass these parameters to `fit_resample`."""
        self._requests = {**getattr(self, "_requests", {}), **aliases}
        return self

    def get_metadata_routing(self) -> Any:
        # scikit-learn routes only to methods that it knows, so `fit` stands for `fit_resample`.
        routing = super().get_metadata_routing()
        for name, alias in getattr(self, "_requests", {}).items():
            routing.fit.add_request(param=name, alias=alias)
        return routing

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        if "_requests" in vars(self):
            twin.set_fit_resample_request(**self._requests)
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.target_tags.required = "sampler", True
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class BaseOverSampler(BaseSampler):
    """A sampler that adds rows. `_targets` gives how many to add to each class."""

    _sampling_type = "over-sampling"


class BaseUnderSampler(BaseSampler):
    """A sampler that cuts classes to a size. `_targets` gives how many rows each keeps."""

    _sampling_type = "under-sampling"
    _selects_rows: ClassVar[bool] = True


class BaseCleaningSampler(BaseSampler):
    """A sampler that decides how many rows go. The keys of `_targets` are the classes to clean."""

    _sampling_type = "clean-sampling"
    _selects_rows = True


class FunctionSampler(BaseSampler):
    """Resample with a function of `X` and `y` that returns both.

    Nothing is known of the rows that it returns, so there is no `provenance_`.

    Parameters
    ----------
    func : callable, optional
        By default, the identity.
    accept_sparse : bool
        Whether `func` takes sparse matrices.
    kw_args : dict, optional
        More arguments for `func`.
    validate : bool
        Whether to check the input, hand it over as arrays, and put the result back in its
        containers. Without it anything goes, such as a continuous target.

    Examples
    --------
    >>> first_two = FunctionSampler(func=lambda X, y: (X[:2], y[:2]))
    >>> first_two.fit_resample([[1], [2], [3]], [0, 1, 1])
    ([[1], [2]], [0, 1])
    """

    def __init__(
        self,
        *,
        func: Callable[..., Any] | None = None,
        accept_sparse: bool = True,
        kw_args: dict[str, Any] | None = None,
        validate: bool = True,
    ) -> None:
        super().__init__()
        self.func = func
        self.accept_sparse = accept_sparse
        self.kw_args = kw_args
        self.validate = validate

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        self.sampling_strategy_ = OrderedDict()
        return super().fit(X, y) if self.validate else self

    def fit_resample(self, X: Any, y: Any, **params: Any) -> tuple[Any, Any]:
        self.sampling_strategy_ = OrderedDict()
        return (super().fit_resample if self.validate else self._fit_resample)(X, y, **params)

    def _read(self, X: Any, y: Any) -> tuple[Table, Labels]:
        if sparse.issparse(X) and not self.accept_sparse:
            raise TypeError("X is sparse, but dense data is required: accept_sparse is False.")
        return super()._read(X, y)

    def _fit_resample(self, X: Any, y: Any, **params: Any) -> tuple[Any, Any]:
        return (X, y) if self.func is None else self.func(X, y, **(self.kw_args or {}), **params)


def is_sampler(estimator: Any) -> bool:
    """Whether an object follows the `fit_resample` protocol."""
    return hasattr(estimator, "fit_resample")


def kept_by(sampler: Any, table: Table, labels: Labels) -> Rows:
    """The rows that a selecting sampler keeps, without copying them if it is one of ours."""
    if not isinstance(sampler, BaseSampler) or hasattr(sampler, "_fit_resample"):
        sampler.fit_resample(table.native, labels.values)
    elif sampler._selects_rows:
        sampler._record(sampler._plan(table, labels), table)
    if not hasattr(sampler, "sample_indices_"):
        raise InputError(f"{sampler!r} does not select rows, so it cannot be used to clean them.")
    return sampler.sample_indices_


def follow_rows(sampler: Any, name: str, aligned: Any) -> Any:
    """Carry something with an entry for each input row to a fitted sampler's output rows."""
    if hasattr(sampler, "provenance_"):
        return sampler.provenance_.take(aligned)
    if hasattr(sampler, "sample_indices_"):
        return take_rows(aligned, sampler.sample_indices_)
    raise InputError(
        f"{name} cannot follow its rows through {type(sampler).__name__}, which does not say where "
        "its rows came from. Use a sampler that sets provenance_ or sample_indices_."
    )


def seeded(estimator: Any, random_state: Any, *, overrule: bool = False) -> Any:
    """A clone of the user's estimator, with `random_state` for its unset seeds, or for all."""
    twin = clone(estimator)
    unset = [
        name
        for name, value in twin.get_params().items()
        if name.rpartition("__")[2] == "random_state" and (value is None or overrule)
    ]
    return twin.set_params(**dict.fromkeys(unset, random_state))


def resolve_strategy(strategy: Any, labels: Labels, sampling_type: str) -> dict[int, int]:
    if sampling_type == "over-sampling":
        return over_targets(strategy, labels)
    if sampling_type == "under-sampling":
        return under_targets(strategy, labels)
    if sampling_type == "clean-sampling":
        return dict.fromkeys(clean_targets(strategy, labels), int(labels.counts.min()))
    if sampling_type in ("bypass", "ensemble"):
        return {}
    raise InputError(f"{sampling_type!r} is not a sampling type.")


def _through_arrays(
    resample: Callable[..., Any], table: Table, labels: Labels, params: dict[str, Any]
) -> Any:
    X, y, *more = resample(to_plain(table.native), labels.values, **params)
    X = from_plain(X, table.native)
    return X, align_index(labels.like(np.asarray(y)), X), *more
