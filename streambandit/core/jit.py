"""Marks for the functions that `lowering` hands to numba, and the sums that the parts share.

A marked function stays a plain one, so a router or a debugger can call it without numba.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import numpy as np
    import numpy.typing as npt

    Floats = npt.NDArray[np.float64]
    Indices = npt.NDArray[np.int64]
else:  # A router loads no NumPy.
    Floats = Indices = object

Function = TypeVar("Function", bound=Callable[..., Any])

# Each marked function, and its options for the compiler.
MARKED: dict[Callable[..., Any], dict[str, Any]] = {}


def compiled(function: Function) -> Function:
    """Let compiled code call a function or a method. It may not allocate."""
    MARKED[function] = {}
    return function


def summing(function: Function) -> Function:
    """As `compiled`, but additions may be regrouped, so that a sum uses vector instructions."""
    MARKED[function] = {"fastmath": {"reassoc", "nsz"}}
    return function


@compiled
def clipped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@summing
def total_of(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total
