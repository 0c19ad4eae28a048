"""Replacing a class by its clusters' centres."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.cluster import KMeans

from steelyard._arrays import Floats, Rows
from steelyard._checks import check_choice
from steelyard._plan import Plan, Shifted
from steelyard._table import Labels, Table
from steelyard.base import BaseUnderSampler, seeded
from steelyard.exceptions import InputError
from steelyard.neighbors import Space, as_matrix, nearest, space_of
from steelyard.under_sampling._kmeans import kmeans_for
from steelyard.under_sampling.base import has_surplus


class ClusterCentroids(BaseUnderSampler):
    """Replace a class by the centres of as many clusters as it should have rows.

    A centre takes its categories and flags from the row nearest to it, which is its source.

    Parameters
    ----------
    sampling_strategy : str, float, dict, list or callable
        Which classes to cut, and to what size.
    random_state : int or RandomState, optional
    estimator : clusterer, optional
        One with `n_clusters` and `cluster_centers_`. By default a `KMeans` with a quicker start.
    voting : {"auto", "soft", "hard"}
        "soft" gives the centres, and "hard" the row nearest to each. "auto" is "hard" for sparse
        input, and otherwise "soft".
    scale : bool
        Whether to standardise the columns, for the clustering only.
    n_jobs : int, optional
        Threads for the search. By default, the free cores.
    """

    _selects_rows = False

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        estimator: Any = None,
        voting: str = "auto",
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy)
        self.random_state = random_state
        self.estimator = estimator
        self.voting = voting
        self.scale = scale
        self.n_jobs = n_jobs

    def _plan(self, table: Table, labels: Labels) -> Plan:
        check_choice("voting", self.voting, ("auto", "soft", "hard"))
        targets, usual = self._targets(labels), "hard" if sparse.issparse(table.native) else "soft"
        self.voting_ = usual if self.voting == "auto" else self.voting
        self.estimator_ = seeded(self.estimator or KMeans(), self.random_state)
        if "n_clusters" not in self.estimator_.get_params():
            raise InputError("estimator must be a clusterer with the parameter `n_clusters`.")
        if not has_surplus(labels, targets):
            return Plan()
        kept, blocks = [np.empty(0, np.intp)], []
        for code in range(len(labels.classes)):
            rows = labels.rows(code)
            if targets.get(code, len(rows)) < len(rows):
                space = space_of(table, rows, scale=self.scale)
                closest, shift = self._cluster(space, targets[code])
                if self.voting_ == "soft":
                    blocks.append(Shifted(rows[closest], shift, rows))
                    continue
                rows = rows[closest]
            kept.append(rows)
        sources = np.concatenate([*kept, *(block.source for block in blocks)])
        return Plan(np.concatenate(kept), blocks, np.argsort(labels.codes[sources], kind="stable"))

    def _cluster(self, space: Space, count: int) -> tuple[Rows, Floats]:
        """The point nearest to each centre, and the way from it to the centre."""
        if self.estimator is None:
            points = as_matrix(space.dense_if_quicker())
            self.estimator_ = kmeans_for(points, count, self.random_state)
            # On small input, the checks would be much of the fit.
            with config_context(assume_finite=True, skip_parameter_validation=True):
                self.estimator_.fit(points)
        else:
            points = as_matrix(space)
            self.estimator_.set_params(n_clusters=count).fit(points)
        if not hasattr(self.estimator_, "cluster_centers_"):
            raise InputError("estimator must have `cluster_centers_` once fitted, as KMeans has.")
        centres = self.estimator_.cluster_centers_
        closest = nearest(points, 1, centres, n_jobs=self.n_jobs)[1][:, 0]
        shift = np.asarray(centres - points[closest])[:, : len(space.weights)]
        return closest, shift / (space.weights * space.unit)
