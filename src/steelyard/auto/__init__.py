"""A model to ship: `AutoClassifier`, and the file that keeps it."""

from steelyard.auto._classifier import AutoClassifier
from steelyard.auto._files import load, save

__all__ = ["AutoClassifier", "load", "save"]
