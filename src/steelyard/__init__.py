"""Classification where one class is rare."""

# Names load on first use, so that importing one sampler, or `steelyard --help`, stays quick.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from steelyard._balance import balance
    from steelyard.auto import AutoClassifier, load, save
    from steelyard.base import FunctionSampler
    from steelyard.comparison import compare
    from steelyard.datasets import merge_rare_classes
    from steelyard.diagnosis import diagnose
    from steelyard.files import read_table
    from steelyard.metrics import evaluate

__version__ = "0.1.0"

__all__ = [
    "AutoClassifier",
    "FunctionSampler",
    "balance",
    "compare",
    "diagnose",
    "evaluate",
    "load",
    "merge_rare_classes",
    "read_table",
    "save",
]

_HOMES = {
    "AutoClassifier": "auto",
    "FunctionSampler": "base",
    "balance": "_balance",
    "compare": "comparison",
    "diagnose": "diagnosis",
    "evaluate": "metrics",
    "load": "auto",
    "merge_rare_classes": "datasets",
    "read_table": "files",
    "save": "auto",
}


def __getattr__(name: str) -> "Any":
    from importlib import import_module, util

    if name in _HOMES:
        return getattr(import_module(f"steelyard.{_HOMES[name]}"), name)
    if not name.startswith("_") and util.find_spec(f"steelyard.{name}"):
        return import_module(f"steelyard.{name}")
    raise AttributeError(f"module 'steelyard' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
