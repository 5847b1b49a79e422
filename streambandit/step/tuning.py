"""The self-tuning update: the paper's classes and Eq. 22, with another loss estimate.

It departs from Algorithm 1 in four ways, so Theorem 1 does not cover it:

1. The estimate is the evidence that the played arm is worse than the *leader*, the arm with the
   best forecast (see `levels`). It is not divided by the arm's probability.
2. No estimate takes a weight above the top weight, or below the arm's *support*: the part of the
   top weight that its gap to the leader and its doubt allow.
3. Under the default prior the switch rate follows how often levels jump, and arms that were not
   played are kept at their support too. Under any other, only the prior gives them weight.
4. Arms are drawn in proportion to the eighth power of their weight.

What touches every arm's statistics waits for a *review*, every few rounds or at a change of leader.
"""

import math

from . import levels, units
from .jit import compiled, largest_of, shares_of, summing
from .layout import ARMS, LEADER, SHARE_TOTAL, Floats, Indices, per_arm
from .levels import DISPERSION, DOUBT, JUMPS, SEEN, TINY, forecast, slot
from .weights import normalise, scale_arm, weight_of

TOP, BEST, RUNNER_UP, LAG, SWITCH_RATE, UNREVIEWED = range(levels.NEXT_SLOT, levels.NEXT_SLOT + 6)

# docs/self-tuning.md says what each of these trades.
EVIDENCE, MOST_GAIN, MOST_LOSS = 20.0, 0.9, 10.0
GAP_WEIGHT = 6.0
SWITCHING, LEAST_HEADROOM = 0.8, 0.026
DRIFT, LEAST_JUMPS = 0.025, 2e-5
LAG_MEMORY, LAG_CAUTION, LAG_SLOWING, LAG_FADING = 1500.0, 90.0, 2.5, 0.001
REVIEW_ROUNDS, REVIEW_ROUNDS_PER_ARM = 8.0, 0.125


@compiled
def support(state: Floats, arm: int, best: float) -> float:
    """From 1 for an arm that is untried or as good as `best`, toward 0 for one surely worse."""
    doubt, gap = state[slot(state, DOUBT, arm)], max(forecast(state, arm) - best, 0.0)
    return float(doubt / (doubt + GAP_WEIGHT * gap * gap)) if doubt > 0.0 else 1.0


@compiled
def rank(state: Floats) -> None:
    """Find the leader, and the two best forecasts."""
    leader, best, runner_up = -1, 2.0 * units.WORST, 2.0 * units.WORST
    for arm in range(int(state[ARMS])):
        expected = forecast(state, arm)
        if expected < runner_up and state[slot(state, DOUBT, arm)] > 0.0:
            runner_up = max(best, expected)
            if expected < best:
                leader, best = arm, expected
    state[LEADER], state[BEST], state[RUNNER_UP] = leader + 1, best, runner_up


@compiled
def lift(state: Floats, fading: float) -> None:
    """Fade every weight against the top, but to no less than its support."""
    for arm in range(int(state[ARMS])):
        least = state[TOP] * support(state, arm, state[BEST])
        scale_arm(state, arm, max(fading, least / weight_of(state, arm)))


@compiled
def review(state: Floats) -> float:
    """Age and rank all arms, and set the switch rate. Return how far weights should fade."""
    rounds, state[UNREVIEWED] = state[UNREVIEWED], 0.0
    # Looking around costs in proportion to its pace, and a missed change inversely so.
    pace = math.sqrt(state[JUMPS] + LEAST_JUMPS)
    levels.summarise(state)
    levels.age(state, rounds, DRIFT * pace)
    rank(state)
    headroom = min(max(state[BEST], 0.0), 1.0) + LEAST_HEADROOM
    rate = SWITCHING * pace * headroom / (1.0 + LAG_SLOWING * state[LAG])
    state[SWITCH_RATE] = min(rate * state[TOP] * (1.0 - 1.0 / state[ARMS]), 0.25)
    return float(1.0 / (1.0 + rounds * LAG_FADING * state[LAG]))


@compiled
def track_lag(state: Floats, arm: int, then: float) -> None:
    """Losses are late as far as their arms' probabilities have moved since they were played.

    Only rises count, because a draw among few eligible arms looks like a fall.
    """
    now = shares_of(state)[arm] / state[SHARE_TOTAL]
    rise = max(now - then, 0.0)
    lag = 2.0 * rise / (now * (1.0 - now) + then * (1.0 - then) + rise + 1e-4)
    levels.fade(state, LAG, lag, 1.0 / min(state[SEEN] + 3.0, LAG_MEMORY))


