"""Where each output row of a sampler came from."""

from functools import cached_property
from typing import Any

import numpy as np

from steelyard._arrays import Array, Floats, Mask, Rows
from steelyard._plan import Interpolated, Plan
from steelyard._table import count_rows, take_rows
from steelyard.exceptions import InputError


class Provenance:
    """The origin of each output row, as positions in the input.

    Attributes
    ----------
    source : ndarray of int
        The row that this one is, copies, or was made from.
    neighbor : ndarray of int
        The row that it was moved toward, or -1.
    step : ndarray of float
        How far it was moved from `source` to `neighbor`, or 0.
    synthetic : ndarray of bool
        Whether the row was made. Input rows and plain copies of them are not synthetic.
    """

    def __init__(self, plan: Plan, input_rows: int) -> None:
        self._input_rows = input_rows
        self._adds_rows = plan.adds_rows(input_rows)
        self._order = plan.order
        kept = np.arange(input_rows) if plan.kept is None else plan.kept
        self._kept = len(kept)
        # Only these survive of the plan: its shifts are as large as the new rows themselves.
        self._moves = [
            (block.neighbor, block.step)
            if isinstance(block, Interpolated)
            else (np.full(len(block.source), -1), np.zeros(len(block.source)))
            for block in plan.blocks
        ]
        self.source: Rows = self._arrange([kept, *(block.source for block in plan.blocks)])

    @cached_property
    def neighbor(self) -> Rows:
        return self._arrange([np.full(self._kept, -1), *(rows for rows, _ in self._moves)])

    @cached_property
    def step(self) -> Floats:
        return self._arrange([np.zeros(self._kept), *(step for _, step in self._moves)])

    @cached_property
    def synthetic(self) -> Mask:
        return (np.arange(len(self)) if self._order is None else self._order) >= self._kept

    def take(self, aligned: Any) -> Any:
        """Carry weights, groups or anything else with an entry per input row to the output rows.

        A new row gets its source's entry. The result is the same kind of container.
        """
        if (count := count_rows(aligned)) != self._input_rows:
            raise InputError(
                f"Expected an entry for each of the {self._input_rows} input rows; got {count}."
            )
        return take_rows(aligned, self.source, renumber=self._adds_rows)

    def __len__(self) -> int:
        return len(self.source)

    def __repr__(self) -> str:
        return f"<Provenance of {len(self)} rows, {self.synthetic.sum()} synthetic>"

    def _arrange(self, parts: list[Array]) -> Array:
        joined = np.concatenate(parts) if len(parts) > 1 else parts[0]
        return joined if self._order is None else joined[self._order]
