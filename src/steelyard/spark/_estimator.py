"""A pipeline stage in which only fitting sees resampled rows."""

from typing import Any, Self

from pyspark.ml import Estimator, Transformer
from pyspark.ml.param import Param, Params
from pyspark.sql import DataFrame

from steelyard.exceptions import InputError
from steelyard.spark._resample import resample


class ResampledClassifier(Estimator[Transformer]):
    """Fit a Spark classifier on resampled rows.

    `fit` returns the classifier's own model. So `transform` never resamples, a `CrossValidator`
    scores real rows, and a saved `PipelineModel` opens without Steelyard.

    Distances use the classifier's `featuresCol` alone. A new row has its source's weight, and rows
    marked by a `validationIndicatorCol` are not resampled.

    Parameters
    ----------
    sampler : sampler or str
        As in `resample`. It is a Spark parameter, so a grid can vary it.
    classifier : pyspark.ml.Estimator
        With a `featuresCol` and a `labelCol`. A grid can vary its parameters too.
    """

    sampler: Param[Any] = Param(Params._dummy(), "sampler", "the sampler, or its method's name")

    def __init__(self, sampler: Any, classifier: Estimator[Any]) -> None:
        super().__init__()
        if not isinstance(classifier, Estimator) or not classifier.hasParam("labelCol"):
            raise InputError(
                "classifier must be a Spark classifier, such as LogisticRegression(); got "
                f"{type(classifier).__name__}. Other stages go before this one, in the Pipeline."
            )
        self._set(sampler=sampler)
        self.classifier = classifier

    def copy(self, extra: Any = None) -> Self:
        twin = super().copy(extra)
        twin.classifier = self.classifier.copy(extra)
        return twin

    def _fit(self, dataset: DataFrame) -> Transformer:
        (label,), weights = self._columns("labelCol"), self._columns("weightCol")
        marks = self._columns("validationIndicatorCol")
        names = [*self._columns("featuresCol"), label, *weights, *marks]
        rows = dataset.select([dataset[f"`{name}`"] for name in names])
        training = rows.where(~rows[-1]) if marks else rows
        resampled = resample(
            training, label, self.getOrDefault(self.sampler), carry=weights + marks
        )
        if marks:
            resampled = resampled.union(rows.where(rows[-1]))
        # A classifier reads its input several times, and new rows are made at each reading.
        resampled = resampled.persist()
        try:
            return self.classifier.fit(resampled)
        finally:
            resampled.unpersist()

    def _columns(self, parameter: str) -> list[str]:
        """The column that one of the classifier's parameters names, if it does."""
        classifier = self.classifier
        is_set = classifier.hasParam(parameter) and classifier.isDefined(parameter)
        return [name] if is_set and (name := classifier.getOrDefault(parameter)) else []
