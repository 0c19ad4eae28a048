"""Model files: a zip of one JSON document and the arrays that it names. See docs/model-files.md."""

import dataclasses
import io
import json
import zipfile
import zlib
from importlib.metadata import version
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from steelyard._arrays import Array
from steelyard._atomic import StrPath, atomic
from steelyard._folds import Notice
from steelyard._wording import plain
from steelyard.auto import _model
from steelyard.auto._classifier import AutoClassifier
from steelyard.exceptions import InputError
from steelyard.metrics import Score
from steelyard.metrics._costs import check_costs
from steelyard.preprocessing import TableEncoder

FORMAT = "steelyard-model"
FORMAT_VERSION = 1

_DOCUMENT = "model.json"
_LIBRARIES = ("steelyard", "numpy", "scipy", "scikit-learn", "lightgbm", "numba")
_PARTS = {
    name: part
    for name, part in vars(_model).items()
    if isinstance(part, type) and dataclasses.is_dataclass(part)
}
_MOST_BYTES = 4 << 30
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError)


def save(model: AutoClassifier, path: StrPath) -> None:
    """Write a fitted `AutoClassifier` to one file, which appears whole or not at all.

    The file holds JSON and plain arrays, and gives the same predictions in every later release.
    It may hold the features of some training rows, so guard it as you would the table.

    Parameters
    ----------
    model : AutoClassifier
    path : str or path
        An existing file is replaced.
    """
    if not isinstance(model, AutoClassifier):
        raise InputError(f"save takes an AutoClassifier, then a path; got {type(model).__name__}.")
    check_is_fitted(model)
    if Path(path).exists() and not Path(path).is_file():
        raise InputError(f"{path} is not an ordinary file. Give the model file's own name.")
    arrays: dict[str, Array] = {}
    document = json.dumps(_describe(model, arrays), allow_nan=False, default=_plain_value)
    with atomic(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(_entry(_DOCUMENT), document)
        for name, array in arrays.items():
            with archive.open(_entry(name), "w") as file:
                np.save(file, array, allow_pickle=False)


def load(path: StrPath) -> AutoClassifier:
    """Read a model that `save` or `steelyard fit` wrote. No code is run from the file.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    AutoClassifier

    Raises
    ------
    InputError
        If the file is damaged, is not a model, or comes from a newer release.
    """
    with Path(path).open("rb") as file:
        zipped = file.read(2) == b"PK"
        try:
            with zipfile.ZipFile(file) as archive:
                return _restore(_read_document(archive, path), archive)
        except InputError:
            raise
        except (*_UNREADABLE, *_MALFORMED) as error:
            if not zipped:
                raise _foreign(path) from None
            raise InputError(
                f"The model file {path} is cut short or damaged ({plain(error)}). "
                "Copy it again, or fit the model anew."
            ) from error


def _plain_value(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # With no date, so that one model always gives the same bytes.
    entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
    return entry


def _foreign(path: StrPath) -> InputError:
    return InputError(f"{path} is not a Steelyard model. `steelyard fit` writes one.")


def _read_document(archive: zipfile.ZipFile, path: StrPath) -> dict[str, Any]:
    if _DOCUMENT not in archive.namelist():
        raise _foreign(path)
    if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
        raise InputError(f"{path} unpacks to over {_MOST_BYTES >> 30} GiB, more than a model may.")
    document = json.loads(archive.read(_DOCUMENT))
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise _foreign(path)
    if document["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} comes from a newer Steelyard: its format version is "
            f"{document['format_version']}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade steelyard to open it."
        )
    return document


def _describe(model: AutoClassifier, arrays: dict[str, Array]) -> dict[str, Any]:
    names = getattr(model, "feature_names_in_", None)
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "libraries": {name: version(name) for name in _LIBRARIES},
        "parameters": _parameters(model),
        "classes": _describe_classes(model.classes_),
        "feature_names": None if names is None else names.tolist(),
        "file_columns": model._file_columns,
        "report": model.to_dict(),
        "encoder": model._encoder.to_dict(),
        "rule": _pack(model._rule, arrays),
        "model": _pack(model._model, arrays),
    }


def _restore(document: dict[str, Any], archive: zipfile.ZipFile) -> AutoClassifier:
    parameters, classes = document["parameters"], document["classes"]
    model = AutoClassifier(**parameters)
    model.classes_ = np.array(classes["labels"], classes["dtype"])
    if parameters["pos_label"] is not None:
        model.pos_label = model.classes_.tolist()[parameters["pos_label"]]
    model._encoder = TableEncoder.from_dict(document["encoder"])
    model._model, model._rule = (_unpack(document[key], archive) for key in ("model", "rule"))
    model._model.check(len(model._encoder.sources_))
    model._rule.check(len(model.classes_))
    if len(model._model.blends) != (1 if len(model.classes_) == 2 else len(model.classes_)):
        raise ValueError("the blends do not match the classes")
    model.n_features_in_ = model._encoder.n_features_in_
    if document["feature_names"] is not None:
        model.feature_names_in_ = np.array(document["feature_names"], dtype=object)
    model._file_columns = document["file_columns"]
    _restore_report(model, document["report"])
    return model


def _restore_report(model: AutoClassifier, report: dict[str, Any]) -> None:
    model.goal_, model.n_folds_ = report["goal"], report["folds"]
    model.scores_ = {
        name: Score(**{key: np.nan if v is None else v for key, v in score.items()})
        for name, score in report["scores"].items()
    }
    model.members_, model.importances_ = report["members"], report["importances"]
    model.notices_ = [Notice(**notice) for notice in report["notices"]]


def _parameters(model: AutoClassifier) -> dict[str, Any]:
    """As far as they can serve another fit: a column of groups or times belongs to its table."""
    costs = None if model.costs is None else check_costs(model.costs, model.classes_).tolist()
    return {
        "threshold": None if model.threshold is None else model.goal_,
        "costs": costs,
        "pos_label": None if model.pos_label is None else model._model.positive,
        "groups": model.groups if isinstance(model.groups, str) else None,
        "time": model.time if isinstance(model.time, str) else None,
        "time_limit": None if model.time_limit is None else float(model.time_limit),
        "random_state": int(model.random_state)
        if isinstance(model.random_state, Integral)
        else None,
    }


def _describe_classes(classes: Array) -> dict[str, Any]:
    values = classes.astype(np.int64) if classes.dtype.kind in "mM" else classes
    labels = [label.item() if isinstance(label, np.generic) else label for label in values.tolist()]
    if odd := [label for label in labels if not isinstance(label, str | int | float)]:
        raise InputError(
            f"A model file cannot hold labels of type {type(odd[0]).__name__}. "
            "Use text, numbers or booleans as labels."
        )
    return {"dtype": classes.dtype.str, "labels": labels}


def _pack(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, _model.Part):
        fields = {name: _pack(field, arrays) for name, field in vars(value).items()}
        return {"part": type(value).__name__, **fields}
    if isinstance(value, np.ndarray):
        name = f"arrays/{len(arrays)}.npy"
        arrays[name] = value
        return name
    return [_pack(each, arrays) for each in value] if isinstance(value, tuple) else value


def _unpack(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, dict):
        part = _PARTS[value.pop("part")]
        fields = {name: _unpack(field, archive) for name, field in value.items()}
        for field in dataclasses.fields(part):
            if field.type in (int, float) and not isinstance(fields[field.name], field.type):
                raise TypeError(f"{field.name} is not a number")
        return part(**fields)
    if isinstance(value, str):
        # Reading an entry whole is what checks it against its checksum.
        array = np.lib.format.read_array(io.BytesIO(archive.read(value)), allow_pickle=False)
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    return tuple(_unpack(each, archive) for each in value) if isinstance(value, list) else value
