"""What is done to any table of class weights: rows of one class for each arm, laid end to end."""

from ..jit import Floats, compiled

# No class falls below this, so no arm dies. Its cube is still a normal float.
WEIGHT_FLOOR = 1e-100


@compiled
def scale_arm(table: Floats, arms: int, arm: int, factor: float) -> None:
    while arm < len(table):
        table[arm] = max(table[arm] * factor, WEIGHT_FLOOR)
        arm += arms


@compiled
def weight_of(table: Floats, arms: int, arm: int) -> float:
    """The sum of an arm's classes."""
    total = 0.0
    while arm < len(table):
        total += table[arm]
        arm += arms
    return total


@compiled
def rescale(table: Floats, scale: float, added: float, by_arm: Floats) -> None:
    """Scale every class and add to it, and sum each arm's classes into `by_arm` (Eq. 5)."""
    arms = start = len(by_arm)
    for arm in range(arms):
        by_arm[arm] = table[arm] = max(table[arm] * scale + added, WEIGHT_FLOOR)
    while start < len(table):
        row = table[start:]
        for arm in range(arms):
            row[arm] = weight = max(row[arm] * scale + added, WEIGHT_FLOOR)
            by_arm[arm] += weight
        start += arms
