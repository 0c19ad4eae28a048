"""Two-class CART trees (Breiman et al. 1984). `cut`, `grow` and `descend` load numba."""
