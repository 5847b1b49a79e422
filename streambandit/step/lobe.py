"""What a target at each place would make of a loss, and how that model is learned.

A target at distance d from the played arm is expected to give the strength `height · lobe(d)`, with
heavy-tailed noise. Each loss moves the floor, the noise and the lobe's width a little towards what
the places that explain it imply (online EM).

Signals fade, so each place has its own height, which travels with the weight as its cargo. "Still
here, but dim" and "bright, but elsewhere" then stay apart as explanations of a poor loss.
"""

import math

import numpy as np

from .glide import belief_of, cargo_of
from .jit import compiled, shares_of, summing
from .layout import ARMS, Floats
from .strength import FLOOR, LARGEST_UNIT, LOBE_MEMORY, SEEN, SMALLEST_UNIT, UNIT

# Heights and variances are in the unit of `strength`, and the width is relative to its first guess.
# HEIGHT is the mean under the belief, and RECORD the highest that the unit has lately been.
NOISE, FLICKER, WIDTH, HEIGHT, RECORD, FLOOR_SEEN, LAST_ARM = range(LOBE_MEMORY, LOBE_MEMORY + 7)
FAILURE_MEMORY = LOBE_MEMORY + 7

# The lobe's first width is this times √arms. This part of it falls slowly, to cover side lobes.
FIRST_WIDTH, SKIRT = 0.75, 0.22
# Expecting a little more than the height keeps the belief from settling on a flank.
OPTIMISM = 1.15
# A height counts as at least this many deviations of the noise, or losses would stop informing.
LEAST_HEIGHT = 1.8
# NOISE is the variance of the floor, and FLICKER that of a height relative to its square.
FIRST_NOISE, LEAST_NOISE = 0.25, 1e-5
FIRST_FLICKER, LEAST_FLICKER, MOST_FLICKER = 0.1, 0.0015, 0.09
# Variance for what the model leaves out: anywhere, from a bright target's echoes, on the flanks,
# and from a dim target's return.
SLACK, ECHO, FLANK, RETURN = 0.001, 0.015, 0.045, 0.7
# The likelihood is (1 + z² / TAIL)⁻³ for an error of z deviations. A larger one trusts a loss less.
TAIL = 4.0
# Learning counts an error as at most this many deviations.
ERROR_CAP = 4.5
# A height follows a rise this much faster than a fall, which may only be a miss.
RISE_GAIN = 1.9
# Lasting rates of learning. Each starts higher, as for a plain mean.
FLOOR_RATE, UNIT_RATE, NOISE_RATE, FLICKER_RATE, WIDTH_RATE = 0.045, 0.008, 0.012, 0.03, 0.0006
# Fading looks like a narrower lobe, so the width is pulled towards its first guess.
WIDTH_PULL = 0.25
RECORD_FADING = 0.9994

Evidence = tuple[float, float, float, float, float, float, float]


@compiled
def width_of(state: Floats) -> float:
    return max(1.0, FIRST_WIDTH * math.sqrt(state[ARMS]) * float(state[WIDTH]))


@compiled
def least_height(state: Floats) -> float:
    return LEAST_HEIGHT * math.sqrt(state[NOISE] + SLACK)


@compiled
def guess(state: Floats) -> None:
    """Take the model that holds before any loss."""
    state[NOISE], state[FLICKER], state[FLOOR_SEEN] = FIRST_NOISE, FIRST_FLICKER, 0.0
    state[WIDTH] = state[HEIGHT] = state[RECORD] = 1.0
    heights = cargo_of(state)
    for arm in range(len(heights)):
        heights[arm] = 1.0


@compiled
def shape(offset: int, sharpness: float, around: float) -> tuple[float, float]:
    """The lobe at an offset, and how it grows with the width.

    `sharpness` is 1 / width², and `around` is the length of the ring, or infinite.
    """
    distance = abs(float(np.int32(offset)))  # Only 32 bits convert with a vector instruction.
    near = 1.0 / (1.0 + sharpness * min(distance, around - distance) ** 2)
    core = (1.0 - SKIRT) * near**4
    return SKIRT * near + core, (SKIRT * near + 4.0 * core) * (1.0 - near)


