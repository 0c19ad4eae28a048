"""Ensembles pickled by version 0.1.0 look for their trees' class under this name."""

import sys

from steelyard._trees import tree

sys.modules[f"{__name__}.tree"] = tree
