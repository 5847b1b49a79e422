"""The self-tuning update for arms that lie side by side: a Bayesian filter on the target's class.

A target at distance d from the played arm is expected to give the strength `height · lobe(d)`, with
heavy-tailed noise. Each loss scales every class by its likelihood, and then moves the floor, the
noise and the lobe's width a little towards what the new weights imply (online EM).

Signals fade, so each place has its own height, which travels with the weight. "Still here, but dim"
and "bright, but elsewhere" then stay apart as explanations of a poor loss.
"""

import math

import numpy as np

from .glide import cargo_of
from .jit import compiled, shares_of, summing, total_of, view, weights_of
from .layout import ARMS, HEADER, RING, SHARE_TOTAL, Floats
from .strength import FLOOR, LARGEST_UNIT, LOBE_MEMORY, SEEN, SMALLEST_UNIT, UNIT, strength_of
from .weights import normalise

# Heights and variances are in the unit of `strength`, and the width is relative to its first guess.
NOISE, FLICKER, WIDTH, HEIGHT, FLOOR_SEEN, LAST_ARM = range(LOBE_MEMORY, LOBE_MEMORY + 6)

# The lobe: its first width is this times √arms, and this part of it falls slowly, for side lobes.
FIRST_WIDTH, SKIRT = 0.72, 0.25
# The height of a target that has just appeared. The cargo is the height less this.
NEW_HEIGHT = 0.3
# Expecting a little more than the height keeps the filter from settling on a flank.
OPTIMISM = 1.1
# A height never sinks below this many deviations of the noise, or losses would stop informing.
LEAST_HEIGHT = 1.9
# The variance of the floor, and that of a height relative to its square: first, least and most.
FIRST_NOISE, LEAST_NOISE = 0.25, 1e-5
FIRST_FLICKER, LEAST_FLICKER, MOST_FLICKER = 0.1, 0.004, 0.08
# Variance for what the model leaves out: anywhere, from a bright target's echoes, on the flanks,
# and from a dim target's return.
SLACK, ECHO, FLANK, RETURN = 0.0003, 0.0036, 0.05, 0.6
# The likelihood is (1 + z² / TAIL)⁻³ for an error of z deviations.
TAIL = 4.0
# Learning counts an error as at most this many deviations, and its square as at most this.
ERROR_CAP, SQUARE_CAP = 1.75, 16.0
# A height follows a rise faster than a fall, which may only be a miss, and drifts back to 1.
RISE_GAIN, FALL_GAIN, RECOVERY = 1.85, 0.95, 0.06
# Lasting rates of learning. Each starts higher, as for a plain mean.
FLOOR_RATE, UNIT_RATE, NOISE_RATE, FLICKER_RATE, WIDTH_RATE = 0.05, 0.008, 0.012, 0.03, 0.001
# Fading looks like a narrower lobe, so the width is pulled towards its first guess.
EARLY_WIDTH_RATE, WIDTH_PULL = 0.7, 0.3
# Draws favour bright places by this much, and shun the last arm, within this part of a width.
GREED, SHUN, SHUN_WIDTH = 0.8, 0.6, 0.32
# This part of all draws is uniform, so that a better target can be found while one is held.
EXPLORATION = 0.001

Evidence = tuple[float, float, float, float, float, float, float]


@view
def belief_of(state: Floats) -> Floats:
    """The sum of each arm's class weights."""
    return state[HEADER + 2 * int(state[ARMS]) : HEADER + 3 * int(state[ARMS])]


@compiled
def width_of(state: Floats) -> float:
    return max(1.0, FIRST_WIDTH * math.sqrt(state[ARMS]) * float(state[WIDTH]))


@compiled
def least_height(state: Floats) -> float:
    return LEAST_HEIGHT * math.sqrt(state[NOISE] + SLACK)


@summing
def explain(state: Floats, played: int, strength: float, around: float) -> Evidence:
    """Put each place's likelihood in the shares, and its new height in the cargo.

    Return the total likelihood, and under it the sums from which `adapt` learns.
    """
    likelihoods, belief, cargo = shares_of(state), belief_of(state), cargo_of(state)
    sharpness, least, flicker = width_of(state) ** -2, least_height(state), state[FLICKER]
    noise = state[NOISE] + SLACK + ECHO * state[HEIGHT] ** 2
    total = on_floor = floor_error = noise_error = flicker_error = width_error = heights = 0.0
    for arm in range(len(belief)):
        distance = abs(float(np.int32(arm - played)))
        near = 1.0 / (1.0 + sharpness * min(distance, around - distance) ** 2)
        core = (1.0 - SKIRT) * near**4
        lobe, widening = SKIRT * near + core, (SKIRT * near + 4.0 * core) * (1.0 - near)
        height = max(cargo[arm] + NEW_HEIGHT, least)
        doubt = flicker * (height**2 + RETURN) * lobe
        precision = 1.0 / (noise + doubt * lobe + FLANK * height**2 * lobe * (1.0 - lobe))
        error = strength - OPTIMISM * height * lobe
        square, root = error**2 * precision, math.sqrt(precision)
        likelihoods[arm] = likelihood = root / (1.0 + square * (1.0 / TAIL)) ** 3
        capped = min(max(error * root, -ERROR_CAP), ERROR_CAP) * root
        change = RISE_GAIN * error * precision if error > 0.0 else FALL_GAIN * capped
        cargo[arm] = height + doubt * change
        weight, excess = likelihood * belief[arm], (min(square, SQUARE_CAP) - 1.0) * precision
        total += weight
        heights += weight * (height + doubt * change)
        on_floor += weight * (1.0 - lobe) * noise * precision
        floor_error += weight * (1.0 - lobe) * noise * capped
        noise_error += weight * noise * excess
        flicker_error += weight * doubt * lobe * excess
        width_error += weight * widening * height * capped
    return total, heights, on_floor, floor_error, noise_error, flicker_error, width_error


