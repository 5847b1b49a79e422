"""How the step is compiled, and the views and sums that its parts share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from .layout import ARMS, HEADER, STATISTICS, Floats

Function = TypeVar("Function", bound=Callable[..., Any])

# The step allocates nothing, and counting references to its views would double its cost.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function, **options: Any) -> Function:
    """Compile a part of the step, which only other compiled code can call."""
    options = {**OPTIONS, "no_cpython_wrapper": True, "forceinline": True, **options}
    return cast(Function, numba.njit(**options)(function))


def summing(function: Function) -> Function:
    """Compile a loop whose additions may be regrouped, so that it uses vector instructions."""
    return compiled(function, fastmath={"reassoc", "nsz"})


def merged(function: Function) -> Function:
    """Compile a thin function only as part of its callers.

    Any other function is optimised along with all that it calls, and again in each caller.
    """
    return compiled(function, inline="always")


def view(function: Function) -> Function:
    """Compile a function that returns part of an array."""
    return merged(function)


@view
def shares_of(state: Floats) -> Floats:
    return state[HEADER : HEADER + int(state[ARMS])]


@view
def weights_of(state: Floats) -> Floats:
    """The class weights, row after row."""
    return state[HEADER + (1 + STATISTICS) * int(state[ARMS]) :]


@summing
def total_of(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@summing
def total_and_largest(values: Floats) -> tuple[float, float]:
    """Of some positive numbers, in one pass. They order as their bits do, which vectorises."""
    bits, total, largest = values.view(np.int64), 0.0, 0
    for i in range(len(bits)):
        total += values[i]
        largest = max(largest, bits[i])
    return total, float(np.int64(largest).view(np.float64))


@compiled
def largest_of(values: Floats) -> float:
    return total_and_largest(values)[1]
