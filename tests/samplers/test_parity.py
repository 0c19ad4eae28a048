"""On two-class float data without ties, the same seed gives imbalanced-learn's rows."""

import inspect

import numpy as np
import pytest

from steelyard.strategies import SAMPLERS
from tests.samplers.helpers import blobs

imblearn = pytest.importorskip("imblearn")
OURS = {kind.__name__: kind for kind in SAMPLERS.values()}


def peer(name):
    modules = imblearn.over_sampling, imblearn.under_sampling, imblearn.combine
    return next((getattr(module, name) for module in modules if hasattr(module, name)), None)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("RandomOverSampler", {}),
        ("RandomUnderSampler", {}),
        ("RandomUnderSampler", {"replacement": True, "sampling_strategy": 0.5}),
        ("SMOTE", {}),
        ("SMOTE", {"k_neighbors": 2, "sampling_strategy": {1: 300}}),
        ("BorderlineSMOTE", {}),
        ("TomekLinks", {}),
        ("TomekLinks", {"sampling_strategy": "all"}),
        ("EditedNearestNeighbours", {}),
        ("EditedNearestNeighbours", {"kind_sel": "mode", "sampling_strategy": "all"}),
        ("RepeatedEditedNearestNeighbours", {}),
        ("AllKNN", {}),
        ("NearMiss", {"version": 1}),
        ("NearMiss", {"version": 2}),
        ("NearMiss", {"version": 3}),
        ("SMOTEENN", {}),
        ("SMOTETomek", {}),
    ],
)
def test_the_same_rows_in_the_same_order(route, name, params, dtype):
    X, y = blobs(500, 80, columns=4, apart=1.5)
    seed = {"random_state": 3} if "random_state" in OURS[name]().get_params() else {}
    ours, theirs = OURS[name](**params, **seed), peer(name)(**params, **seed)
    results = (each.fit_resample(X.astype(dtype), y) for each in (ours, theirs))
    for found, expected in zip(*results, strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
    assert ours.sampling_strategy_ == getattr(theirs, "smote_", theirs).sampling_strategy_
    assert getattr(ours, "n_iter_", None) == getattr(theirs, "n_iter_", None)


def test_the_same_noise():
    X, y = blobs(100, 20)
    kinds = OURS["RandomOverSampler"], peer("RandomOverSampler")
    ours, theirs = (kind(shrinkage=2, random_state=0).fit_resample(X, y)[0] for kind in kinds)
    np.testing.assert_allclose(ours, theirs, atol=1e-12)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in OURS if peer(name)])
def test_the_same_parameters_and_fitted_attributes(name):
    ours = inspect.signature(OURS[name]).parameters
    for parameter in inspect.signature(peer(name)).parameters.values():
        assert ours[parameter.name].kind == parameter.kind
        assert parameter.default in (parameter.empty, ours[parameter.name].default)
    X, y = blobs(60, 30, apart=2)
    fitted = [kind(*([[1]] if name == "SMOTENC" else [])) for kind in (OURS[name], peer(name))]
    for each in fitted:
        each.fit_resample(X, y)
    assert [key for key in vars(fitted[1]) if key[0] != "_" and not hasattr(fitted[0], key)] == []
