"""From the arms' shares to the probabilities really used.

Each eligible arm gets `min_share`, and the rest goes by share. A router calls these too, on lists.
"""

import math

from ..advice import NO_LEADER, plausibility, sharpened
from ..jit import Floats, Indices, compiled


@compiled
def floored(share: float, arms: int, min_share: float) -> float:
    """The probability of an arm that has this share among so many eligible ones."""
    return min(min_share + (1.0 - arms * min_share) * share, 1.0)


@compiled
def allocate(shares: Floats, min_share: float, probabilities: Floats) -> None:
    """Fill in the probabilities when all arms are eligible."""
    for arm in range(len(shares)):
        probabilities[arm] = floored(shares[arm], len(shares), min_share)


@compiled
def shares_among(
    eligible: Indices, shares: Floats, leader: int, forecasts: Floats, variances: Floats, to: Floats
) -> None:
    """Fill `to` with the shares of the eligible arms, so that they sum to one.

    Without the leader, the others' shares say only which is due for a trial. So each is then raised
    to its plausibility beside the best that is left, and a retry goes to the second best.
    """
    best = math.inf
    for arm in eligible:
        if leader in (arm, NO_LEADER):
            best = math.inf
            break
        if variances[arm] > 0.0:
            best = min(best, forecasts[arm])
    top, total = max(shares) if best < math.inf else 0.0, 0.0
    for at, arm in enumerate(eligible):
        to[at] = shares[arm]
        if top:
            to[at] = max(
                to[at], top * sharpened(plausibility(forecasts[arm], variances[arm], best))
            )
        total += to[at]
    for at in range(len(eligible)):
        to[at] = to[at] / total if total else 1.0 / len(eligible)
