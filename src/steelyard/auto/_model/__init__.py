"""What a fitted model is, and how it predicts.

This package is the meaning of a model file. Each part is a dataclass of plain arrays and numbers,
saved field by field, and scored by the arithmetic here: no learning library takes part. So do not
change a part's name, its fields or its arithmetic. Add another part, and raise the format version.
"""

from steelyard.auto._model.blend import Blend, FoldModel, Model, Payoffs, Rule, Threshold
from steelyard.auto._model.parts import (
    Curves,
    Forest,
    Kernel,
    Oblivious,
    Part,
    Scorer,
    Trees,
)

__all__ = [
    "Blend",
    "Curves",
    "FoldModel",
    "Forest",
    "Kernel",
    "Model",
    "Oblivious",
    "Part",
    "Payoffs",
    "Rule",
    "Scorer",
    "Threshold",
    "Trees",
]
