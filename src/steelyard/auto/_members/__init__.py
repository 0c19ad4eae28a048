"""The recipe: models that err differently, the same for every table.

A member is a generator over one fold. Each stage that it yields fits the training rows more
closely than the last, and whoever runs it decides when to stop.
"""

from collections.abc import Callable, Iterator
from functools import partial

from steelyard.auto._fold import Fold
from steelyard.auto._members.kernel import kernel_machine
from steelyard.auto._members.oblivious import oblivious_boosting
from steelyard.auto._members.stage import Stage
from steelyard.auto._members.trees import extra_trees, leafwise_boosting

Member = Callable[[Fold], Iterator[Stage]]

# A time limit cuts this list from the end.
MEMBERS: dict[str, Member] = {
    "leaf-wise boosting": leafwise_boosting,
    "broad kernel": partial(kernel_machine, sharpness=1, focus=0.25, most=1500),
    "oblivious boosting": oblivious_boosting,
    "extra trees": extra_trees,
    "narrow kernel": partial(kernel_machine, sharpness=4, focus=0.1, most=2200),
}
