import datetime

import numpy as np
import polars as pl
import pytest

from steelyard.auto import AutoClassifier
from tests.cli.conftest import run  # noqa: F401


@pytest.fixture(scope="session")
def claims():
    """Make a raw table. Fraud goes with large amounts, one plan and a few of many shops."""

    def claims(rows=400, seed=0):
        random = np.random.default_rng(seed)
        amount, shop = random.normal(size=rows), random.integers(30, size=rows)
        plan = random.choice(["basic", "gold", "trial"], rows)
        log_odds = 2.5 * amount + 2 * (plan == "trial") + 2 * (shop % 5 == 0) - 5
        days = random.integers(365, size=rows).tolist()
        frame = pl.DataFrame(
            {
                "claim_id": np.arange(rows),
                "amount": np.exp(amount).round(3),
                "plan": plan,
                "shop": [f"{code * 1000:05}" for code in shop],
                "filed": [datetime.date(2024, 1, 1) + datetime.timedelta(day) for day in days],
                "age": np.where(
                    random.random(rows) < 0.1, np.nan, random.normal(40, 9, rows).round(1)
                ),
            }
        )
        return frame.fill_nan(None), np.where(random.logistic(size=rows) < log_odds, "fraud", "ok")

    return claims


@pytest.fixture(scope="session")
def fitted(claims):
    return AutoClassifier().fit(*claims())


@pytest.fixture
def quick(monkeypatch):
    """One member and few folds, for tests of what surrounds the members."""
    members = {"kernel": AutoClassifier._members["broad kernel"]}
    monkeypatch.setattr(AutoClassifier, "_members", members)
    monkeypatch.setattr("steelyard.auto._inputs.count_folds", lambda *_: 3)
