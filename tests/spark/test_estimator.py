import numpy as np
import polars as pl
import pytest

pytest.importorskip("pyspark")

from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import GBTClassifier, LogisticRegression
from pyspark.ml.feature import OneHotEncoder, StringIndexer, VectorAssembler

from steelyard.exceptions import InputError
from steelyard.over_sampling import SMOTE
from steelyard.spark import ResampledClassifier
from tests.streaming.tables import floats


@pytest.fixture
def frame(spark):
    towns = np.random.default_rng(0).choice(["north", "south", "west"], 600)
    table = floats().with_columns(
        town=towns, weight=1.0 + (pl.col("a") > 1), late=pl.col("c") > 0.02
    )
    return spark.createDataFrame(table.to_arrow(compat_level=pl.CompatLevel.oldest()))


class Witness(GBTClassifier):
    """Returns the rows that it would have been fitted on."""

    def _fit(self, dataset):
        return dataset.collect()


def test_only_fitting_sees_resampled_rows(frame, tmp_path):
    classifier = LogisticRegression(labelCol="y", maxIter=5)
    stage = ResampledClassifier("random-under", classifier)
    pipeline = Pipeline(stages=[VectorAssembler(inputCols=["a", "b"], outputCol="features"), stage])
    model = pipeline.fit(frame, {stage.sampler: SMOTE(random_state=0), classifier.regParam: 1e6})
    assert model.stages[-1].getRegParam() == 1e6
    assert abs(model.stages[-1].intercept) < 0.01  # The log odds of balanced classes.
    model.save(str(tmp_path / "model"))
    assert PipelineModel.load(str(tmp_path / "model")).transform(frame).count() == 600


def test_categories_weights_and_validation_rows_stay_what_they_are(frame):
    stages = [
        StringIndexer(inputCol="town", outputCol="index"),
        OneHotEncoder(inputCol="index", outputCol="flags", dropLast=False),
        VectorAssembler(inputCols=["a", "index", "flags"], outputCol="features"),
    ]
    assembled = Pipeline(stages=stages).fit(frame).transform(frame)
    witness = Witness(labelCol="y", weightCol="weight", validationIndicatorCol="late")
    rows = ResampledClassifier(SMOTE(random_state=0, k_neighbors=30), witness).fit(assembled)
    assert np.mean([row.y for row in rows if not row.late]) == 0.5
    assert sum(row.late for row in rows) == frame.where("late").count()
    assert {row.weight for row in rows} == {1, 2}
    for row in rows:
        _, index, *flags = row.features.toArray()
        assert flags == [index == level for level in range(3)]


def test_other_stages_are_refused(spark):
    with pytest.raises(InputError, match="must be a Spark classifier"):
        ResampledClassifier("smote", Pipeline(stages=[]))
