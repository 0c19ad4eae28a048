"""How many rows each class really has, and which have too few."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steelyard._arrays import Array, Floats, Rows
from steelyard._folds import Screening
from steelyard._table import Labels
from steelyard._wording import count, percent
from steelyard.diagnosis._result import Finding

FEWEST_TO_SCORE = 10  # Two in each of five test folds.


def is_beyond_70_30(most: int, fewest: int) -> bool:
    return 3 * most > 7 * fewest


class Census(NamedTuple):
    """The independent observations in a table: no copies, and no interpolated rows."""

    labels: Labels
    counts: Array  # Of each class, in the whole table if this is a weighted sample of one.
    rows: Rows
    sizes: Array  # Of each class, in independent rows.
    unsampled: int  # The table's rows, less those that an over-sampler added.
    rare: list[int]  # Class codes, rarest first.
    diluted: list[int]  # The classes whose interpolated rows were counted, but are still in `rows`.

    @classmethod
    def of(cls, screening: Screening, weights: Floats | None = None) -> "Census":
        labels, rows, classes = screening.labels, screening.rows, len(screening.labels.classes)
        if screening.surplus and not screening.copies.natural:
            pairs = screening.copies.patterns[rows] * classes + labels.codes[rows]
            rows = rows[np.sort(np.unique(pairs, return_index=True)[1])]
        sizes = np.bincount(labels.codes[rows], minlength=classes)
        unsampled, estimated = len(screening.rows), screening.interpolated.estimated
        for code in estimated:
            unsampled -= screening.interpolated.counts[code]
            sizes[code] = max(1, sizes[code] - screening.interpolated.counts[code])
        counts = np.rint(np.bincount(labels.codes, weights)).astype(int)
        sizes = sizes * counts // labels.counts
        unsampled += int(counts.sum()) - len(labels)
        by_size = np.argsort(sizes, kind="stable").tolist()
        rare = [code for code in by_size if is_beyond_70_30(sizes.max(), sizes[code])]
        return cls(labels, counts, rows, sizes, unsampled, rare or by_size[:1], estimated)

    @property
    def largest_first(self) -> list[int]:
        return np.argsort(-self.counts, kind="stable").tolist()

    def rows_of(self, code: int) -> Rows:
        return self.rows[self.labels.codes[self.rows] == code]


def class_findings(census: Census, company: dict[int, Array]) -> Iterator[Finding]:
    """`company` counts, for each rare class, its rows' neighbours in every class."""
    yield _balance(census)
    labels = census.labels
    small = np.flatnonzero(census.sizes < FEWEST_TO_SCORE).tolist()
    for code in small:
        qualifier = "row" if census.sizes[code] == census.counts[code] else "independent row"
        message = (
            f"Class {labels.name(code)!r} has {count(census.sizes[code], qualifier)}, too few to "
            f"score: with under {FEWEST_TO_SCORE}, one row moves its recall by over 10 points."
        )
        yield Finding("small_class", "warning", message, classes=(labels.name(code),))
    if len(labels.classes) > 2:
        yield from (_merger(labels, code, company[code]) for code in small if code in company)


def _balance(census: Census) -> Finding:
    most, fewest = census.counts.max(), census.counts.min()
    common, rare = (census.labels.name(census.largest_first[end]) for end in (0, -1))
    beyond = is_beyond_70_30(most, fewest)
    message = (
        f"Class {common!r} has {most / fewest:,.1f} times the rows of class {rare!r}, which is "
        f"{'beyond' if beyond else 'within'} 70/30. Always predicting {common!r} has an accuracy "
        f"of {percent(most / census.counts.sum(), decimals=1)}."
    )
    if beyond:
        return Finding("imbalanced", "warning", message, classes=(common, rare))
    return Finding("balanced", "info", message, classes=(common, rare))


def _merger(labels: Labels, code: int, company: Array) -> Finding:
    others = np.where(np.arange(len(company)) == code, -1, company)
    # Merged into the largest class, a rare one is lost. So any near rival to that is preferred.
    partner = int(np.argmax(others / np.where(labels.ranks == 0, 3, 1)))
    name, other = labels.name(code), labels.name(partner)
    message = (
        f"Class {name!r} could be merged with class {other!r}, which holds "
        f"{percent(company[partner] / company.sum())} of its neighbours, if you would act on the "
        "two alike."
    )
    return Finding("merge_classes", "advice", message, classes=(name, other))
