"""Splits that leak nothing, shared by `compare`, `AutoClassifier` and `resample --holdout`.

`screen` finds the rows that are not independent observations: copies, and rows that an
over-sampler interpolated. `make_folds` and `hold_out` then split what is left.
"""

from steelyard._folds._doubts import Notice
from steelyard._folds._samples import spread, subtable
from steelyard._folds._screening import Screening, screen
from steelyard._folds._splits import Folds, hold_out, make_folds

__all__ = ["Folds", "Notice", "Screening", "hold_out", "make_folds", "screen", "spread", "subtable"]
