import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer

from steelyard.augment import AudioAugmenter, ImageAugmenter
from steelyard.exceptions import InputError
from steelyard.pipeline import make_pipeline

Y = np.array(list("aaaaaabbc"))


def data(shape, dtype=float):
    return (
        np.random.default_rng(0)
        .uniform(0, 2 if dtype is bool else 120, (9, *shape))
        .astype(int)
        .astype(dtype)
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.float16, np.float64])
@pytest.mark.parametrize(
    ("augmenter", "shape"),
    [
        *[
            (ImageAugmenter(), (10, 12, *channels))
            for channels in [(), (1,), (2,), (3,), (4,), (6,)]
        ],
        (ImageAugmenter(image_shape=(10, 12)), (120,)),
        (AudioAugmenter(), (300,)),
        (AudioAugmenter(), (300, 2)),
    ],
)
def test_originals_then_distinct_new_examples(augmenter, shape, dtype):
    X, augmenter = data(shape, dtype), clone(augmenter).set_params(random_state=0)
    X.flags.writeable = False
    X_res, y_res = augmenter.fit_resample(X, Y)
    assert (X_res.shape, X_res.dtype) == ((18, *shape), dtype)
    np.testing.assert_array_equal(X_res[:9], X)
    assert len(np.unique(X_res, axis=0)) == 18
    assert "".join(y_res) == "aaaaaabbcbbbbccccc"
    assert augmenter.provenance_.synthetic.tolist() == [False] * 9 + [True] * 9
    assert np.bincount(augmenter.provenance_.source).tolist() == [1] * 6 + [3, 3, 6]


def test_provenance_and_transforms_say_what_was_done():
    X, augmenter = data((50,)) / 1000, AudioAugmenter(transforms=["gain"], random_state=0)
    X_res, _ = augmenter.fit_resample(X, Y)
    gains = np.array([10 ** (recipe["gain"] / 20) for recipe in augmenter.transforms_])
    expected = X[augmenter.provenance_.source[9:]] * gains[:, None]
    np.testing.assert_allclose(X_res[9:], expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("strategy", "size"), [(0.5, 12), ({"c": 4}, 12), ("minority", 14), (0.1, 9)]
)
def test_sampling_strategy(strategy, size):
    X_res, y_res = ImageAugmenter(sampling_strategy=strategy).fit_resample(data((6, 6), bool), Y)
    assert len(X_res) == len(y_res) == size
    fitted = ImageAugmenter(sampling_strategy=strategy).fit(data((6, 6)), Y)
    assert sum(fitted.sampling_strategy_.values()) == size - len(Y)


@pytest.mark.parametrize(
    ("kind", "shape"), [(ImageAugmenter, (9, 8, 3)), (AudioAugmenter, (200, 2))]
)
def test_threads_lists_and_channel_order_change_nothing(kind, shape):
    X = data(shape, np.uint8)
    expected, _ = kind(random_state=0, n_jobs=1).fit_resample(X, Y)
    as_list, _ = kind(random_state=0, n_jobs=3).fit_resample(list(X), Y)
    first, _ = kind(random_state=0).fit_resample(np.moveaxis(X, -1, 1), Y)
    assert isinstance(as_list, list)
    np.testing.assert_array_equal(as_list, expected)
    np.testing.assert_array_equal(np.moveaxis(first, 1, -1), expected)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_flat_tables_come_back_as_they_came(container):
    X, augmenter = data((30,)), ImageAugmenter(image_shape=(5, 6), random_state=0)
    X_res, _ = augmenter.fit_resample(container(X), Y)
    assert isinstance(X_res, container)
    values = X_res.toarray() if sparse.issparse(X_res) else X_res.to_numpy()
    np.testing.assert_allclose(values, augmenter.fit_resample(X, Y)[0], atol=1e-9)


def test_pandas_rows_and_labels_share_an_index():
    X = pd.DataFrame(data((30,), np.uint8), index=range(5, 14))
    X_res, y_res = AudioAugmenter().fit_resample(X, pd.Series(Y, X.index))
    assert X_res.index.tolist() == y_res.index.tolist() == list(range(18))
    assert set(X_res.dtypes) == {np.dtype(np.uint8)}


def test_recordings_of_different_lengths_keep_them_and_do_not_clip():
    X = [(32767 * np.sin(np.arange(300 + n) / 5)).astype(np.int16) for n in range(9)]
    augmenter = AudioAugmenter(strength=3, random_state=0)
    X_res, _ = augmenter.fit_resample(X, Y)
    assert [len(each) - 300 for each in X_res] == augmenter.provenance_.source.tolist()
    assert 30_000 < max(abs(each.astype(int)).max() for each in X_res[9:]) < 32767


def test_only_training_folds_are_augmented():
    digits = load_digits()
    X, y = digits.images[:200], digits.target[:200] == 3
    seen = []

    def flatten(X):
        seen.append(len(X))
        return X.reshape(len(X), -1)

    steps = ImageAugmenter(random_state=0), FunctionTransformer(flatten), KNeighborsClassifier()
    scores = cross_validate(make_pipeline(*steps), X, y, cv=2, error_score="raise")["test_score"]
    assert seen[1::2] == [100, 100]
    assert sum(seen[::2]) == 2 * (~y).sum()
    assert scores.min() > 0.8


@pytest.mark.parametrize(
    ("augmenter", "X", "message"),
    [
        (ImageAugmenter(), data((64,)), "set image_shape"),
        (ImageAugmenter(image_shape=(8, 9)), data((64,)), "product of 64"),
        (ImageAugmenter(transforms="gain"), data((8, 8)), "'rotation'"),
        (ImageAugmenter(), data((8, 8)) * np.nan, "NaN"),
        (ImageAugmenter(), data((8, 8))[:5], "inconsistent"),
        (ImageAugmenter(), pd.DataFrame({"path": list(Y)}), "'path' does not hold numbers"),
        (AudioAugmenter(), data((40, 50)), "not spectrograms"),
        (AudioAugmenter(snr=10, transforms="gain"), data((50,)), "add noise"),
    ],
)
def test_bad_input_is_named(augmenter, X, message):
    with pytest.raises(InputError, match=message):
        augmenter.fit_resample(X, Y)
