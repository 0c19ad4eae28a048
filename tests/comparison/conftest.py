import numpy as np
import polars as pl
import pytest

import steelyard


@pytest.fixture
def compare():
    """`steelyard.compare`, with only the quickest strategies unless a test asks for more."""

    def compare(X, y, **options):
        quick = {"remedies": ["smote"], "models": ["logistic"], "learning_curve": False}
        return steelyard.compare(X, y, **quick | {"progress": False, "n_jobs": 1} | options)

    return compare


@pytest.fixture
def blobs():
    def blobs(*sizes, apart=1.5, columns=4, seed=0):
        random = np.random.default_rng(seed)
        y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
        return random.normal(size=(len(y), columns)) + apart * np.eye(columns)[y] * (y > 0)[
            :, None
        ], y

    return blobs


@pytest.fixture
def customers():
    """A raw table whose rare label sorts first."""
    random = np.random.default_rng(0)
    churned = random.random(500) < 0.15
    spend = random.normal(100 - 30 * churned, 20)
    return pl.DataFrame(
        {
            "customer_id": [f"c{row}" for row in range(500)],
            "spend": pl.Series(np.where(random.random(500) < 0.1, np.nan, spend), nan_to_null=True),
            "visits": random.poisson(5 - 2 * churned),
            "plan": np.where(random.random(500) < 0.3 + 0.4 * churned, "monthly", "yearly"),
            "shop": random.integers(0, 60, 500),
            "day": np.datetime64("2024-01-01") + random.integers(0, 300, 500),
            "status": np.where(churned, "gone", "stayed"),
        }
    )
