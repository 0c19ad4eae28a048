"""Samplers that add rows to the rare classes."""

from steelyard.over_sampling._adasyn import ADASYN
from steelyard.over_sampling._borderline import SVMSMOTE, BorderlineSMOTE
from steelyard.over_sampling._categorical import SMOTEN, SMOTENC
from steelyard.over_sampling._kmeans import KMeansSMOTE
from steelyard.over_sampling._mgs import MGS
from steelyard.over_sampling._prowsyn import ProWSyn
from steelyard.over_sampling._random import RandomOverSampler
from steelyard.over_sampling._smote import SMOTE

__all__ = [
    "ADASYN",
    "MGS",
    "SMOTE",
    "SMOTEN",
    "SMOTENC",
    "SVMSMOTE",
    "BorderlineSMOTE",
    "KMeansSMOTE",
    "ProWSyn",
    "RandomOverSampler",
]
