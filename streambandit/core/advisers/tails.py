"""Wild losses: rare ones, far above all others, such as timeouts.

At their real size their noise would hide every gap between arms. So the filters take them for the
worst ordinary loss, and the rest is charged only to an arm that has plainly more than the others.
"""

import math

from ..fading import LONG_MEMORY, TINY, faded
from ..jit import compiled
from ..state import PerArm, State

# An arm has plainly more if that is e to this power times likelier than that all are alike.
PLAINLY = 5.0
# A wild loss that follows the last within this part of the usual gap halves what is remembered.
SUDDEN = 0.1


class Tails(State):
    total_wild: float
    total_calls: float
    wild: PerArm
    calls: PerArm
    # The calls since the last wild loss.
    gaps: PerArm
    # The mean size of a wild loss, on the scale of `Scale.span`.
    sizes: PerArm

    @compiled
    def learn(self, arm: int, size: float) -> None:
        """Take a loss's size if it is wild, or else 0."""
        self.calls[arm] += 1.0
        self.total_calls += 1.0
        self.gaps[arm] += 1.0
        if not size:
            earlier = self.calls[arm] - self.gaps[arm]
            if self.wild[arm] > 1.0 and self.gaps[arm] * self.wild[arm] > PLAINLY * earlier:
                self._forget(arm, 1.0)  # They have plainly stopped.
            return
        if self.gaps[arm] * (self.wild[arm] + 1.0) < SUDDEN * self.calls[arm]:
            self._forget(arm, 0.5)
        self.wild[arm] += 1.0
        self.total_wild += 1.0
        self.gaps[arm], self.sizes[arm] = 0.0, faded(self.sizes[arm], size, 1.0 / self.wild[arm])

    @compiled
    def _forget(self, arm: int, part: float) -> None:
        self.total_wild -= part * self.wild[arm]
        self.total_calls -= part * self.calls[arm]
        self.wild[arm] *= 1.0 - part
        self.calls[arm] *= 1.0 - part
        self.gaps[arm] *= 1.0 - part

    @compiled
    def age(self, rounds: float) -> None:
        fading, wild, calls, gaps = (
            rounds / (rounds + LONG_MEMORY),
            self.wild,
            self.calls,
            self.gaps,
        )
        self.total_wild = self.total_calls = 0.0
        for arm in range(len(wild)):
            wild[arm], calls[arm] = faded(wild[arm], 0.0, fading), faded(calls[arm], 0.0, fading)
            gaps[arm] = faded(gaps[arm], 0.0, fading)
            self.total_wild += wild[arm]
            self.total_calls += calls[arm]

    @compiled
    def exist(self) -> bool:
        return self.total_wild > 1.0

    @compiled
    def rate(self, arm: int) -> float:
        """The part of an arm's losses that are wild, leaving out one that may be a freak."""
        return float(max(self.wild[arm] - 1.0, 0.0) / (self.calls[arm] + 1.0))

    @compiled
    def mean_size(self, arm: int) -> float:
        return float(self.sizes[arm])

    @compiled
    def excess_rate(self, arm: int) -> float:
        """By how much an arm's rate is above that of the others, if it plainly is."""
        wild, calls = float(self.wild[arm]), float(self.calls[arm])
        others, other_calls = max(self.total_wild - wild, TINY), max(self.total_calls - calls, TINY)
        if wild <= 1.0 or wild * other_calls <= others * calls:
            return 0.0
        own, theirs, pooled = wild / calls, others / other_calls, (wild + others) / self.total_calls
        evidence = wild * math.log(own / pooled) + others * math.log(theirs / pooled)
        return own - theirs if evidence > PLAINLY else 0.0
