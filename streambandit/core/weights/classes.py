"""Algorithm 1: exponential weights over strategies, computed on class weights.

With an adviser, strategies have one more move, to *follow* it, and that is one more class:

    p[m] = C[follow] · q[m] + C[m]             q is the advice; u is drawn from p, and costs l
    C[u] *= exp(−η · l / p[u])                 Eq. 7
    C[follow] *= exp(−η · l · q[u] / p[u])
    every class gives α to each arm's class, and β to `follow`      Eq. 22

With no adviser, `follow`, α, β and the baseline are all 0, and what is left is the exact update.

The baseline b is our one departure from Eq. 7. A class that weighs at least η·b is charged
b + (l − b)/p in place of l/p. Both have the same mean, so Theorem 1 stands (docs/algorithm.md).
Without it, an arm gains on the others in each round that it is not played: that wastes trials where
all losses are high, and hands all weight to an arm that is ineligible for long.
"""

import math
import sys
from collections.abc import Callable

import numpy as np

from ..fading import faded
from ..feedback import Outcome
from ..jit import Floats, compiled, total_of
from ..state import Part, PerArm, PerClass
from .table import rescale, scale_arm

# In the long run regret is at most ¾·LEARNING + FOLLOWING of the loss range in each round.
# η·(M + 1). More overrules a bad adviser sooner, and tries poor arms more often.
LEARNING = 0.012
# β/η: by how much of the loss range an arm must beat the adviser in order to take over.
FOLLOWING = 0.02
# α·M/η. More notices a switch a little sooner, and plays uniformly more often.
SWITCHING = 1e-5

Propagate = Callable[[Floats, int, Floats, int], None]
"""Eq. 22 under a prior, given a table, the count of arms, a program and the round."""


@compiled
def advised_rates(arms: int) -> tuple[float, float, float]:
    """η, α and β under an adviser. They never fall, so a learner is the same after months."""
    rate = LEARNING / (arms + 1)
    return rate, SWITCHING * rate / arms, FOLLOWING * rate


class Shares(Part):
    """What the class weights say: each arm's share of them. Other parts may read it."""

    name = "shares"

    by_arm: PerArm


class ClassWeights(Part):
    name = "class_weights"

    learning_rate: float
    # Losses are scaled to [0, 1] by the range given, or else by the span of those seen.
    lowest: float
    highest: float
    baseline: float
    follow: float
    table: PerClass

    def begin(
        self, first: Floats, learning_rate: float | None, loss_range: tuple[float, float] | None
    ) -> None:
        """Start on the prior's `first` weights, or with no learning rate, follow an adviser."""
        self.lowest, self.highest = loss_range or (sys.float_info.max, -sys.float_info.max)
        if learning_rate is None:
            _, to_arm, to_follow = advised_rates(self.arms)
            # Where the weights settle if no class does better than another.
            self.table[:] = settled = to_arm / (to_follow + self.arms * to_arm)
            self.follow = 1.0 - self.arms * settled
        else:
            self.table[:], self.learning_rate = first, learning_rate

    def by_class(self, advice: Floats) -> Floats:
        """A copy of C[m, σ]. `follow` is a last column, shared out as the advice says."""
        columns = list(self.table.reshape(-1, self.arms))
        return np.column_stack([*columns, self.follow * advice] if self.follow else columns)

    @compiled
    def weigh(self, outcome: Outcome, now: float, advised: float) -> None:
        """Charge the classes for a loss (Eq. 7).

        The arm's probability is `now`, and the advice gives it `advised`.
        """
        arm, then, loss = outcome.arm, outcome.probability, self._scaled(outcome)
        rate, baseline = self.learning_rate, self.baseline
        # An adviser moves fast, and a late loss must not count as if its arm were still rare.
        probability = max(then, now) if self.follow else then
        table, light = self.table, rate * baseline
        played = table[arm]
        if self.follow:
            # Every class is spared b, which normalising undoes. Light ones were not charged it.
            spared = math.exp(light)
            for at in range(len(table)):
                table[at] *= spared if table[at] < light else 1.0
            charged = loss if self.follow < light else loss - baseline
            factor = math.exp(-rate * charged * advised / probability)
            self.follow *= factor * (spared if self.follow < light else 1.0)
            self.baseline = faded(baseline, loss, rate)
        charged = loss if played < light else loss - baseline
        scale_arm(table, self.arms, arm, math.exp(-rate * charged / probability))

    @compiled
    def _scaled(self, outcome: Outcome) -> float:
        """An expiry is the top of the range, and widens it if it is taken to cost more."""
        loss = outcome.loss
        if math.isnan(loss):
            if outcome.cost > self.highest >= self.lowest:
                self.highest = outcome.cost
            return 1.0
        self.lowest, self.highest = min(self.lowest, loss), max(self.highest, loss)
        span = 0.5 * self.highest - 0.5 * self.lowest  # In halves, so that it cannot overflow.
        return (0.5 * loss - 0.5 * self.lowest) / span if span else 0.0

    @compiled
    def move(self, propagate: Propagate, program: Floats, round: int) -> None:
        propagate(self.table, self.arms, program, round)

    @compiled
    def mix(self, advice: Floats, advice_total: float, switch: bool, by_arm: Floats) -> None:
        """Normalise, and write each arm's share (Eq. 5). With `switch`, give α and β first."""
        to_arm = to_follow = 0.0
        if self.follow:
            self.learning_rate, alpha, beta = advised_rates(self.arms)
            if switch:
                to_arm, to_follow = alpha, beta
        scale = (1.0 - to_follow - self.arms * to_arm) / (total_of(self.table) + self.follow)
        rescale(self.table, scale, to_arm, by_arm)
        if self.follow:
            self.follow = follow = self.follow * scale + to_follow
            part = follow / advice_total
            for arm in range(len(by_arm)):
                by_arm[arm] += part * advice[arm]

    @compiled
    def keep_only(self, arm: int) -> float:
        """Drop the strategies that do not play `arm` now. Return the weight of those that do."""
        table = self.table
        for at in range(len(table)):
            if at % self.arms != arm:
                table[at] = 0.0
        total = total_of(table)
        if total > 0.0:
            for at in range(arm, len(table), self.arms):
                table[at] /= total
        return total
