"""Over-sampling followed by cleaning."""

from typing import Any

from sklearn.base import clone

from steelyard._plan import Plan
from steelyard._provenance import Provenance
from steelyard._table import Labels, Table, as_table
from steelyard.base import BaseOverSampler, kept_by
from steelyard.exceptions import InputError
from steelyard.over_sampling import SMOTE
from steelyard.under_sampling import EditedNearestNeighbours, TomekLinks

__all__ = ["SMOTEENN", "SMOTETomek"]

_UNSET = {"sampling_strategy": "auto", "random_state": None, "scale": False, "n_jobs": None}


class _GrowThenClean(BaseOverSampler):
    def __init__(
        self, sampling_strategy: Any, random_state: Any, smote: Any, scale: bool, n_jobs: int | None
    ) -> None:
        super().__init__(sampling_strategy)
        self.random_state = random_state
        self.smote = smote
        self.scale = scale
        self.n_jobs = n_jobs

    def _cleaner(self) -> Any:
        raise NotImplementedError

    def _plan(self, table: Table, labels: Labels) -> Plan:
        if self.smote is not None and not isinstance(self.smote, BaseOverSampler):
            raise InputError(f"smote must be one of Steelyard's over-samplers; got {self.smote!r}.")
        self.smote_, cleaner = self._completed(self.smote or SMOTE(), *_UNSET), self._cleaner()
        plan = self.smote_._plan(table, labels)
        self.sampling_strategy_ = self.smote_.sampling_strategy_
        view = table.with_categories(getattr(self.smote_, "categorical_features_", []))
        grown = as_table(view.build(plan)).with_kinds({c: view.kinds[c] for c in view.copied})
        codes = labels.codes[Provenance(plan, len(table)).source]
        return plan.then_keep(kept_by(cleaner, grown, Labels(None, codes, labels.classes)))

    def _completed(self, sampler: Any, *names: str) -> Any:
        """A clone of a step, with our settings wherever it has none of its own."""
        step = clone(sampler)
        own = step.get_params(deep=False)
        unset = [name for name in names if name in own and repr(own[name]) == repr(_UNSET[name])]
        return step.set_params(**{name: getattr(self, name) for name in unset})


class SMOTEENN(_GrowThenClean):
    """SMOTE, then edited nearest neighbours on every class (Batista, Prati and Monard 2004).

    Parameters
    ----------
    smote : over-sampler, optional
        By default `SMOTE()`.
    enn : cleaner, optional
        By default `EditedNearestNeighbours(sampling_strategy="all")`.
    sampling_strategy, random_state, scale, n_jobs
        As in `SMOTE`. They also serve a given step that leaves its own at the default.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        smote: Any = None,
        enn: Any = None,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy, random_state, smote, scale, n_jobs)
        self.enn = enn

    def _cleaner(self) -> Any:
        given = self.enn or EditedNearestNeighbours(sampling_strategy="all")
        self.enn_ = self._completed(given, "scale", "n_jobs")
        return self.enn_


class SMOTETomek(_GrowThenClean):
    """SMOTE, then removal of both ends of each Tomek link (Batista, Bazzan and Monard 2003).

    Parameters
    ----------
    smote : over-sampler, optional
        By default `SMOTE()`.
    tomek : cleaner, optional
        By default `TomekLinks(sampling_strategy="all")`.
    sampling_strategy, random_state, scale, n_jobs
        As in `SMOTE`. They also serve a given step that leaves its own at the default.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        smote: Any = None,
        tomek: Any = None,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy, random_state, smote, scale, n_jobs)
        self.tomek = tomek

    def _cleaner(self) -> Any:
        given = self.tomek or TomekLinks(sampling_strategy="all")
        self.tomek_ = self._completed(given, "scale", "n_jobs")
        return self.tomek_