@summing
def explain(state: Floats, played: int, strength: float, around: float) -> Evidence:
    """Put each place's likelihood in the shares, and update its height, as a Kalman filter would.

    Return the total likelihood, and under it the sums from which `adapt` learns.
    """
    likelihoods, belief, heights = shares_of(state), belief_of(state), cargo_of(state)
    sharpness, least, flicker = width_of(state) ** -2, least_height(state), state[FLICKER]
    noise = state[NOISE] + SLACK + ECHO * state[HEIGHT] ** 2
    total = mean_height = on_floor = floor_error = noise_error = flicker_error = width_error = 0.0
    for arm in range(len(belief)):
        lobe, widening = shape(arm - played, sharpness, around)
        height = max(heights[arm], least)
        doubt = flicker * (height**2 + RETURN) * lobe
        precision = 1.0 / (noise + doubt * lobe + FLANK * height**2 * lobe * (1.0 - lobe))
        error, root = strength - OPTIMISM * height * lobe, math.sqrt(precision)
        likelihoods[arm] = likelihood = root / (1.0 + error**2 * precision * (1.0 / TAIL)) ** 3

        capped = min(max(error * root, -ERROR_CAP), ERROR_CAP)
        pull, excess = capped * root, (capped**2 - 1.0) * precision
        heights[arm] = new = height + doubt * (RISE_GAIN * error * precision if error > 0 else pull)
        weight = likelihood * belief[arm]
        total += weight
        mean_height += weight * new
        on_floor += weight * (1.0 - lobe) * noise * precision
        floor_error += weight * (1.0 - lobe) * noise * pull
        noise_error += weight * noise * excess
        flicker_error += weight * doubt * lobe * excess
        width_error += weight * widening * height * pull
    return total, mean_height, on_floor, floor_error, noise_error, flicker_error, width_error


@compiled
def adapt(state: Floats, evidence: Evidence) -> float:
    """Learn the floor, the flicker, the width, the unit and the noise.

    Return the old unit over the new.
    """
    total, mean_height, on_floor, floor_error, noise_error, flicker_error, width_error = evidence
    state[SEEN] += 1.0
    early = 1.0 / (state[SEEN] + 2.0)

    state[FLOOR_SEEN] += on_floor / total
    rate = max(FLOOR_RATE, 1.0 / (state[FLOOR_SEEN] + 1.0))
    floor = state[FLOOR] + rate * floor_error / total * state[UNIT]
    state[FLOOR] = min(max(floor, -LARGEST_UNIT), LARGEST_UNIT)

    flicker = state[FLICKER] * (1.0 + max(FLICKER_RATE, early) * flicker_error / total)
    state[FLICKER] = min(max(flicker, LEAST_FLICKER), MOST_FLICKER)

    widening = min(max(width_error / total - WIDTH_PULL * math.log(state[WIDTH]), -2.0), 2.0)
    rate = max(WIDTH_RATE, 1.0 / (state[SEEN] + 20.0))
    state[WIDTH] = min(max(state[WIDTH] * (1.0 + rate * widening), 0.1), 10.0)

    height = max(mean_height / total, least_height(state))
    unit = state[UNIT] * (1.0 + max(UNIT_RATE, early) * (height - 1.0))
    unit = min(max(unit, SMALLEST_UNIT), LARGEST_UNIT)
    shrink = float(state[UNIT] / unit)
    state[UNIT], state[HEIGHT] = unit, height * shrink
    state[RECORD] = max(state[RECORD] * shrink * RECORD_FADING, 1.0)

    noise = state[NOISE] * (1.0 + max(NOISE_RATE, early) * noise_error / total)
    state[NOISE] = min(max(noise * shrink**2, LEAST_NOISE), 100.0)
    return shrink
