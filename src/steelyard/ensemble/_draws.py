"""Which rows each member gets. A seed repeats a draw, so no ensemble stores its rows."""

from collections import OrderedDict
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from steelyard._arrays import Array, Floats, Rows
from steelyard._checks import check_choice, check_count, check_number
from steelyard._table import Labels
from steelyard._targets import under_targets
from steelyard.exceptions import InputError
from steelyard.pipeline import make_pipeline
from steelyard.under_sampling import RandomUnderSampler


class ClassRows:
    """The rows of each class."""

    def __init__(self, labels: Labels) -> None:
        self.classes, self.counts = labels.classes, labels.counts
        self.codes = labels.codes.astype(np.min_scalar_type(len(labels.classes)))
        self._sort()

    def _sort(self) -> None:
        self.rows = [np.flatnonzero(self.codes == code) for code in range(len(self.classes))]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "rows"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._sort()


class UnderSampling:
    """Random under-sampling of classes whose sizes are those in `labels`."""

    def __init__(self, strategy: Any, replacement: bool, labels: Labels) -> None:
        check_choice("replacement", replacement, (True, False))
        self.targets = under_targets(strategy, labels)
        self.replacement = replacement
        self._strategy = strategy
        self._by_label = OrderedDict((labels.name(code), n) for code, n in self.targets.items())
        self.sizes = np.array([self.targets.get(*pair) for pair in enumerate(labels.counts)])
        resampled = replacement and len(self.targets) == len(labels.classes)
        self.leaves_rows_out = resampled or bool((self.sizes < labels.counts).all())

    def draw(self, by_class: list[Rows], random: Any) -> Rows:
        """With a `RandomState`, these are the rows that `RandomUnderSampler` keeps."""
        return np.concatenate(
            [
                random.choice(rows, self.targets[code], self.replacement)
                if code in self.targets
                else rows
                for code, rows in enumerate(by_class)
            ]
        )

    def sampler(self, seed: int | None = None, rows: Rows | None = None) -> Any:
        """The `RandomUnderSampler` with these settings, as it is after keeping `rows`."""
        sampler = RandomUnderSampler(
            sampling_strategy=self._strategy, replacement=self.replacement, random_state=seed
        )
        if rows is not None:
            sampler.sample_indices_, sampler.sampling_strategy_ = rows, self._by_label
        return sampler


class SamplerViews:
    """Each member's sampler, made when it is asked for."""

    estimators_: list[Any]
    _sampling: UnderSampling
    _member_seeds: list[int]
    _sampled_rows: Callable[[int], Rows]

    @property
    def base_sampler_(self) -> Any:
        """A `RandomUnderSampler` with the ensemble's settings."""
        return self._sampling.sampler()

    @property
    def samplers_(self) -> list[Any]:
        """A `RandomUnderSampler` for each member, with the member's rows in `sample_indices_`."""
        seeds = self._member_seeds
        return [self._sampling.sampler(seed, self._sampled_rows(seed)) for seed in seeds]

    @property
    def pipelines_(self) -> list[Any]:
        """Each member behind its sampler."""
        return list(map(make_pipeline, self.samplers_, self.estimators_))


def apportion(total: int, weights: Floats) -> Array:
    """Split a whole number in proportion to `weights`, by largest remainder.

    >>> apportion(10, np.array([1.0, 1.0, 2.5])).tolist()
    [2, 2, 6]
    """
    exact = total * (weights / weights.sum())
    parts = exact.astype(np.intp)
    parts[np.argsort(parts - exact, kind="stable")[: total - parts.sum()]] += 1
    return parts


def resolve_size(name: str, amount: Any, whole: int) -> int:
    """A count, or a share of `whole` that is at least 1."""
    if isinstance(amount, Integral):
        return check_count(name, amount)
    if not check_number(name, amount, 0, 1):
        raise InputError(f"{name} must be a count, or a share above 0; got {amount!r}.")
    return max(1, int(amount * whole))
