"""Metrics and plots that stay honest when one class is rare."""

from steelyard.metrics._classification import (
    geometric_mean_score,
    macro_averaged_mean_absolute_error,
    make_index_balanced_accuracy,
    sensitivity_score,
    sensitivity_specificity_support,
    specificity_score,
)
from steelyard.metrics._curves import (
    CalibrationDisplay,
    PrecisionRecallDisplay,
    RocCurveDisplay,
    ThresholdDisplay,
)
from steelyard.metrics._evaluate import evaluate
from steelyard.metrics._evaluation import Evaluation, Score
from steelyard.metrics._report import classification_report_imbalanced
from steelyard.metrics._views import ClassCountsDisplay, ResamplingDisplay

__all__ = [
    "CalibrationDisplay",
    "ClassCountsDisplay",
    "Evaluation",
    "PrecisionRecallDisplay",
    "ResamplingDisplay",
    "RocCurveDisplay",
    "Score",
    "ThresholdDisplay",
    "classification_report_imbalanced",
    "evaluate",
    "geometric_mean_score",
    "macro_averaged_mean_absolute_error",
    "make_index_balanced_accuracy",
    "sensitivity_score",
    "sensitivity_specificity_support",
    "specificity_score",
]
