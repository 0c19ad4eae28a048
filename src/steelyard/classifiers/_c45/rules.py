"""A tree in words: one rule for each leaf."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from steelyard._arrays import Array
from steelyard._table import Kind
from steelyard._wording import plain
from steelyard.classifiers._c45.tree import LEAF, Tree

Column = dict[str, Any]  # Its `name` and `kind`, and a category's `levels`.


def write_rules(tree: Tree, columns: list[Column], classes: Array) -> Iterator[str]:
    weights, errors = tree.weights, tree.errors
    starts, stops = tree.children(np.arange(len(weights)))
    # For each column tested on the way to a node: its last test with each outcome, the tightest.
    pending: list[tuple[int, dict[int, dict[int, float]]]] = [(0, {})]
    while pending:
        node, tests = pending.pop()
        if (j := tree.column[node]) == LEAF:
            conditions = " and ".join(_condition(columns[j], met) for j, met in tests.items())
            premise = f"if {conditions} then" if tests else "always"
            support = f"{round(weights[node], 1):.10g} cases, {round(errors[node], 1):.10g} wrong"
            yield plain(f"{premise} {classes[tree.counts[node].argmax()]} ({support})")
        for child in reversed(range(starts[node], stops[node])):
            met = tests.get(j, {}) | {tree.outcome[child]: tree.threshold[node]}
            pending.append((child, tests | {j: met}))


def _condition(column: Column, met: dict[int, float]) -> str:
    name, kind = column["name"], column["kind"]
    if "levels" in column:
        return f"{name} = {column['levels'][next(iter(met))]}"
    if 0 not in met:
        return f"{name} > {_value(met[1], kind)}"
    lower = f"{_value(met[1], kind)} < " if 1 in met else ""
    return f"{lower}{name} <= {_value(met[0], kind)}"


def _value(value: float, kind: Kind) -> str:
    if kind is Kind.DATE:
        return str(np.datetime_as_string(np.datetime64(round(value * 1e6), "us"), unit="auto"))
    return str(value).removesuffix(".0") + (" s" if kind is Kind.DURATION else "")
