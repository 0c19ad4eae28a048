"""Exact nearest neighbours, on any table. Only `nearest` is public."""

from steelyard.neighbors._crowd import TOLERANCE, Ballots, Crowd
from steelyard.neighbors._estimator import as_matrix
from steelyard.neighbors._index import Index, Search
from steelyard.neighbors._nearest import nearest
from steelyard.neighbors._setting import Neighbourhood, neighbourhood
from steelyard.neighbors._space import Space, space_like, space_of
from steelyard.neighbors._value_difference import value_difference_space

__all__ = [
    "TOLERANCE",
    "Ballots",
    "Crowd",
    "Index",
    "Neighbourhood",
    "Search",
    "Space",
    "as_matrix",
    "nearest",
    "neighbourhood",
    "space_like",
    "space_of",
    "value_difference_space",
]