@compiled
def adapt(state: Floats, evidence: Evidence) -> float:
    """Learn the floor, the unit, the noise and the width. Return the old unit over the new."""
    total, heights, on_floor, floor_error, noise_error, flicker_error, width_error = evidence
    state[SEEN] += 1.0
    early = 1.0 / (state[SEEN] + 2.0)
    state[FLOOR_SEEN] += on_floor / total
    floor_rate = max(FLOOR_RATE, 1.0 / (state[FLOOR_SEEN] + 1.0))
    floor = state[FLOOR] + floor_rate * floor_error / total * state[UNIT]
    state[FLOOR] = min(max(floor, -LARGEST_UNIT), LARGEST_UNIT)
    flicker = state[FLICKER] * (1.0 + max(FLICKER_RATE, early) * flicker_error / total)
    state[FLICKER] = min(max(flicker, LEAST_FLICKER), MOST_FLICKER)
    widening = min(max(width_error / total - WIDTH_PULL * math.log(state[WIDTH]), -2.0), 2.0)
    width = state[WIDTH] * (
        1.0 + max(WIDTH_RATE, EARLY_WIDTH_RATE / (state[SEEN] + 20.0)) * widening
    )
    state[WIDTH] = min(max(width, 0.1), 10.0)
    height = max(heights / total, least_height(state))
    unit = state[UNIT] * (1.0 + max(UNIT_RATE, early) * (height - 1.0))
    unit = min(max(unit, SMALLEST_UNIT), LARGEST_UNIT)
    shrink = float(state[UNIT] / unit)
    noise = state[NOISE] * (1.0 + max(NOISE_RATE, early) * noise_error / total)
    state[UNIT], state[HEIGHT] = unit, height * shrink
    state[NOISE] = max(noise * shrink**2, LEAST_NOISE)
    return shrink


@compiled
def weigh(state: Floats, program: Floats, arm: int, probability: float, loss: float) -> None:
    """Scale every class by the likelihood of the loss. A bad outcome (NaN) lies on the floor."""
    strength = strength_of(state, loss)
    failed = math.isnan(strength)
    if state[UNIT] == 0.0 and not failed:
        return
    likelihoods, cargo, weights = shares_of(state), cargo_of(state), weights_of(state)
    arms = len(cargo)
    if state[SEEN] == 0.0:
        state[NOISE], state[FLICKER] = FIRST_NOISE, FIRST_FLICKER
        state[WIDTH], state[HEIGHT], state[FLOOR_SEEN] = 1.0, 1.0, 0.0
        for at in range(arms):
            cargo[at] = 1.0 - NEW_HEIGHT
    around = float(arms) if program[RING] else math.inf
    evidence = explain(state, arm, 0.0 if failed else strength, around)
    kept = (1.0 - RECOVERY) * (1.0 if failed else adapt(state, evidence))
    for at in range(arms):
        cargo[at] = kept * cargo[at] + (RECOVERY - NEW_HEIGHT)
        likelihoods[at] *= 1.0 / evidence[0]
    for start in range(0, len(weights), arms):
        row = weights[start:]
        for at in range(arms):
            row[at] *= likelihoods[at]
    state[LAST_ARM] = arm


@compiled
def offer(state: Floats) -> None:
    """Draw by the cube of the belief, but away from the last arm: the other flank says more."""
    normalise(state)
    shares, belief, cargo = shares_of(state), belief_of(state), cargo_of(state)
    last, sharpness = state[LAST_ARM], (SHUN_WIDTH * width_of(state)) ** -2
    shun = SHUN if state[SEEN] else 0.0
    for arm in range(len(shares)):
        belief[arm] = shares[arm]
        worth = 1.0 + GREED * (cargo[arm] + (NEW_HEIGHT - 1.0))
        novelty = 1.0 - shun / (1.0 + sharpness * (float(np.int32(arm)) - last) ** 2)
        shares[arm] = (belief[arm] * max(worth, 1.0 - GREED) * novelty) ** 3
    scale = (1.0 - EXPLORATION) / total_of(shares)
    for arm in range(len(shares)):
        shares[arm] = scale * shares[arm] + EXPLORATION / len(shares)
    state[SHARE_TOTAL] = 1.0
