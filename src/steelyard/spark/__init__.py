"""Resample a Spark DataFrame. This needs the extra `spark`.

Planning is that of `steelyard.streaming`; this package only moves the rows, through the DataFrame
API alone. Rows are known by a hash of their cells, never by position, so no result depends on how
the table is partitioned, or on whether a task ran twice.
"""

from importlib.util import find_spec

if not (find_spec("pyspark") and find_spec("pyarrow")):
    raise ImportError(
        "steelyard.spark needs the extra 'spark'. In a clone of Steelyard, run: "
        "pip install '.[spark]'"
    )

from steelyard.spark._estimator import ResampledClassifier
from steelyard.spark._resample import resample

__all__ = ["ResampledClassifier", "resample"]
