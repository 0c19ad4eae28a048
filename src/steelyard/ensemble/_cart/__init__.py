"""Compiled two-class CART trees (Breiman et al. 1984). Importing this loads numba."""

from steelyard.ensemble._cart.columns import Columns
from steelyard.ensemble._cart.tree import Tree, grow_tree

__all__ = ["Columns", "Tree", "grow_tree"]
