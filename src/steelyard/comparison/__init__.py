"""Which remedy helps, measured without leaks."""

from steelyard.comparison._result import (
    Comparison,
    Decisions,
    Interval,
    LearningCurve,
    LearningPoint,
    Method,
    Notice,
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
]
