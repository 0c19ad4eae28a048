"""A planner's random draws, a piece of the new rows at a time.

A planner draws all its seeds, then all its steps, and so on, and for millions of new rows each of
those arrays is large. So it first runs against a `Rehearsal`, which makes every draw, keeps none,
and notes the generator's state at the start of each piece. Run against a `Replay` of one piece's
states, the planner gives exactly that piece of its plan: on any machine, as often as it is asked.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState

from steelyard._arrays import Array

Draw = Callable[[RandomState, int], Array]


class Piece(NamedTuple):
    """Some of the new rows, and the generator's state before each of their draws."""

    span: slice
    states: list[Any]


class Draws(RandomState):
    """Stands in for a planner's generator, and draws only for the new rows in `span`.

    Planners call `randint`, `uniform` and `randn` once for all new rows. `random_sample` settles
    ties between seeds, so every piece needs the whole of it.
    """

    span = slice(0, 0)

    def randint(self, low: int, high: int, size: int, dtype: Any = int) -> Array:  # type: ignore[override]
        return self._for_each_row(lambda random, rows: random.randint(low, high, rows, dtype))

    def uniform(self, size: int) -> Array:  # type: ignore[override]
        return self._for_each_row(lambda random, rows: random.uniform(size=rows))

    def randn(self, size: int, width: int) -> Array:  # type: ignore[override]
        return self._for_each_row(lambda random, rows: random.randn(rows, width))

    def random_sample(self, size: int) -> Array:  # type: ignore[override]
        return self._for_all(lambda random, _: random.random_sample(size))

    def _for_each_row(self, draw: Draw) -> Array:
        raise NotImplementedError

    def _for_all(self, draw: Draw) -> Array:
        return self._for_each_row(draw)


class Rehearsal(Draws):
    def __init__(self, random: RandomState, spans: Sequence[slice]) -> None:
        super().__init__(0)
        self._random = random
        self.pieces = [Piece(span, []) for span in spans]

    def _for_each_row(self, draw: Draw) -> Array:
        for span, states in self.pieces:
            states.append(self._random.get_state(legacy=False))
            draw(self._random, span.stop - span.start)
        return draw(self._random, 0)

    def _for_all(self, draw: Draw) -> Array:
        state = self._random.get_state(legacy=False)
        for piece in self.pieces:
            piece.states.append(state)
        return draw(self._random, 0)


class Replay(Draws):
    def __init__(self, piece: Piece) -> None:
        super().__init__(0)
        self.span, self._states = piece.span, iter(piece.states)

    def _for_each_row(self, draw: Draw) -> Array:
        random = np.random.RandomState(0)
        random.set_state(next(self._states))
        return draw(random, self.span.stop - self.span.start)
