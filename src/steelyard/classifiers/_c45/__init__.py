"""C4.5, from Quinlan's book (1993) and his revision for numeric columns (1996)."""

from steelyard.classifiers._c45.classifier import C45Classifier

__all__ = ["C45Classifier"]
