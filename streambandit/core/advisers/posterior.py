"""The adviser for a prior that the user chose: class weights under that prior, read as a posterior.

A class's weight is the belief that its arm is the best. The adviser learns the mean loss of arms
that are believed best and of arms that are not, and a loss is evidence for the one that it is
nearer to. Only the prior moves weight between arms, so evidence against the leader sends traffic
where the prior expects it.
"""

import math

from ..advice import Advice
from ..fading import faded
from ..feedback import Outcome
from ..jit import Floats, clipped, compiled, summing, total_of
from ..largest import largest_of
from ..state import PerClass
from ..weights.propagate import propagate
from ..weights.table import rescale, scale_arm, weight_of
from ..weights.transitions import Transitions
from .base import Adviser
from .filters import Filters
from .scale import Scale, rescaled

# In deviations of the noise, the least gap between the two means that a loss is weighed by. More
# leaves a poor leader sooner, and a good one by mistake.
LEAST_CONTRAST = 0.15
# The part of that gap up to which a loss speaks for its arm. More holds a mediocre leader longer.
TOLERANCE = 0.75
# The most that one loss adds to a belief's logarithm, or takes from it. More is quicker and rasher.
MOST_EVIDENCE = 3.0
# The losses behind each mean. More steadies them, and accepts a shift of all arms later.
MEAN_MEMORY = 400.0
# An arm that was just added has an equal part of the belief, but for rounding.
_ROUNDING = 0.999


class Posterior(Adviser):
    name = "posterior"

    scale: Scale
    filters: Filters
    # The mean losses of arms that are believed best and of the others, and the losses behind each.
    best_mean: float
    best_count: float
    other_mean: float
    other_count: float
    beliefs: PerClass

    @staticmethod
    def serves(prior: Transitions) -> bool:
        return True

    @compiled
    def refresh(self, advice: Advice) -> None:
        """Raise an arm that was just added from its equal part to the top, so that it is tried."""
        self._forecast(advice)
        by_arm = advice.weights
        rescale(self.beliefs, 1.0 / total_of(self.beliefs), 0.0, by_arm)
        top = largest_of(by_arm)
        for arm in range(self.arms):
            if advice.variances[arm] == 0.0 and by_arm[arm] * self.arms > _ROUNDING:
                scale_arm(self.beliefs, self.arms, arm, top / by_arm[arm])
        self._advise(advice)

    @compiled
    def learn(self, outcome: Outcome, advice: Advice, program: Floats) -> None:
        loss, change = self.scale.admit(outcome)
        moved = self.filters.follow(change)
        jumped = self.filters.observe(outcome.arm, loss, 0.0, 1.0)[1]
        arm, filters = outcome.arm, self.filters
        advice.forecasts[arm], advice.variances[arm] = filters.forecast(arm), filters.leeway(arm)
        if filters.review(outcome, moved or jumped) or advice.forecasts[arm] < advice.best():
            self._forecast(advice)
        if outcome.round == 1 or change.stretch == 0.0:
            self.best_mean = self.other_mean = 0.5
            self.best_count = self.other_count = 0.0
        else:
            self.best_mean = rescaled(self.best_mean, change)
            self.other_mean = rescaled(self.other_mean, change)
        self._weigh(outcome.arm, outcome.probability, loss, advice.best())
        propagate(self.beliefs, self.arms, program, outcome.round)
        self._advise(advice)

    @compiled
    def _forecast(self, advice: Advice) -> None:
        forecasts, variances, filters = advice.forecasts, advice.variances, self.filters
        for arm in range(len(forecasts)):
            forecasts[arm], variances[arm] = filters.forecast(arm), filters.leeway(arm)
        advice.rank()

    @compiled
    def _weigh(self, arm: int, probability: float, loss: float, best: float) -> None:
        belief, good = min(weight_of(self.beliefs, self.arms, arm), 1.0), self.best_mean
        noise = math.sqrt(self.filters.noise_at(good))
        gap = max(self.other_mean - good, 0.0) / noise
        contrast = gap + LEAST_CONTRAST
        # Judged by its own mean alone, a mediocre leader would never be doubted.
        good = min(good, best)
        evidence = contrast * (TOLERANCE * gap - (loss - good) / noise)
        evidence *= 2.0 / (1.0 + probability)  # A bounded form of Eq. 7's division.
        factor = math.exp(clipped(evidence, -MOST_EVIDENCE, MOST_EVIDENCE))
        scale_arm(self.beliefs, self.arms, arm, factor)

        # The mean of the best must outlast the time that it takes to notice a worse loss.
        self.best_count = min(self.best_count + belief, MEAN_MEMORY / contrast**2)
        self.other_count = min(self.other_count + 1.0 - belief, MEAN_MEMORY)
        self.best_mean = faded(self.best_mean, loss, belief / (self.best_count + 1.0))
        self.other_mean = faded(self.other_mean, loss, (1.0 - belief) / (self.other_count + 1.0))

    @summing
    def _advise(self, advice: Advice) -> None:
        """By the square of each arm's belief."""
        weights = advice.weights
        rescale(self.beliefs, 1.0 / total_of(self.beliefs), 0.0, weights)
        total = 0.0
        for arm in range(len(weights)):
            weights[arm] = weight = weights[arm] ** 2
            total += weight
        advice.total = total
