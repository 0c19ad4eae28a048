"""Setting files aside for testing, before anything is made from them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from steelyard._wording import named
from steelyard.augment._survey import Original, warn


def hold_out(
    originals: Sequence[Original], share: float, seed: int
) -> tuple[list[Original], list[Original]]:
    """Split each class into training and test files. Equal content stays on one side.

    Every class keeps a file to train on, and gives at least one to the test if it can.
    """
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for original in originals:
        groups[original.fingerprint][original.label] += 1
    sizes = Counter(original.label for original in originals)
    wanted = {label: max(1, round(share * size)) for label, size in sizes.items()}
    given: Counter[str] = Counter()
    held = set()
    contents = list(groups)
    shuffled = [contents[index] for index in np.random.default_rng(seed).permutation(len(groups))]
    smallest_first = sorted(shuffled, key=lambda content: groups[content].total())
    # First the groups that fit; then, for a class still untested, its smallest that does not.
    for order, overshoot in ((shuffled, False), (smallest_first, True)):
        for content in order:
            group = groups[content]
            after = {label: given[label] + number for label, number in group.items()}
            fits = all(after[label] <= wanted[label] for label in group)
            needed = overshoot and any(not given[label] for label in group)
            if content in held or any(after[label] == sizes[label] for label in group):
                continue
            if fits or needed:
                held.add(content)
                given += group
    if untested := [label for label in sizes if not given[label]]:
        warn(f"Too few different files to hold any out from {named('class', untested)}.")
    return (
        [original for original in originals if original.fingerprint not in held],
        [original for original in originals if original.fingerprint in held],
    )
