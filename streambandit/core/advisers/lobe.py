"""What a target at each place would make of a loss, and how that model is learned.

A target at distance d from the played arm is expected to give the strength `height · lobe(d)`, with
heavy-tailed noise. Each loss moves the model a little towards what the places that explain it imply
(online EM).

Signals fade, so each place has its own height. "Still here, but dim" and "bright, but elsewhere"
then stay apart as explanations of a poor loss.
"""

import math

import numpy as np

from ..jit import Floats, clipped, compiled, summing
from ..state import State
from .strength import LARGEST, Strength

# The lobe's first half-width is this times √arms. Wide finds a target, and narrow pins it down.
FIRST_WIDTH = 0.38
# Fading looks like a narrow lobe, so the width is pulled to its first guess. Less fits odd lobes.
WIDTH_PULL = 0.8
# The likelihood is (1 + z²/TAIL)^-DECAY for an error of z deviations. A longer tail or a slower
# decay forgives outliers, and learns less from each loss.
TAIL, DECAY = 4.0, 3
# The noise and the fading stay above this. Less resolves finer steps, and is surer of a wrong fit.
LEAST_VARIANCE = 0.001
# The noise starts at this and stays below it. More trusts the first losses less.
MOST_NOISE = 0.5
# So does the fading. More follows a fade sooner, and takes more misses for fades.
MOST_FADING = 0.12
# Variance from side lobes, and on the flanks, for each squared height. More forgives a wrong shape,
# and blurs the target's place.
SIDE_LOBE_VARIANCE, FLANK_VARIANCE = 0.012, 0.03
# A height counts as at least this many deviations of the noise. More leaves a dim target sooner.
LEAST_HEIGHT = 2.7
# A strength counts as at most this many heights. More follows a rise sooner, and a spike too.
LEAP = 2.0
# A height follows a rise this much faster than a fall, which may only be a miss. More overshoots.
RISE_GAIN = 2.0
# The rate of learning for the unit, noise, fading and width. More is quicker, and less steady.
RATE = 0.016
# The same for what is seen off the target: the floor, and the chance of a failure.
BACKGROUND_RATE = 0.06
# A failure is this much as likely on the target as off it. Less flees failures, even random ones.
FAILURE_RATIO = 0.3
# The highest recent unit decays at this rate. Less searches longer for a target that has dimmed.
RECORD_DECAY = 0.0008

# The total likelihood, and under it the mean height and the steps for four parameters.
Evidence = tuple[float, float, float, float, float, float]


@compiled
def lobe_at(offset: int, sharpness: float, around: float) -> float:
    """A Lorentzian, which falls slowly enough to cover side lobes."""
    distance = abs(float(np.int32(offset)))  # Only 32 bits convert with a vector instruction.
    return 1.0 / (1.0 + sharpness * min(distance, around - distance) ** 2)


