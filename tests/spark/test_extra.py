import importlib
import sys

import pytest


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    monkeypatch.delitem(sys.modules, "steelyard.spark", raising=False)
    with pytest.raises(ImportError, match=r"clone.*pip install '\.\[spark\]'"):
        importlib.import_module("steelyard.spark")
