"""The self-tuning update for arms that lie side by side: a Bayesian filter on the target's class.

The class weights are a belief about the target's place and gear. A loss scales every class by its
likelihood under `lobe`, so it informs all arms, and Eq. 22 predicts the next round.
"""

import math

import numpy as np

from . import failures, lobe
from .glide import belief_of, cargo_of
from .jit import compiled, shares_of, total_of, weights_of
from .layout import ARMS, RING, ROWS, SHARE_TOTAL, Floats
from .lobe import HEIGHT, LAST_ARM, NOISE, RECORD
from .strength import SEEN, UNIT, strength_of
from .weights import normalise

# Heights drift back to the usual one at this rate, since a blockage ends.
RECOVERY = 0.085
# One loss shows at most this many times the height, so that an outlier is soon forgotten.
LEAP = 2.0
# A strength this many deviations above the height may be a better target, which gets this weight.
NEWS, NEWCOMER = 1.3, 0.07
# Draws favour bright places: one with no height counts this much.
DARK = 0.05
# Draws shun the last arm by this much, within this part of the lobe's width.
SHUN, SHUN_WIDTH = 0.5, 0.36
# This part of all draws is uniform, and up to this much more while the target is dimmer than it
# was. That costs regret in a calm, and finds a better target sooner.
EXPLORATION, DIM_EXPLORATION = 0.0007, 0.04


@compiled
def admit_newcomer(state: Floats, height: float) -> None:
    """Give some weight to a target of this height, anywhere. The likelihood then places it."""
    weights, belief, heights = weights_of(state), belief_of(state), cargo_of(state)
    added = NEWCOMER / len(belief)
    each = added / state[ROWS]
    for at in range(len(weights)):
        weights[at] += each
    for arm in range(len(belief)):
        belief[arm] += added
        heights[arm] += (height - heights[arm]) * added / belief[arm]


@compiled
def believe(state: Floats, total: float) -> None:
    """Bayes' rule, with the likelihoods that lie in the shares."""
    likelihoods, belief, weights = shares_of(state), belief_of(state), weights_of(state)
    for arm in range(len(belief)):
        likelihoods[arm] *= 1.0 / total
        belief[arm] *= likelihoods[arm]
    for index in range(int(state[ROWS])):
        row = weights[index * len(belief) :]
        for arm in range(len(belief)):
            row[arm] *= likelihoods[arm]


@compiled
def weigh(state: Floats, program: Floats, arm: int, probability: float, loss: float) -> None:
    """Scale every class by the likelihood of the loss, or of a failure (NaN)."""
    strength, heights = strength_of(state, loss), cargo_of(state)
    failed, around = math.isnan(strength), state[ARMS] if program[RING] else math.inf
    if state[SEEN] == 0.0:
        lobe.guess(state)
    if failed or state[failures.OFF_TARGET] > 0.0:
        believe(state, failures.explain(state, arm, failed, around))
    kept = 1.0 - RECOVERY
    if state[UNIT] > 0.0 and not failed:
        strength = min(strength, LEAP * max(state[HEIGHT], 1.0))
        if strength > state[HEIGHT] + NEWS * math.sqrt(state[NOISE]):
            admit_newcomer(state, strength)
        evidence = lobe.explain(state, arm, strength, around)
        believe(state, evidence[0])
        kept *= lobe.adapt(state, evidence)
    for place in range(len(heights)):
        heights[place] = kept * heights[place] + RECOVERY
    state[LAST_ARM] = arm


@compiled
def take_stock(state: Floats) -> None:
    """Set the belief of a new state, or of one whose arms have changed. Rounds keep it right."""
    normalise(state)
    shares, belief = shares_of(state), belief_of(state)
    for arm in range(len(shares)):
        belief[arm] = shares[arm]


@compiled
def offer(state: Floats) -> None:
    """Draw by the cube of the expected gain, but away from the last arm.

    The lobe is symmetric, so a second loss from the same flank says less than one from the other.
    """
    shares, belief, heights = shares_of(state), belief_of(state), cargo_of(state)
    last, sharpness = state[LAST_ARM], (SHUN_WIDTH * lobe.width_of(state)) ** -2
    shun, bright, uniform = 0.0, 0.0, EXPLORATION
    if state[SEEN] > 0.0:
        shun, bright = SHUN, 1.0
        uniform += DIM_EXPLORATION * max(0.0, 1.0 - state[HEIGHT] / state[RECORD])
    for arm in range(len(shares)):
        novelty = 1.0 - shun / (1.0 + sharpness * (float(np.int32(arm)) - last) ** 2)
        shares[arm] = (belief[arm] * (DARK + bright * max(heights[arm], 0.0)) * novelty) ** 3
    scale = (1.0 - uniform) / total_of(shares)
    for arm in range(len(shares)):
        shares[arm] = scale * shares[arm] + uniform / len(shares)
    state[SHARE_TOTAL] = 1.0
