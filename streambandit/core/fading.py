"""Means that forget."""

from .jit import compiled

# The rounds over which slow statistics are averaged. More steadies them, and lets the past linger.
MEMORY = 5000.0
# The same for what shows itself only now and then: wild losses, and the effect of load.
LONG_MEMORY = 20_000.0
# Keeps variances above zero, and fading means out of the slow subnormal numbers.
TINY = 1e-14


@compiled
def faded(mean: float, value: float, rate: float) -> float:
    return mean + rate * (value + TINY * TINY - mean)
