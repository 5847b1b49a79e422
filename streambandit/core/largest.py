"""The largest of an array, quickly."""

import numpy as np

from .jit import Floats, compiled


@compiled
def largest_of(values: Floats) -> float:
    """Of numbers that are not negative. They order as their bits do, which vectorises."""
    bits, largest = values.view(np.int64), 0
    for i in range(len(bits)):
        largest = max(largest, bits[i])
    return float(np.int64(largest).view(np.float64))
