"""Which rows each member gets. A seed repeats a draw, so no ensemble stores its rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from steelyard._arrays import Array, Rows
from steelyard._checks import check_choice, check_count, check_number
from steelyard._table import Labels
from steelyard._targets import under_targets
from steelyard.exceptions import InputError
from steelyard.pipeline import make_pipeline
from steelyard.under_sampling import RandomUnderSampler


class UnderSampling:
    """Random under-sampling of classes whose sizes are those in `labels`."""

    def __init__(self, strategy: Any, replacement: bool, labels: Labels) -> None:
        check_choice("replacement", replacement, (True, False))
        self.targets = under_targets(strategy, labels)
        self.replacement = replacement
        self._strategy = strategy
        self._by_label = labels.by_name(self.targets)
        self.sizes = np.array([self.targets.get(*pair) for pair in enumerate(labels.counts)])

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


@dataclass
class Draws:
    """How one fit draws each member's rows, in up to three stages.

    First a bag, with `bag_sizes` rows of each class; then `sampling` of the bag; then a bootstrap
    of that sample.
    """

    codes: Array
    sampling: UnderSampling
    bag_sizes: Array | None = None
    bag_replacement: bool = False
    bootstrap_size: int | None = None
    generator: Callable[[int], Any] = np.random.RandomState

    def __post_init__(self) -> None:
        self.codes = self.codes.astype(np.min_scalar_type(len(self.sampling.sizes)))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "by_class"}

    @cached_property
    def by_class(self) -> list[Rows]:
        return [np.flatnonzero(self.codes == code) for code in range(len(self.sampling.sizes))]

    @property
    def leave_rows_out(self) -> bool:
        """Whether a member misses some rows of every class."""
        fewer = all(self.sampling.sizes < [len(rows) for rows in self.by_class])
        redrawn = self.sampling.replacement and len(self.sampling.targets) == len(self.by_class)
        return fewer or redrawn or self.bag_replacement or self.bootstrap_size is not None

    def bag(self, seed: int) -> list[Rows]:
        """The bag's rows of each class."""
        if self.bag_sizes is None:
            return self.by_class
        random, repeats = np.random.default_rng([seed, 0]), self.bag_replacement
        return [
            random.choice(rows, size, repeats) if repeats or size < len(rows) else rows
            for rows, size in zip(self.by_class, self.bag_sizes, strict=True)
        ]

    def sample(self, seed: int) -> Rows:
        if not self.sampling.targets:
            return np.concatenate(self.bag(seed))
        return self.sampling.draw(self.bag(seed), self.generator(seed))

    def bootstrap(self, seed: int) -> tuple[Rows, Array]:
        """The sample, and how often each of its rows was drawn."""
        rows = self.sample(seed)
        if self.bootstrap_size is None:
            return rows, np.ones(len(rows), np.intp)
        drawn = np.random.default_rng(seed).integers(len(rows), size=self.bootstrap_size)
        return rows, np.bincount(drawn, minlength=len(rows))

    def seen(self, seed: int) -> Rows:
        """Every row that has a part in fitting the member, with its repeats."""
        return np.repeat(*self.bootstrap(seed))


Origin = tuple[Draws, int]
"""A member's draws and seed. The members of a warm start may differ in both."""


class SamplerViews:
    """Each member's sampler, made when it is asked for."""

    estimators_: list[Any]
    _origins: list[Origin]

    @property
    def base_sampler_(self) -> Any:
        """A `RandomUnderSampler` with the ensemble's settings."""
        return self._origins[-1][0].sampling.sampler()

    @property
    def samplers_(self) -> list[Any]:
        """A `RandomUnderSampler` for each member, with the member's rows in `sample_indices_`."""
        return [draws.sampling.sampler(seed, draws.sample(seed)) for draws, seed in self._origins]

    @property
    def pipelines_(self) -> list[Any]:
        """Each member behind its sampler."""
        return list(map(make_pipeline, self.samplers_, self.estimators_))


def resolve_size(name: str, amount: Any, whole: int) -> int:
    """A count, or a share of `whole` that is at least 1."""
    if isinstance(amount, Integral):
        return check_count(name, amount)
    if not check_number(name, amount, 0, 1):
        raise InputError(f"{name} must be a count, or a share above 0; got {amount!r}.")
    return max(1, int(amount * whole))
