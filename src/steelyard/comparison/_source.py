"""Estimators written as the Python that makes them."""

import sys
from collections import defaultdict
from inspect import Parameter, signature
from typing import Any

import numpy as np

_WIDTH = 88


class Source:
    """Writes estimators as Python, and keeps the imports that they need."""

    def __init__(self) -> None:
        self._homes: dict[str, str] = {}

    def imports(self) -> list[str]:
        names = defaultdict(list)
        for name, module in sorted(self._homes.items()):
            if module not in ("builtins", "__main__"):
                names[module].append(name)
        return [f"from {module} import {', '.join(names[module])}" for module in sorted(names)]

    def name(self, thing: Any) -> str:
        """Import a class or function from the outermost package that offers it."""
        parts = thing.__module__.split(".")
        packages = (".".join(parts[: depth + 1]) for depth in range(len(parts)))
        offering = (
            p for p in packages if getattr(sys.modules.get(p), thing.__name__, None) is thing
        )
        home = next(offering, "__main__")
        taken = self._homes.setdefault(thing.__name__, home) != home
        if not taken:
            return thing.__name__
        alias = f"{parts[0]}_{thing.__name__}"
        self._homes[f"{thing.__name__} as {alias}"] = home
        return alias

    def write(self, value: Any, column: int = 0, indent: int = 0) -> str:
        if isinstance(value, type) or (callable(value) and hasattr(value, "__name__")):
            return self.name(value)
        if hasattr(value, "get_params"):
            opening, items, closing = f"{self.name(type(value))}(", _changed(value), ")"
        elif isinstance(value, list | tuple):
            opening, closing = "[]" if isinstance(value, list) else "()"
            items = [("", item) for item in value]
            closing = ",)" if closing == ")" and len(value) == 1 else closing
        else:
            return repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
        inner = indent + 4
        written = [key + self.write(item, inner + len(key), inner) for key, item in items]
        line = opening + ", ".join(written) + closing
        if column + len(line) <= _WIDTH and "\n" not in line:
            return line
        body = "".join(f"{' ' * inner}{item},\n" for item in written)
        return f"{opening}\n{body}{' ' * indent}{closing[-1]}"


def _changed(estimator: Any) -> list[tuple[str, Any]]:
    """The parameters that differ from their defaults."""
    declared = signature(type(estimator)).parameters
    defaults = {name: parameter.default for name, parameter in declared.items()}
    values = estimator.get_params(deep=False)
    items: list[tuple[str, Any]] = []
    for name in dict.fromkeys([*(name for name in declared if name in values), *values]):
        default = defaults.get(name, Parameter.empty)
        if default is Parameter.empty or repr(default) != repr(values[name]):
            leading = not items and name == next(iter(declared)) and default is Parameter.empty
            items.append(("" if leading else f"{name}=", values[name]))
    return items
