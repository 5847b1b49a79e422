"""What every update does to class weights: scale an arm's, normalise them, and sum them by arm."""

from .jit import compiled, shares_of, total_of, weights_of
from .layout import ARMS, ROWS, SHARE_TOTAL, WEIGHT_FLOOR, Floats


@compiled
def scale_arm(state: Floats, arm: int, factor: float) -> None:
    weights, arms = weights_of(state), int(state[ARMS])
    for row in range(int(state[ROWS])):
        weights[row * arms + arm] = max(weights[row * arms + arm] * factor, WEIGHT_FLOOR)


@compiled
def weight_of(state: Floats, arm: int) -> float:
    """The sum of an arm's classes."""
    weights, arms, total = weights_of(state), int(state[ARMS]), 0.0
    for row in range(int(state[ROWS])):
        total += weights[row * arms + arm]
    return total


@compiled
def normalise(state: Floats) -> None:
    """Make the class weights sum to one, and each arm's share the sum of its classes (Eq. 5)."""
    weights, shares = weights_of(state), shares_of(state)
    arms, scale = len(shares), 1.0 / total_of(weights)
    for arm in range(arms):
        shares[arm] = weights[arm] = max(weights[arm] * scale, WEIGHT_FLOOR)
    for start in range(1, int(state[ROWS])):
        row = weights[start * arms :]
        for arm in range(arms):
            row[arm] = weight = max(row[arm] * scale, WEIGHT_FLOOR)
            shares[arm] += weight
    state[SHARE_TOTAL] = 1.0
