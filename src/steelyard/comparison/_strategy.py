"""One way to get a model from training rows: perhaps a sampler, then an estimator."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from steelyard._arrays import Floats, Rows
from steelyard.base import BaseSampler, is_sampler
from steelyard.metrics._ranking import ratio

UNTREATED = "none"


@dataclass(frozen=True, eq=False)
class Strategy:
    name: str
    remedy: str
    model: str
    estimator: Any  # Unfitted, like the sampler. Strategies with one sampler share its output.
    sampler: Any = None
    sets_shares: bool = False  # The remedy decides how much each class counts.
    weighs_classes: bool = False  # It does so through `sample_weight`.
    self_contained: bool = False  # The estimator screens, encodes and tunes for itself.
    users_own: bool = False  # Its parameters may name classes, so it needs the real labels.

    @property
    def untreated(self) -> bool:
        return self.remedy == UNTREATED

    @property
    def samples_raw_table(self) -> bool:
        """Whether the sampler comes before the encoder: unless it says that it takes no text."""
        if self.encodes_itself:
            return True
        if isinstance(self.sampler, BaseSampler):  # One written for imbalanced-learn needs numbers.
            return not hasattr(self.sampler, "_fit_resample")
        return not hasattr(self.sampler, "__sklearn_tags__") or _takes_text(self.sampler)

    @property
    def encodes_itself(self) -> bool:
        steps = (step for step in _steps(self.estimator) if not is_sampler(step))
        return self.self_contained or (self.users_own and any(map(_takes_text, steps)))

    @property
    def takes_weights(self) -> bool:
        return has_fit_parameter([*_steps(self.estimator)][-1], "sample_weight")

    def class_factors(self, weights: Floats, codes: Rows) -> Floats:
        """Return what each class's weights are multiplied by for training.

        A sample's weights restore the real class shares. That would undo a remedy that sets the
        shares, so it gets only the differences within each class.
        """
        totals = np.bincount(codes, weights)
        if self.weighs_classes:
            return ratio(len(codes) / np.count_nonzero(totals), totals, 1)
        to_one = ratio(np.bincount(codes), totals)
        # Penalties are sized for rows that weigh 1, so at least the lightest class's do.
        return (
            np.nan_to_num(to_one) if self.sets_shares else np.full(len(totals), np.nanmax(to_one))
        )

    def row_weights(self, weights: Floats, codes: Rows) -> Floats | None:
        """Return what to train with, or None if every row counts once."""
        weights = weights * self.class_factors(weights, codes)[codes]
        return None if np.allclose(weights, 1) else weights


def _steps(estimator: Any) -> Iterator[Any]:
    if not hasattr(estimator, "steps"):
        yield estimator
    for _, step in getattr(estimator, "steps", ()):
        yield from _steps(step)


def _takes_text(estimator: Any) -> bool:
    tagged = hasattr(estimator, "__sklearn_tags__")
    return isinstance(estimator, ColumnTransformer) or (
        tagged and get_tags(estimator).input_tags.string
    )
