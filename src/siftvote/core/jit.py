"""The Numba settings that every kernel shares."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Everything in fastmath but "no NaN" and "no infinity": NaN marks a missing value.
FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
# For a kernel that others call. Each caller optimises its own copy, and a first run uses another copy than
# later ones, so arithmetic that may be reordered would give one seed two results.
ORDERED_MATH = {"contract", "nsz"}


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile on first call, cache on disk and release the GIL. Use bare or with Numba's options.

    A kernel that indexes with values from a model file must pass ``boundscheck=True``.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def compile_(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # Neither the install nor the user's cache folder can be written.
            return njit(**options)(function)

    return compile_ if function is None else compile_(function)