class Lobe(State):
    """Variances and heights are in the unit of `Strength`."""

    count: int
    noise: float
    # The variance of a height, relative to its square.
    fading: float
    # Relative to the first guess.
    width: float
    # The mean under the belief.
    height: float
    # The highest that the unit has lately been.
    record: float
    # Off the target.
    failure_chance: float

    @compiled
    def guess(self) -> None:
        """Take the model that holds before any loss."""
        self.count, self.noise, self.fading = 0, MOST_NOISE, MOST_FADING
        self.width = self.height = self.record = 1.0

    @compiled
    def sharpness(self) -> float:
        """1 / half-width²."""
        return 1.0 / (self.arms * (FIRST_WIDTH * self.width) ** 2)

    @compiled
    def tamed(self, strength: float) -> float:
        return min(strength, LEAP * max(self.height, 1.0))

    @compiled
    def outshines(self, strength: float) -> bool:
        """Whether a strength is too high for the target that is being followed."""
        return strength - self.height > self._least_height()

    @compiled
    def dimness(self) -> float:
        """From 0 for a target as bright as it has lately been, to 1 for one that is gone."""
        return max(1.0 - self.height / self.record, 0.0)

    @compiled
    def expects_failures(self) -> bool:
        """An answer says nothing once the chance of a failure is lost in rounding."""
        return 1.0 - self.failure_chance < 1.0

    @summing
    def explain_failure(
        self, played: int, failed: bool, around: float, belief: Floats, likelihoods: Floats
    ) -> float:
        """Fill in how likely it was that a loss came, or failed to, and return the total."""
        chance, sharpness = self.failure_chance, self.sharpness()
        on, off = (FAILURE_RATIO, 1.0) if failed else (1.0 - FAILURE_RATIO * chance, 1.0 - chance)
        total = missed = 0.0
        for arm in range(len(belief)):
            lobe = lobe_at(arm - played, sharpness, around)
            likelihoods[arm] = likelihood = lobe * on + (1.0 - lobe) * off
            total += belief[arm] * likelihood
            missed += belief[arm] * (1.0 - lobe) * off
        self.failure_chance += BACKGROUND_RATE * missed / total * (failed - chance)
        return total

    @summing
    def explain(
        self,
        played: int,
        strength: float,
        around: float,
        belief: Floats,
        heights: Floats,
        likelihoods: Floats,
    ) -> Evidence:
        """Fill in each place's likelihood, and update its height as a Kalman filter would."""
        fading, least, sharpness = self.fading, self._least_height(), self.sharpness()
        noise = self.noise + SIDE_LOBE_VARIANCE * self.height**2
        total = mean_height = floor_step = noise_step = fading_step = width_step = 0.0
        for arm in range(len(belief)):
            lobe, height = lobe_at(arm - played, sharpness, around), max(heights[arm], least)
            covariance, flank = fading * height**2 * lobe, lobe * (1.0 - lobe)
            precision = 1.0 / (noise + covariance * lobe + FLANK_VARIANCE * height**2 * flank)
            residual = strength - height * lobe
            score = residual * precision
            density = 1.0 / (1.0 + residual * score * (1.0 / TAIL))
            likelihoods[arm] = likelihood = math.sqrt(precision) * density**DECAY

            change = covariance * score * (RISE_GAIN if residual > 0.0 else 1.0)
            heights[arm] = updated = max(height + change, 0.0)
            weight, excess = likelihood * belief[arm], score**2 - precision
            total += weight
            mean_height += weight * updated
            floor_step += weight * (1.0 - lobe) * noise * score
            noise_step += weight * noise * excess
            fading_step += weight * covariance * lobe * excess
            width_step += weight * flank * height * score
        return total, mean_height, floor_step, noise_step, fading_step, width_step

    @compiled
    def adapt(self, evidence: Evidence, strength: Strength) -> float:
        """Learn the fading, width, floor, unit and noise. Return the old unit over the new."""
        total, mean_height, floor_step, noise_step, fading_step, width_step = evidence
        self.count += 1
        # Rates start as for a plain mean, of the first guess and the losses since.
        early = 1.0 / (self.count + 1)
        rate = max(RATE, early)

        fading = self.fading * (1.0 + rate * fading_step / total)
        self.fading = clipped(fading, LEAST_VARIANCE, MOST_FADING)

        # The width ranges from a part of one arm to the same part of all arms.
        widening = width_step / total - WIDTH_PULL * math.log(self.width)
        widest = math.sqrt(self.arms)
        self.width = clipped(self.width * (1.0 + RATE * widening), 1.0 / widest, widest)

        height = max(mean_height / total, self._least_height())
        rise = max(BACKGROUND_RATE, early) * floor_step / total
        shrink = strength.adjust(rise, rate * (height - 1.0))
        self.height = height * shrink
        self.record = clipped(self.record * shrink * (1.0 - RECORD_DECAY), 1.0, LARGEST)

        noise = self.noise * (1.0 + rate * noise_step / total) * shrink**2
        self.noise = clipped(noise, LEAST_VARIANCE, MOST_NOISE)
        return shrink

    @compiled
    def _least_height(self) -> float:
        """Below this, losses would stop informing."""
        return LEAST_HEIGHT * math.sqrt(self.noise)
