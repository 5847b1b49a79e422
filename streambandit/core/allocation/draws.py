"""Drawing an arm."""

import numpy as np

from ..jit import Floats, compiled, total_of
from ..state import Part
from .probabilities import allocate, floored

# Whole blocks of arms are skipped with vector sums before the scan goes arm by arm.
_BLOCK = 64


class Allocation(Part):
    """Its generator is counter-based, so that saving two numbers saves the next draw."""

    name = "allocation"

    seed: int
    draws: int
    min_share: float

    @compiled
    def resume(self, seed: int, draws: int) -> None:
        self.seed, self.draws = seed, draws

    @compiled
    def progress(self) -> tuple[int, int]:
        """The arguments of `resume` that continue from here."""
        return self.seed, self.draws

    @compiled
    def set_floor(self, min_share: float) -> None:
        self.min_share = min_share

    @compiled
    def probability(self, shares: Floats, arm: int) -> float:
        return floored(shares[arm], len(shares), self.min_share)

    @compiled
    def allocate(self, shares: Floats, probabilities: Floats) -> None:
        allocate(shares, self.min_share, probabilities)

    @compiled
    def draw(self, shares: Floats) -> tuple[int, float]:
        """Return a position in `shares`, and the probability that it had."""
        left, arm, arms, min_share = self._uniform(), 0, len(shares), self.min_share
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
