"""What a member yields."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from steelyard._arrays import Floats
from steelyard.auto._model import Scorer


class Stage(NamedTuple):
    held_out: Floats  # Log odds.
    finish: Callable[[], Scorer]  # Only the best stage is made into a model.
    patience: int = 1  # How many stages in a row may fail to improve.


def batches_of_rounds(most: int) -> Iterator[int]:
    """How many rounds of boosting to run between looks: more, as each one matters less."""
    done = 0
    while done < most:
        batch = max(15, done // 6)
        done += batch
        yield batch
