"""The adviser for arms that lie side by side: a Bayesian filter on the target's class.

Class weights under `priors.Moving` are read as a belief about the target's place and gear. A loss
scales every class by its likelihood under `lobe`, so it informs all arms, and Eq. 22 predicts the
next round.
"""

import math

from ..advice import NO_LEADER, Advice
from ..feedback import Outcome
from ..jit import Floats, compiled, total_of
from ..state import PerArm, PerClass
from ..weights.glide import glide_with
from ..weights.program import Program
from ..weights.table import rescale
from ..weights.transitions import Transitions
from .base import Adviser
from .lobe import Lobe, lobe_at
from .strength import Strength

# Heights drift back to 1 at this rate. More expects a blockage to end sooner.
RECOVERY = 0.09
# Arms are advised by this power of their expected gain. More exploits a belief, and tests it less.
GREED = 4
# The last arm's lobe is shunned by this much, which gives up some gain to probe the other flank.
SHUN = 0.6
# The belief that goes to a new target when a signal outshines the old one. More is quicker to jump.
NEWCOMER = 0.07
# Up to this much advice is uniform while the target is dim. More finds a better one sooner.
EXPLORATION = 0.04


class Beams(Adviser):
    name = "beams"

    strength: Strength
    lobe: Lobe
    # The signal's height if the target is at each place. It travels with the belief.
    heights: PerArm
    belief_by_arm: PerArm
    beliefs: PerClass

    @staticmethod
    def serves(prior: Transitions) -> bool:
        return prior.gears is not None

    @compiled
    def refresh(self, advice: Advice) -> None:
        if not self.strength.is_known():
            self.lobe.guess()
        rescale(self.beliefs, 1.0 / total_of(self.beliefs), 0.0, self.belief_by_arm)
        for arm in range(self.arms):
            if self.heights[arm] <= 0.0:  # A new arm, which would otherwise never be advised.
                self.heights[arm] = 1.0
        advice.leader = NO_LEADER
        self._advise(advice, 0, 0.0, math.inf)

    @compiled
    def learn(self, outcome: Outcome, advice: Advice, program: Floats) -> None:
        arm, lobe, belief, heights = outcome.arm, self.lobe, self.belief_by_arm, self.heights
        around = float(self.arms) if Program(program, 0, 0, 0).ring else math.inf
        likelihoods = advice.weights  # It is written anew at the end.
        strength, restarted = self.strength.of(outcome.loss)
        if restarted:
            lobe.guess()
            for place in range(len(heights)):
                heights[place] = 1.0
        failed, known, kept = math.isnan(strength), self.strength.is_known(), 1.0 - RECOVERY
        if failed or lobe.expects_failures():
            self._believe(
                likelihoods, lobe.explain_failure(arm, failed, around, belief, likelihoods)
            )
        if known and not failed:
            strength = lobe.tamed(strength)
            if lobe.outshines(strength):
                self._admit_newcomer(strength)
            evidence = lobe.explain(arm, strength, around, belief, heights, likelihoods)
            self._believe(likelihoods, evidence[0])
            kept *= lobe.adapt(evidence, self.strength)
        for place in range(len(heights)):
            heights[place] = kept * heights[place] + RECOVERY
        glide_with(self.beliefs, program, heights, belief)
        self._advise(advice, arm, SHUN if known else 0.0, around)

    @compiled
    def _admit_newcomer(self, height: float) -> None:
        """Give some belief to a target of this height, anywhere. The likelihood then places it."""
        beliefs, belief, heights = self.beliefs, self.belief_by_arm, self.heights
        for at in range(len(beliefs)):
            beliefs[at] += NEWCOMER / len(beliefs)
        added = NEWCOMER / len(belief)
        for arm in range(len(belief)):
            belief[arm] += added
            heights[arm] += (height - heights[arm]) * added / belief[arm]

    @compiled
    def _believe(self, likelihoods: Floats, total: float) -> None:
        """Bayes' rule."""
        belief, arms = self.belief_by_arm, len(likelihoods)
        for arm in range(arms):
            likelihoods[arm] *= 1.0 / total
            belief[arm] *= likelihoods[arm]
        for index in range(len(self.beliefs) // arms):
            row = self.beliefs[index * arms :]
            for arm in range(arms):
                row[arm] *= likelihoods[arm]

    @compiled
    def _advise(self, advice: Advice, last: int, shun: float, around: float) -> None:
        """By a power of the expected gain, but away from the last arm.

        The lobe is symmetric, so a second loss from one flank says less than one from the other.
        """
        belief, heights, weights = self.belief_by_arm, self.heights, advice.weights
        sharpness = self.lobe.sharpness()
        for arm in range(len(belief)):
            novelty = 1.0 - shun * lobe_at(arm - last, sharpness, around)
            weights[arm] = (belief[arm] * heights[arm] * novelty) ** GREED
        uniform = EXPLORATION * self.lobe.dimness() * total_of(weights) / len(weights)
        for arm in range(len(weights)):
            weights[arm] += uniform
        advice.total = total_of(weights)
