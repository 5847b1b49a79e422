"""The self-tuning update under the default prior: fixed share, at a rate that it learns.

It departs from Algorithm 1 in four ways, so Theorem 1 does not cover it:

1. The estimate is the evidence that the played arm is worse than the leader (see `standings`). It
   is not divided by the arm's probability.
2. Every weight is held between the top weight and the part of it that the arm's record supports.
3. The switch rate follows how often levels jump.
4. Arms are drawn in proportion to the eighth power of their weight.
"""

import math

from . import levels, standings
from .jit import compiled, largest_of, merged, shares_of, summing, total_and_largest, weights_of
from .layout import ARMS, LEADER, SHARE_TOTAL, Floats, per_arm
from .levels import DISPERSION, DOUBT, LEVEL, SWING, fade, forecast, of_all
from .standings import BEST, LAG, LIKELY, PACE, sharpened, support, support_for

TOP, SWITCH_RATE, UPSETS = range(standings.NEXT_SLOT, standings.NEXT_SLOT + 3)

# docs/self-tuning.md says what each of these trades.
EVIDENCE, MOST_GAIN, MOST_LOSS = 25.0, 0.65, 7.0
SWITCHING, LEAST_HEADROOM, LEAST_SWITCHING = 0.4, 0.015, 0.0013
LAG_RESTRAINT, LAG_FADING = 100.0, 0.005
UPSET_RATE, UPSET_ALARM, UPSET_SPREAD = 0.001, 0.02, 100.0


@compiled
def lift(state: Floats, fading: float) -> None:
    """Fade every weight against the top, but to no less than its support."""
    weights, top, best = weights_of(state), state[TOP], state[BEST]
    level, swing, doubt = of_all(state, LEVEL), of_all(state, SWING), of_all(state, DOUBT)
    persistence, caution = state[levels.PERSISTENCE], state[levels.CAUTION]
    for arm in range(len(weights)):
        expected = levels.expect(level[arm], swing[arm], doubt[arm], persistence, caution)
        weights[arm] = max(fading * weights[arm], top * support_for(expected, doubt[arm], best))


@merged
def switch_rate(state: Floats) -> float:
    # A leader near the lowest loss ever seen leaves little for another arm to gain.
    headroom = min(max(state[BEST], 0.0), 1.0) + LEAST_HEADROOM
    rate = LEAST_SWITCHING + SWITCHING * state[PACE] * headroom
    # The prior spreads a part of all weight, and the rule counts in parts of the top weight.
    return float(min(rate * state[TOP], 1.0) * (1.0 - 1.0 / state[ARMS]))


@compiled
def weigh(state: Floats, arm: int, loss: float, reviewed: float) -> float:
    """Scale the arm's weight by a loss that `standings` has recorded, and return a switch rate."""
    # If unlikely choices do better than likely ones, something plays against us: spread the bets.
    share = shares_of(state)[arm]
    fade(state, UPSETS, (1.0 - share / state[SHARE_TOTAL]) * (state[LIKELY] - loss), UPSET_RATE)
    fade(state, LIKELY, loss, 0.1 * min(share, 1.0))
    if reviewed:
        lift(state, 1.0 / (1.0 + reviewed * LAG_FADING * state[LAG]))
        state[SWITCH_RATE] = switch_rate(state)
    if state[LEADER] != arm + 1:
        weights, best = weights_of(state), state[BEST]
        noise = state[DISPERSION] * levels.spread_at(best)
        estimate = EVIDENCE * (forecast(state, arm) - best) * (loss - best) / noise
        most_gain = MOST_GAIN / (1.0 + LAG_RESTRAINT * state[LAG])
        earned = weights[arm] * math.exp(-min(max(estimate, -most_gain), MOST_LOSS))
        weights[arm] = min(max(earned, state[TOP] * support(state, arm, best)), state[TOP])
    return float(state[SWITCH_RATE])


@summing
def offer(state: Floats) -> None:
    """Make the weights sum to one, and set the shares from which arms are drawn."""
    weights, shares = weights_of(state), shares_of(state)
    weight_total, largest = total_and_largest(weights)
    to_sum, total = 1.0 / weight_total, 0.0
    to_top = 1.0 / largest
    # Late losses cause upsets too, with no opponent.
    spread = UPSET_SPREAD * max(state[UPSETS] - UPSET_ALARM - state[LAG], 0.0)
    for arm in range(len(shares)):
        shares[arm] = share = sharpened(to_top * weights[arm]) + spread
        weights[arm] *= to_sum
        total += share
    state[TOP], state[SHARE_TOTAL] = largest * to_sum, total


@merged
def take_stock(state: Floats) -> None:
    """Start on a new list of arms: the leader may be gone, and new arms must be tried."""
    state[TOP] = largest_of(weights_of(state))
    lift(state, 1.0)


def outlook(state: Floats) -> tuple[list[float], list[float]]:
    """Each arm's forecast and doubt, from which routers work out `standings.share_beside`."""
    level, doubt, swing = per_arm(state)[1:][[levels.LEVEL, levels.DOUBT, levels.SWING]]
    forecasts = level + state[levels.PERSISTENCE] * swing + state[levels.CAUTION] * doubt**0.5
    return forecasts.tolist(), (doubt / standings.GAP_WEIGHT).tolist()
