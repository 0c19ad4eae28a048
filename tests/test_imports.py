"""Imports run one way, and nothing loads before it is needed."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import steelyard

SOURCE = Path(steelyard.__file__).parent
ARCHITECTURE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")
LAYERS = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`[^|]*)", ARCHITECTURE, re.MULTILINE)))
MODULES = [path for path in SOURCE.rglob("*.py") if path != SOURCE / "__init__.py"]


def imports(node):
    """The dotted names that a module imports when it runs, at the top or inside a function."""
    if isinstance(node, ast.Import):
        yield from (alias.name.split(".") for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def test_each_part_imports_only_those_listed_before_it_and_only_public_scikit_learn():
    faults = []
    for path in MODULES:
        part = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        allowed = LAYERS[: LAYERS.index(part) + 1]
        for library, *names in imports(ast.parse(path.read_text(encoding="utf-8"))):
            upward = library == "steelyard" and names and names[0] not in [*allowed, "__version__"]
            private = library == "sklearn" and any(re.match("_[a-z]", name) for name in names)
            if upward or private or library == "imblearn":
                faults.append(f"{path.relative_to(SOURCE)} imports {library}.{'.'.join(names)}")
    assert faults == []


@pytest.mark.parametrize(
    ("program", "absent"),
    [
        ("import steelyard", {"numpy"}),
        (
            "from steelyard.over_sampling import SMOTE; import numpy as np;"
            "SMOTE().fit_resample(np.eye(1000, 9), np.arange(1000) < 50)",
            {"numba", "matplotlib", "lightgbm", "polars", "PIL", "typer"},
        ),
    ],
)
def test_heavy_libraries_stay_unloaded(program, absent):
    script = f"{program}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert not absent & set(loaded.decode().split())


def test_modules_are_attributes():
    assert steelyard.under_sampling.TomekLinks.__name__ == "TomekLinks"
    assert not hasattr(steelyard, "no_such_thing")
