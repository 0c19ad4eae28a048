import io
import json
import zipfile

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from steelyard import AutoClassifier, load, save
from steelyard.exceptions import InputError


@pytest.fixture(scope="module")
def saved(fitted, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "claims.steelyard"
    save(fitted, path)
    return path


def altered(path, folder, change):
    """Copy a model file after `change(document, entries)`."""
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(entries.pop("model.json"))
    change(document, entries)
    with zipfile.ZipFile(folder / "altered", "w") as archive:
        for name, content in (entries | {"model.json": json.dumps(document)}).items():
            archive.writestr(name, content)
    return folder / "altered"


def as_npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_a_model_comes_back_whole(fitted, saved, claims, tmp_path):
    loaded, (X, _) = load(saved), claims(seed=1)
    np.testing.assert_array_equal(loaded.predict_proba(X), fitted.predict_proba(X))
    np.testing.assert_array_equal(loaded.predict(X), fitted.predict(X), strict=True)
    assert loaded.to_dict() == fitted.to_dict()
    assert loaded.get_params() == fitted.get_params()
    save(loaded, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


def test_the_file_is_json_and_arrays_with_versions(saved):
    with zipfile.ZipFile(saved) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "npy"}
        document = json.loads(archive.read("model.json"))
    assert document["format_version"] == 1
    assert document["libraries"]["numpy"] == np.__version__


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([2**62 + 1, 3]),
        np.array([0.5, 1.5], np.float32),
        np.array(["é", 7], object),
        np.array(["2024-01-01", "2024-01-02"], "M8[D]"),
    ],
)
def test_labels_keep_their_type(labels, quick, tmp_path):
    X = np.random.default_rng(0).normal(size=(100, 2))
    y = labels[(X[:, 0] > 1).astype(int)]
    model = AutoClassifier(costs=[[0, 1], [3, 0]]).fit(X, y)
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(
        load(tmp_path / "model").predict(X), model.predict(X), strict=True
    )


def test_a_failed_save_leaves_the_old_file(fitted, tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "model").write_text("old")
    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        save(fitted, path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_save_refuses_what_it_cannot_keep(fitted, tmp_path):
    with pytest.raises(NotFittedError):
        save(AutoClassifier(), tmp_path / "model")
    with pytest.raises(InputError, match="takes an AutoClassifier"):
        save(tmp_path / "model", fitted)
    with pytest.raises(InputError, match="not an ordinary file"):
        save(fitted, tmp_path)


def test_a_cut_or_flipped_file_is_refused(saved, tmp_path):
    whole, path = saved.read_bytes(), tmp_path / "model"
    for broken in (whole[:10], whole[:-1], whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]):
        path.write_bytes(broken)
        with pytest.raises(InputError, match="cut short or damaged"):
            load(path)


def test_a_foreign_file_is_refused(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "table").write_text("a,b\n1,2\n")
    np.savez(tmp_path / "arrays", a=np.zeros(2))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="not a Steelyard model"):
            load(path)


def test_a_newer_file_is_refused(saved, tmp_path):
    with pytest.raises(InputError, match="newer Steelyard"):
        load(altered(saved, tmp_path, lambda document, _: document.update(format_version=2)))


@pytest.mark.parametrize("array", [np.array([{}], object), np.array([10**6], np.int32)])
def test_pickled_or_unfitting_arrays_are_refused(array, saved, tmp_path):
    def change(document, entries):
        entries[document["model"]["features"]["sources"]] = as_npy(array)

    with pytest.raises(InputError, match="damaged"):
        load(altered(saved, tmp_path, change))
