"""Many decision trees on one table, for the ensembles and for instance hardness.

Two-class trees are CART (Breiman et al. 1984), grown here. `cut`, `grow` and `descend` load numba.
"""

from steelyard._trees.trainers import MOST_SEED, Trainer, is_tree, tree_trainer

__all__ = ["MOST_SEED", "Trainer", "is_tree", "tree_trainer"]
