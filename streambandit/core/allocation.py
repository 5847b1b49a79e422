"""From the arms' shares to the probabilities really used, and the draw.

Each eligible arm gets `min_share`, and the rest goes by share. The functions take plain arrays,
since a router calls them too.
"""

import math

import numpy as np

from .advice import NO_LEADER, plausibility, sharpened
from .jit import Floats, Indices, compiled, largest_of, total_of
from .state import Part

# Whole blocks of arms are skipped with vector sums before the scan goes arm by arm.
_BLOCK = 64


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
    top, total = largest_of(shares) if best < math.inf else 0.0, 0.0
    for at, arm in enumerate(eligible):
        to[at] = shares[arm]
        if top:
            to[at] = max(
                to[at], top * sharpened(plausibility(forecasts[arm], variances[arm], best))
            )
        total += to[at]
    for at in range(len(eligible)):
        to[at] = to[at] / total if total else 1.0 / len(eligible)


class Allocation(Part):
    """A counter-based generator, so that saving two numbers saves the next draw."""

    name = "allocation"

    seed: int
    draws: int

    @compiled
    def resume(self, seed: int, draws: int) -> None:
        self.seed, self.draws = seed, draws

    @compiled
    def progress(self) -> tuple[int, int]:
        """The arguments of `resume` that continue from here."""
        return self.seed, self.draws

    @compiled
    def draw(self, shares: Floats, min_share: float) -> tuple[int, float]:
        """Return a position in `shares`, and the probability that it had."""
        left, arm, arms = self._uniform(), 0, len(shares)
        while arm + _BLOCK < arms:
            share = total_of(shares[arm : arm + _BLOCK])
            block = _BLOCK * min_share + (1.0 - arms * min_share) * share
            if left < block:
                break
            left -= block
            arm += _BLOCK
        while True:
            probability = floored(shares[arm], arms, min_share)
            if left < probability or arm == arms - 1:
                return arm, probability
            left -= probability
            arm += 1

    @compiled
    def _uniform(self) -> float:
        """SplitMix64's output function, on the seed and the count of draws."""
        self.draws += 1
        bits = np.uint64(self.seed) * np.uint64(0xD1342543DE82EF95)
        bits += np.uint64(self.draws) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53
