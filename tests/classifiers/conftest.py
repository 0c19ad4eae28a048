import numpy as np
import pytest


@pytest.fixture(scope="session")
def blobs():
    """Make two Gaussian classes, with each row's true probability of being the rare one."""

    def make(rows, seed=0, share=0.08, gap=1.5):
        random = np.random.default_rng(seed)
        y = (random.random(rows) < share).astype(int)
        X = random.normal(size=(rows, 2))
        X[:, 0] += gap * y
        odds = share / (1 - share) * np.exp(gap * X[:, 0] - gap**2 / 2)
        return X, y, odds / (1 + odds)

    return make
