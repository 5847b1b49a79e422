"""A Kalman filter on each arm's losses, which are on the unit scale of `scale`.

Beside its mean and variance, an arm has a fast and a slow fading mean of the filter's residuals.
Either one, when too large for noise, is a *jump*, and raises the variance so that the mean can
follow. The fast one also enters the forecast, as far as residuals have been seen to persist.

What touches every arm waits for a *review*: every few rounds, or at a jump or a change of leader.
"""

import math

from ..fading import MEMORY, TINY, faded
from ..feedback import Outcome
from ..jit import clipped, compiled
from ..state import PerArm, State
from .scale import Rescaling, rescaled

# Noise at the ends of the range. More raises fewer false alarms, and sees a sure arm fail later.
EDGE_NOISE = 0.06
# The residuals' rates. Faster sees a large jump sooner, and misses a small one.
FAST, SLOW = 0.1, 0.005
# A jump is this many times the variance that noise would give. More is surer, and later.
ALARM = 25.0
# The rate of an arm's long-run mean. Faster accepts an outage as lasting sooner.
LONG_RUN = 0.03
# How fast a mean drifts to that of all arms, in calm and for each unit of noise, and down to its
# own long-run mean. More finds recoveries sooner, with more trials of bad arms.
REVERSION, NOISY_REVERSION, RECOVERY = 0.012, 0.07, 0.12
# The variance that grows on an ordinary arm. More follows slow drift, and noise too.
DRIFT = 0.0003
# The least rate of jumps that is expected. More is readier after a long calm, and costs during it.
LEAST_JUMPS = 3e-5
# A gap between forecasts counts this many times in its square. More tries close arms less.
GAP_WEIGHT = 3.0
# The rounds between reviews, and how many more for each arm. More is quicker, and staler.
REVIEW_ROUNDS, REVIEW_ROUNDS_PER_ARM = 12.0, 0.125

# Of a loss between 0 and 1, of which nothing is known.
_FIRST_MEAN, _LARGEST_VARIANCE = 0.5, 0.25


@compiled
def _noise_shape(mean: float) -> float:
    """Noise is smaller near the ends of the range, as with coin flips and with latencies."""
    return max(mean * (1.0 - mean), 0.0) + EDGE_NOISE


