"""The self-tuning update under a prior that the user chose: the weights act as a posterior.

A class's weight is the belief that its arm is the best. The update learns the mean loss of arms
that are believed best and of arms that are not, and a loss is evidence for the one that it is
nearer to. Only the prior moves weight between arms, so evidence against the leader sends traffic
where the prior expects it. The estimate is biased, so Theorem 1 does not cover it.
"""

import math

from . import levels, standings
from .jit import compiled, largest_of, merged, shares_of, summing
from .layout import SHARE_TOTAL, Floats
from .levels import DISPERSION, DOUBT, SEEN, fade, slot
from .standings import BEST, LIKELY, UNLIKELY
from .weights import normalise, scale_arm, weight_of

# How many losses each of the two means rests on.
LIKELY_COUNT, UNLIKELY_COUNT = range(standings.NEXT_SLOT, standings.NEXT_SLOT + 2)

# docs/self-tuning.md says what each of these trades.
LEAST_CONTRAST, MOST_CONTRAST = 0.14, 3.0
TOLERANCE, MOST_TOLERANCE = 0.73, 1.0
RECORD_TRUST = 0.65
MOST_GAIN, MOST_LOSS = 1.3, 7.0
SOFTNESS = 0.5
MEMORY, GAP_FADING = 380.0, 0.001


@compiled
def weigh(state: Floats, arm: int, probability: float, loss: float) -> None:
    """Scale the arm's classes by a loss that `standings` has recorded."""
    belief, good = min(weight_of(state, arm), 1.0), state[LIKELY]
    noise = math.sqrt(state[DISPERSION] * levels.spread_at(good))
    gap = max(state[UNLIKELY] - good, 0.0) / noise
    # A gap that is no longer checked counts for less, or it would keep the leader for ever.
    gap *= state[UNLIKELY_COUNT] / (state[UNLIKELY_COUNT] + 2.0)
    contrast = min(gap + LEAST_CONTRAST, MOST_CONTRAST)
    # Judged by its own mean alone, a mediocre leader would never be doubted.
    good -= RECORD_TRUST * max(good - state[BEST], 0.0)
    estimate = contrast * ((loss - good) / noise - min(TOLERANCE * gap, MOST_TOLERANCE))
    estimate *= 2.0 / (1.0 + probability)  # A bounded form of Eq. 7's division.
    scale_arm(state, arm, math.exp(-min(max(estimate, -MOST_GAIN), MOST_LOSS)))

    # The mean of the best must outlast the time that it takes to notice a worse loss.
    likely = min(state[LIKELY_COUNT] + belief, MEMORY / contrast**2, state[SEEN])
    unlikely = min((1.0 - GAP_FADING) * state[UNLIKELY_COUNT] + 1.0 - belief, MEMORY, state[SEEN])
    fade(state, LIKELY, loss, belief / (likely + 1.0))
    fade(state, UNLIKELY, loss, (1.0 - belief) / (unlikely + 1.0))
    state[LIKELY_COUNT], state[UNLIKELY_COUNT] = likely, unlikely


@summing
def offer(state: Floats) -> None:
    """Draw arms by a blend of their weight and its square."""
    normalise(state)
    shares = shares_of(state)
    to_top, total = 1.0 / largest_of(shares), 0.0
    for arm in range(len(shares)):
        part = to_top * shares[arm]
        shares[arm] = share = part * (part + SOFTNESS) / (1.0 + SOFTNESS)
        total += share
    state[SHARE_TOTAL] = total


@merged
def take_stock(state: Floats) -> None:
    """Raise an arm that was just added from its equal part to the top weight, so it is tried."""
    normalise(state)
    shares = shares_of(state)
    top = largest_of(shares)
    for arm in range(len(shares)):
        if state[slot(state, DOUBT, arm)] == 0.0 and shares[arm] * len(shares) > 0.999:
            scale_arm(state, arm, top / shares[arm])
