"""What the labels alone suggest about resampling that leaves no proof in the rows."""

import math
from dataclasses import dataclass

import numpy as np

from steelyard._folds._appended import Run
from steelyard._table import Labels
from steelyard._wording import count

_SIZEABLE = 100
_UNLIKELY = math.log(1e-12)
_ADASYN_OVERSHOOT = 1.05
_CONSEQUENCE = "those cannot be told from real ones here, and scores will be too high."


@dataclass(frozen=True)
class Notice:
    """Something that was done to the table, or to the run, that the user should know."""

    code: str
    message: str


def doubt_of_adding(labels: Labels, sampled: bool) -> Notice | None:
    """For a table in which no added row was found. A sample's classes may be equal by design."""
    second, largest = np.sort(labels.counts)[-2:]
    if second == largest >= _SIZEABLE and not sampled:
        return Notice(
            "equal_classes",
            "The largest classes have exactly as many rows as each other. If they were made so by "
            f"adding rows, {_CONSEQUENCE}",
        )
    rows = labels.rows(code := int(labels.codes[-1]))
    run = Run.of(rows, rows)
    length = len(rows) - run.start
    was_rare = 2 * run.start < len(labels) - length
    if was_rare and run.persistence < 0.8 and length * math.log(run.persistence) < _UNLIKELY:
        return Notice(
            "appended_rows",
            f"The table ends in {count(length, 'row')} of class {labels.name(code)!r}, which is "
            f"scattered and rare before them. If an over-sampler added rows, {_CONSEQUENCE}",
        )
    return None


def doubt_of_cleaning(labels: Labels, oversampled: list[int]) -> Notice | None:
    """A cleaner sorts the rows by class, and can leave a once common class the smaller."""
    others = np.delete(labels.counts, oversampled)
    largest, reference = labels.counts[oversampled].max(), others.max(initial=0)
    if largest == reference or not (is_sorted(labels) or largest > _ADASYN_OVERSHOOT * reference):
        return None
    return Notice(
        "cleaned_rows",
        "The table may also have been cleaned, as by SMOTEENN. That removes the rows that are "
        "hardest to tell apart, which cannot be undone: if so, scores will be far too high.",
    )


def is_sorted(labels: Labels) -> bool:
    """Whether each class's rows are all together."""
    return bool(np.count_nonzero(np.diff(labels.codes)) < len(labels.classes))
