"""The self-tuning update for arms that lie side by side: a loss also informs the neighbours."""

from . import tuning
from .jit import compiled
from .layout import Floats


@compiled
def weigh(state: Floats, program: Floats, arm: int, probability: float, loss: float) -> None:
    """Scale the classes near the arm by its loss (NaN for a bad outcome)."""
    tuning.weigh(state, arm, probability, loss)


@compiled
def offer(state: Floats) -> None:
    """Set the shares from which arms are drawn."""
    tuning.offer(state)
