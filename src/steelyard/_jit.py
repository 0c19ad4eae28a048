"""The one way that kernels are compiled. Importing this loads numba, so import it late."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first call, release the GIL, and cache on disk where there is a place to."""
    try:
        return njit(function, nogil=True, cache=True, error_model="numpy", **options)
    except RuntimeError:  # A read-only install, and a read-only home as well.
        return njit(function, nogil=True, error_model="numpy", **options)


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, and so need not count references to its arrays."""
    return kernel(function, _nrt=False)


def subroutine(function: Callable[..., Any], **options: Any) -> Any:
    """A part of lean kernels. Python cannot call it, which makes it quicker to compile."""
    bare: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return njit(function, error_model="numpy", **bare, **options)


def inlined(function: Callable[..., Any]) -> Any:
    return subroutine(function, forceinline=True)


def any_order(function: Callable[..., Any]) -> Any:
    """A subroutine whose sums may be reordered, and so vectorised. Never for exact results."""
    return subroutine(function, fastmath={"reassoc"})
