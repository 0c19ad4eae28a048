from collections import Counter

import numpy as np
import pandas as pd

from steelyard.base import BaseCleaningSampler
from steelyard.strategies import METHODS, make_sampler

CLEANERS = [name for name in METHODS if isinstance(make_sampler(name), BaseCleaningSampler)]
UNDER = ["random-under", "near-miss", "near-miss-2", "near-miss-3"]
UNDER += ["cluster-centroids", "instance-hardness"]
COMBINED = ["smote-enn", "smote-tomek"]
OVER = [name for name in METHODS if name not in CLEANERS + UNDER + COMBINED]


def sampler(name, **params):
    """A seeded sampler on the values as given, with a quick model where it needs one."""
    made = make_sampler(name, random_state=0, **params)
    if name == "instance-hardness":
        from sklearn.tree import DecisionTreeClassifier

        made.set_params(estimator=DecisionTreeClassifier(max_depth=3))
    return (
        made.set_params(scale=False) if hasattr(made, "scale") and "scale" not in params else made
    )


def blobs(*sizes, apart=1.0, columns=2, seed=0):
    random = np.random.default_rng(seed)
    y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = random.normal(size=(len(y), columns))
    X[:, 0] += apart * y
    return X, y


def counts(y):
    return dict(Counter(np.asarray(y).tolist()))


def multiset(X, y):
    return Counter(zip(map(tuple, np.asarray(X).tolist()), np.asarray(y).tolist(), strict=True))


def mixed(seed=0):
    """A frame with every kind of column, most with gaps."""
    X, y = blobs(120, 30, seed=seed)
    random, size = np.random.default_rng(seed), len(y)

    def gappy(values, dtype):
        return pd.Series(values).astype(dtype).mask(random.random(size) < 0.1)

    seconds = random.integers(0, 10**8, size)
    columns = {
        "float": X[:, 0],
        "single": gappy(X[:, 1], "float32"),
        "small": random.integers(0, 256, size).astype("uint8"),
        "vast": 2**62 + random.integers(0, 9, size),
        "count": gappy(random.integers(-5, 5, size), "Int64"),
        "flag": random.random(size) < 0.5,
        "maybe": gappy(random.random(size) < 0.5, "boolean"),
        "word": gappy(random.choice(["a", "b", "c"], size), "string"),
        "level": pd.Categorical(random.choice(["x", "y"], size), ["z", "y", "x"]),
        "when": gappy(pd.to_datetime(seconds, unit="s"), "datetime64[us]"),
        "zoned": pd.to_datetime(seconds, unit="s", utc=True).as_unit("ms").tz_convert("Asia/Tokyo"),
        "wait": gappy(pd.to_timedelta(seconds, unit="ms"), "timedelta64[us]"),
    }
    return pd.DataFrame(columns), y


def distances(X, Y=None):
    X = np.asarray(X, float)
    return np.sqrt(((X[:, None] - (X if Y is None else Y)) ** 2).sum(axis=2))


def neighbours(X, k):
    apart = distances(X)
    np.fill_diagonal(apart, np.inf)
    return np.argsort(apart, axis=1, kind="stable")[:, :k]


def shared_votes(X, k):
    """Each row's votes from each other row, with the last ones shared among ties."""
    apart = distances(X)
    np.fill_diagonal(apart, np.inf)
    radius = np.sort(apart)[:, [k - 1]]
    inside, tied = apart < radius, apart == radius
    return inside + tied * (k - inside.sum(1, keepdims=True)) / tied.sum(1, keepdims=True)
