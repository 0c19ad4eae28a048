"""What is wrong with a table, and what to try."""

from steelyard.diagnosis._diagnose import diagnose, diagnose_screening
from steelyard.diagnosis._result import Diagnosis, Finding, Neighborhood

__all__ = ["Diagnosis", "Finding", "Neighborhood", "diagnose", "diagnose_screening"]
