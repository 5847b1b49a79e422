"""The paper's own update (Algorithm 1), which Theorem 1 covers."""

import math

from .jit import compiled
from .layout import LEARNING_RATE, LOSS_LOW, LOSS_SPAN, Floats
from .weights import scale_arm


@compiled
def weigh(state: Floats, program: Floats, arm: int, probability: float, loss: float) -> None:
    """Multiply the arm's classes by exp(−η · l / p), with l scaled to [0, 1] (Eq. 7)."""
    unit_loss = (loss - program[LOSS_LOW]) / program[LOSS_SPAN]
    scale_arm(state, arm, math.exp(-program[LEARNING_RATE] * unit_loss / probability))
