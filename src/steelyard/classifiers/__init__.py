"""Remedies that are not resampling: costs, thresholds, corrected probabilities and anomalies."""

from steelyard.classifiers._anomaly import AnomalyClassifier
from steelyard.classifiers._c45 import C45Classifier
from steelyard.classifiers._cost_sensitive import CostSensitiveClassifier
from steelyard.classifiers._resampled import ResampledClassifier
from steelyard.classifiers._threshold import ThresholdClassifier

__all__ = [
    "AnomalyClassifier",
    "C45Classifier",
    "CostSensitiveClassifier",
    "ResampledClassifier",
    "ThresholdClassifier",
]
