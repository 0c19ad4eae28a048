"""Which remedy helps, measured without leaks."""

from steelyard._folds import Notice
from steelyard.comparison._compare import compare
from steelyard.comparison._recipe import real_rows
from steelyard.comparison._result import (
    Comparison,
    Decisions,
    Interval,
    LearningCurve,
    LearningPoint,
    Method,
    Predictions,
    StrategyResult,
    Verdict,
)

__all__ = [
    "Comparison",
    "Decisions",
    "Interval",
    "LearningCurve",
    "LearningPoint",
    "Method",
    "Notice",
    "Predictions",
    "StrategyResult",
    "Verdict",
    "compare",
    "real_rows",
]
