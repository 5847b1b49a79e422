"""The self-tuning update: the paper's classes and Eq. 22, with another loss estimate."""

import math

from .jit import compiled, shares_of
from .layout import MEMORY, ROUNDS, Floats
from .weights import normalise, scale_arm

LEVEL, VARIANCE, GAP, LEADER, LEADERS, SEEN = range(MEMORY, MEMORY + 6)


@compiled
def weigh(state: Floats, arm: int, probability: float, loss: float) -> float:
    """Scale the arm's classes by its loss (NaN for a bad outcome), and return a switch rate."""
    sharpness = min(max(2.5 * state[GAP], 0.25), 1.5)
    score = 4.0
    if not math.isnan(loss):
        state[SEEN] += 1.0
        excess = min(max(loss, -1e150), 1e150) - state[LEVEL]
        state[LEVEL] += max(1.0 / state[SEEN], sharpness**2 / 300) * excess
        excess = excess if state[SEEN] > 1.0 else 0.0
        state[VARIANCE] += max(1.0 / state[SEEN], 0.002) * (excess**2 - state[VARIANCE])
        score = excess / math.sqrt(state[VARIANCE] + 1e-300)
    if probability < 0.25:
        state[GAP] += (min(score, 4.0) - state[GAP]) / min(state[SEEN] + 1.0, 300.0)
    estimate = min(max(sharpness * score, -3.0), 6.0) * 0.3 / (probability + 0.3)
    scale_arm(state, arm, math.exp(-estimate))
    if shares_of(state)[arm] > 0.9 and state[LEADER] != arm + 1:
        state[LEADER] = arm + 1
        state[LEADERS] += 1.0
    return float(0.007 * max(state[LEADERS], 1.0) / (state[ROUNDS] + 200.0))


@compiled
def offer(state: Floats) -> None:
    """Set the shares from which arms are drawn."""
    normalise(state)
