"""Classification where one class is rare."""

# Names load on first use, so that importing one sampler, or `steelyard --help`, stays quick.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HOMES = {
    "AutoClassifier": "auto",
    "FunctionSampler": "base",
    "balance": "strategies",
    "compare": "comparison",
    "diagnose": "diagnosis",
    "evaluate": "metrics",
    "load": "auto",
    "merge_rare_classes": "datasets",
    "read_table": "files",
    "save": "auto",
}


def __getattr__(name: str) -> "Any":
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(f"module 'steelyard' has no attribute {name!r}")
    return getattr(import_module(f"steelyard.{_HOMES[name]}"), name)