class Filters(State):
    count: float
    overall_mean: float
    noise: float
    jump_rate: float
    # Of a residual with the fast mean before it, and of that mean with itself.
    covariance: float
    fast_variance: float
    # Ratios of the above, which change too slowly to be worth a division in every round.
    dispersion: float
    persistence: float
    unreviewed: float
    means: PerArm
    # 0 for an arm that has not been tried.
    variances: PerArm
    fast: PerArm
    slow: PerArm
    long_run: PerArm

    @compiled
    def follow(self, change: Rescaling) -> bool:
        """Move to the scale of the next loss. Say whether it is another."""
        if self.count == 0.0 or change.stretch == 0.0:
            self._forget()
        elif change.shift != 0.0 or change.stretch != 1.0:
            self._rescale(change)
        else:
            return False
        return True

    @compiled
    def review(self, outcome: Outcome, at_once: bool) -> float:
        """Count a round, and let time pass if that is due. Return the rounds that passed."""
        self.unreviewed = rounds = self.unreviewed + 1.0
        if rounds < REVIEW_ROUNDS + REVIEW_ROUNDS_PER_ARM * self.arms and not at_once:
            return 0.0
        self.unreviewed = 0.0
        self._summarise()
        self.persistence /= 1.0 + SLOW * outcome.age  # A late residual has had time to die down.
        self._age(rounds * outcome.pace)
        return rounds

    @compiled
    def noise_at(self, mean: float) -> float:
        """The variance of a loss that has this mean."""
        return self.dispersion * _noise_shape(mean)

    @compiled
    def knows(self, arm: int) -> bool:
        return bool(self.variances[arm] > 0.0)

    @compiled
    def mean(self, arm: int) -> float:
        return float(self.means[arm])

    @compiled
    def forecast(self, arm: int) -> float:
        return float(self.means[arm] + self.persistence * self.fast[arm])

    @compiled
    def leeway(self, arm: int) -> float:
        """The variance by which a gap to this arm's forecast is judged."""
        return float(self.variances[arm]) * (1.0 / GAP_WEIGHT)

    @compiled
    def _forget(self) -> None:
        """Know nothing: at the start, and when losses first differ and so first have a scale."""
        for arm in range(self.arms):
            self.variances[arm] = 0.0
        self.count = self.covariance = self.fast_variance = 0.0
        self.overall_mean, self.noise, self.jump_rate = _FIRST_MEAN, _LARGEST_VARIANCE, 1.0
        self._summarise()

    @compiled
    def _rescale(self, change: Rescaling) -> None:
        stretch, square = change.stretch, change.stretch**2
        for arm in range(self.arms):
            self.means[arm] = rescaled(self.means[arm], change)
            self.long_run[arm] = rescaled(self.long_run[arm], change)
            self.fast[arm] = clipped(self.fast[arm] * stretch, -1.0, 1.0)
            self.slow[arm] = clipped(self.slow[arm] * stretch, -1.0, 1.0)
            if self.variances[arm] > 0.0:
                self.variances[arm] = min(self.variances[arm] * square + TINY, 1.0)
        self.overall_mean = rescaled(self.overall_mean, change)
        self.noise = min(self.noise * square, _LARGEST_VARIANCE)
        # Only their ratio is used, and grown large they would take long to fade.
        self.covariance *= min(square, 1.0)
        self.fast_variance *= min(square, 1.0)
        self._summarise()

    @compiled
    def _summarise(self) -> None:
        self.dispersion = self.noise / _noise_shape(self.overall_mean) + TINY
        self.persistence = clipped(self.covariance / (self.fast_variance + TINY), 0.0, 1.0)

    @compiled
    def observe(self, arm: int, loss: float, expected: float, lasting: float) -> tuple[float, bool]:
        """Learn a loss that is `expected` above the mean. Return the gain, and if it jumped.

        It counts for `lasting` losses in the long-run mean.
        """
        mean, variance = self.means[arm], self.variances[arm]
        fast, slow = self.fast[arm], self.slow[arm]
        if variance == 0.0:
            mean, variance, fast, slow = self.overall_mean, _LARGEST_VARIANCE, 0.0, 0.0
            self.long_run[arm] = mean
        self.long_run[arm] = faded(self.long_run[arm], loss, lasting * LONG_RUN)
        noise, residual = self.noise_at(mean + expected), loss - mean - expected
        kept = noise / (noise + variance)
        mean, variance = loss - kept * (loss - mean), kept * variance

        self.count += 1.0
        rate = 1.0 / min(self.count + 1.0, MEMORY)
        self.noise = faded(self.noise, kept * (residual - self.persistence * fast) ** 2, rate)
        self.overall_mean = faded(self.overall_mean, mean, rate)
        self.covariance = faded(self.covariance, kept * residual * fast, 1.0 / MEMORY)
        self.fast_variance = faded(self.fast_variance, kept * fast * fast, 1.0 / MEMORY)

        fast, slow = faded(fast, kept * residual, FAST), faded(slow, kept * residual, SLOW)
        jump = 0.0
        if self._stands_out(mean, fast, FAST):
            jump = fast
        elif self._stands_out(mean, slow, SLOW):
            jump = slow
        if jump:
            variance, fast, slow = variance + jump * jump, 0.0, 0.0
        self.jump_rate = faded(self.jump_rate, 1.0 if jump else 0.0, rate)
        self.means[arm], self.variances[arm] = mean, variance
        self.fast[arm], self.slow[arm] = fast, slow
        return 1.0 - kept, jump != 0.0

    @compiled
    def _stands_out(self, mean: float, residual: float, rate: float) -> bool:
        by_chance = rate / (2.0 - rate) * self.noise_at(mean + residual)
        return residual * residual > ALARM * by_chance

    @compiled
    def _age(self, rounds: float) -> None:
        """Let time pass: means drift back, variances grow, and fast residuals die down."""
        # Looking around costs in proportion to its pace, and a missed change inversely so.
        time = rounds * math.sqrt(self.jump_rate + LEAST_JUMPS)
        reversion = min(time * (REVERSION + NOISY_REVERSION * self.noise), 1.0)
        recovery, lasting = min(time * RECOVERY, 1.0), 1.0 / (1.0 + rounds * SLOW)
        overall, long_run, fast = self.overall_mean, self.long_run, self.fast
        means, variances = self.means, self.variances
        for arm in range(len(means)):
            variance, distance = variances[arm], overall - means[arm]
            grown = min(variance + reversion * (DRIFT + distance * distance), 1.0)
            variances[arm] = grown if variance > 0.0 else 0.0
            mean = means[arm] + reversion * distance
            means[arm] = mean - recovery * max(mean - long_run[arm], 0.0)
            fast[arm] = fast[arm] * lasting + TINY * TINY