@compiled
def on_scale(state: Floats, loss: float) -> float:
    """Put a loss on the unit scale, and keep what is known in step with that scale."""
    low, high = state[units.LOW], state[units.HIGH]
    scaled = units.admit(state, loss, state[SEEN])
    first_scale = low == high and state[units.LOW] < state[units.HIGH]
    if first_scale or state[SEEN] == 0.0:
        levels.forget(state)
        lift(state, 1.0)
    elif low < high and (low != state[units.LOW] or high != state[units.HIGH]):
        levels.rescale(state, low, high)
    else:
        return scaled
    rank(state)
    return scaled


@compiled
def weigh(state: Floats, arm: int, probability: float, loss: float, tuned: bool = False) -> float:
    """Scale the arm's classes by its loss (NaN for a bad outcome), and return a switch rate."""
    loss = on_scale(state, loss)
    track_lag(state, arm, probability)
    jumped = levels.observe(state, arm, loss)

    expected, leads = forecast(state, arm), state[LEADER] == arm + 1
    if leads:
        state[BEST] = expected
    else:
        state[RUNNER_UP] = min(state[RUNNER_UP], expected)
    state[UNREVIEWED] += 1.0
    patience = min(REVIEW_ROUNDS + REVIEW_ROUNDS_PER_ARM * state[ARMS], 0.125 * state[SEEN])
    due = jumped or state[RUNNER_UP] < state[BEST] or state[UNREVIEWED] >= patience
    fading = review(state) if due else 1.0
    if due and tuned:
        lift(state, fading)

    weight, best = weight_of(state, arm), state[BEST]
    wanted = state[TOP]
    if state[LEADER] != arm + 1:
        noise = state[DISPERSION] * levels.spread_at(best) + TINY
        estimate = EVIDENCE * (forecast(state, arm) - best) * (loss - best) / noise
        # With late losses one lucky outcome would draw a crowd before the next could stop it.
        most_gain = MOST_GAIN / (1.0 + LAG_CAUTION * state[LAG])
        earned = weight * math.exp(-min(max(estimate, -most_gain), MOST_LOSS))
        wanted = min(max(earned, wanted * support(state, arm, best)), wanted)
    scale_arm(state, arm, wanted / weight)
    return float(state[SWITCH_RATE])


@compiled
def sharpened(weight: float) -> float:
    """The share of an arm that has this part of the top weight."""
    return (((weight + 1e-12) ** 2) ** 2) ** 2


@summing
def sharpen(shares: Floats, scale: float) -> float:
    total = 0.0
    for arm in range(len(shares)):
        shares[arm] = share = sharpened(scale * shares[arm])
        total += share
    return total


@compiled
def offer(state: Floats) -> None:
    """Set the shares from which arms are drawn."""
    normalise(state)
    state[TOP] = largest_of(shares_of(state))
    state[SHARE_TOTAL] = sharpen(shares_of(state), 1.0 / state[TOP])


@compiled
def take_stock(state: Floats) -> None:
    """Start on a new list of arms: the leader may be gone, and new arms must be tried."""
    offer(state)
    rank(state)
    lift(state, 1.0)
    offer(state)


def outlook(state: Floats) -> tuple[list[float], list[float]]:
    """Each arm's forecast and doubt, from which routers work out `share_beside` themselves."""
    statistics = per_arm(state)[1:]
    forecasts = statistics[levels.LEVEL] + state[levels.PERSISTENCE] * statistics[levels.SWING]
    return forecasts.tolist(), (statistics[DOUBT] / GAP_WEIGHT).tolist()


@compiled
def stand_in(state: Floats, eligible: Indices) -> float:
    """The best eligible forecast if the leader is not eligible. Otherwise, infinity."""
    best = math.inf
    if state[LEADER] == 0.0:
        return best
    for arm in eligible:
        if state[LEADER] == arm + 1:
            return math.inf
        if state[slot(state, DOUBT, arm)] > 0.0:
            best = min(best, forecast(state, arm))
    return best


@compiled
def share_beside(state: Floats, arm: int, best: float) -> float:
    """An arm's share, raised to its support against a `stand_in`.

    Weights alone would send a retry to the arm that has waited longest, not to the second best.
    """
    share = float(shares_of(state)[arm])
    return share if best == math.inf else max(share, sharpened(support(state, arm, best)))
