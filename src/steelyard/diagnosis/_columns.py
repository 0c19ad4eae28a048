"""Columns that hold nothing to learn from, or have gaps."""

from collections.abc import Iterator

import numpy as np

from steelyard._arrays import Floats
from steelyard._folds import Screening
from steelyard._table import Table
from steelyard._wording import listed, named, percent
from steelyard.diagnosis._result import Finding


def missing_shares(table: Table, weights: Floats | None = None) -> Floats:
    missing = np.zeros(table.shape[1])
    missing[table.numeric] = (len(table) - table.moments.count) / len(table)
    if weights is not None:
        for column in np.flatnonzero(missing).tolist():
            missing[column] = np.average(np.isnan(table.floats(column)), weights=weights)
    for column in table.copied:
        codes, values = table.levels(column)
        if values[-1] is None:
            missing[column] = np.average(codes == len(values) - 1, weights=weights)
    return missing


def column_findings(screening: Screening, missing: Floats) -> Iterator[Finding]:
    table = screening.table
    if names := tuple(screening.identifiers):
        message = (
            f"Identifier {named('column', names)}: a row's name says nothing of new rows. "
            "Steelyard leaves identifiers out; drop them before you fit any other model."
        )
        yield Finding("identifier_columns", "warning", message, names)
    if names := tuple(table.names[column] for column in _constant_columns(table, missing)):
        message = f"Constant {named('column', names)}: the same in every row, or empty."
        yield Finding("constant_columns", "info", message, names)
    gappy = [c for c in np.argsort(-missing, kind="stable") if 0 < missing[c] < 1]
    if gappy:
        shares = listed(f"{table.names[c]!r} ({percent(missing[c])})" for c in gappy)
        names = tuple(table.names[column] for column in gappy)
        yield Finding("missing_values", "info", f"Values are missing in {shares}.", names)


def _constant_columns(table: Table, missing: Floats) -> list[int]:
    # One value with gaps is not constant: where the gaps are may matter.
    flat = (table.moments.squares == 0) & np.isin(missing[table.numeric], (0, 1))
    numeric = [table.numeric[place] for place in np.flatnonzero(flat)]
    return sorted(numeric + [c for c in table.categorical if len(table.levels(c).values) == 1])
