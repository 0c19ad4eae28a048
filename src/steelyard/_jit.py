"""The one way that kernels are compiled. Importing this loads numba, so import it late."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, release the GIL, and cache on disk where there is a place to."""
    try:
        return njit(function, nogil=True, cache=True, error_model="numpy")
    except RuntimeError:  # A read-only install, and a read-only home as well.
        return njit(function, nogil=True, error_model="numpy")
