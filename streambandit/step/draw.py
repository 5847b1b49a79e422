"""Drawing an arm, from a counter-based generator."""

import numpy as np

from .jit import compiled, shares_of, total_of
from .layout import DRAWS, SEED, SHARE_TOTAL, Floats, Indices
from .standings import share_beside, stand_in

# Whole blocks of arms are skipped with vector sums before the scan goes arm by arm.
BLOCK = 64


@compiled
def next_uniform(state: Floats) -> float:
    """SplitMix64's output function, on the seed and the count of draws."""
    state[DRAWS] += 1.0
    bits = np.uint64(np.int64(state[SEED])) * np.uint64(0xD1342543DE82EF95)
    bits += np.uint64(np.int64(state[DRAWS])) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@compiled
def draw(state: Floats, min_share: float) -> tuple[int, float]:
    """Draw from all arms. Return the arm and the probability that it had."""
    shares = shares_of(state)
    scale = (1.0 - len(shares) * min_share) / state[SHARE_TOTAL]
    left, arm = next_uniform(state), 0
    while arm + BLOCK < len(shares):
        block = BLOCK * min_share + scale * total_of(shares[arm : arm + BLOCK])
        if left < block:
            break
        left -= block
        arm += BLOCK
    while True:
        probability = min_share + scale * shares[arm]
        if left < probability or arm == len(shares) - 1:
            return arm, min(probability, 1.0)
        left -= probability
        arm += 1


@compiled
def shares_among(state: Floats, eligible: Indices, shares: Floats) -> float:
    """Fill in the shares that `draw_among` would use, and return their sum."""
    best, total = stand_in(state, eligible), 0.0
    for at, arm in enumerate(eligible):
        shares[at] = share_beside(state, arm, best)
        total += shares[at]
    return total


@compiled
def draw_among(state: Floats, min_share: float, eligible: Indices) -> tuple[int, float]:
    """Draw from the eligible arms, with their shares renormalised."""
    best, total = stand_in(state, eligible), 0.0
    for arm in eligible:
        total += share_beside(state, arm, best)
    left, probability = next_uniform(state), 0.0
    for arm in eligible:
        part = share_beside(state, arm, best) / total
        probability = min_share + (1.0 - len(eligible) * min_share) * part
        if left < probability:
            break
        left -= probability
    return arm, min(probability, 1.0)
