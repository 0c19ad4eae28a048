"""Models that earlier releases saved. Never write these files again: add new ones beside them.

Both were fitted on generated rows, and between them hold every kind of part and of column.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from steelyard import load
from steelyard.auto._files import FORMAT_VERSION

KEPT = Path(__file__).parent / "kept"
MODELS = sorted(KEPT.glob("*.steelyard"))


def expected_of(path):
    return json.loads(path.with_suffix(".json").read_text())


def test_every_format_version_has_a_kept_model():
    versions = {path.name.partition("-")[0] for path in MODELS}
    assert versions == {f"v{number + 1}" for number in range(FORMAT_VERSION)}


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_kept_model_opens_whole_and_predicts_the_same(path):
    model, expected, rows = load(path), expected_of(path), pl.read_parquet(KEPT / "rows.parquet")
    np.testing.assert_allclose(model.predict_proba(rows), expected["probabilities"], rtol=1e-9)
    assert model.predict(rows).tolist() == expected["predictions"]
    assert expected["report"].items() <= model.to_dict().items()


def test_a_kept_model_reads_a_file_as_it_did(run, tmp_path):
    path = KEPT / "v1-two-classes.steelyard"
    assert run("predict", path, KEPT / "rows.csv", "-o", tmp_path / "out.parquet").status == 0
    out, expected = pl.read_parquet(tmp_path / "out.parquet"), expected_of(path)
    rare = np.array(expected["probabilities"])[:, 0]
    np.testing.assert_allclose(out["probability"], rare, rtol=1e-9)
    assert out["prediction"].to_list() == expected["predictions"]
