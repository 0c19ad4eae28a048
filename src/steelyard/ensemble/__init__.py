"""Ensembles whose members are fitted on balanced samples."""

from steelyard.ensemble._balanced_bagging import BalancedBaggingClassifier, EasyEnsembleClassifier
from steelyard.ensemble._boosting import RUSBoostClassifier
from steelyard.ensemble._forest import BalancedRandomForestClassifier, RandomForestClassifier
from steelyard.ensemble._self_paced import SelfPacedEnsembleClassifier

__all__ = [
    "BalancedBaggingClassifier",
    "BalancedRandomForestClassifier",
    "EasyEnsembleClassifier",
    "RUSBoostClassifier",
    "RandomForestClassifier",
    "SelfPacedEnsembleClassifier",
]
