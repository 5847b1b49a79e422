"""How the arms stand, by the forecasts of `levels`: which leads, and how close the others are.

What touches every arm waits for a *review*: every few rounds, or at a jump or a change of leader.
"""

import math

from . import levels, units
from .jit import compiled, merged, shares_of
from .layout import ARMS, LEADER, SHARE_TOTAL, Floats, Indices
from .levels import (
    CAUTION,
    DOUBT,
    JUMPS,
    LEVEL,
    PERSISTENCE,
    SEEN,
    SWING,
    expect,
    forecast,
    of_all,
    slot,
)

BEST, RUNNER_UP, LAG, PACE, UNREVIEWED = range(levels.NEXT_SLOT, levels.NEXT_SLOT + 5)
# The mean losses of likely and of unlikely choices, which `tuning` or `posterior` keeps.
LIKELY, UNLIKELY, NEXT_SLOT = range(levels.NEXT_SLOT + 5, levels.NEXT_SLOT + 8)

# docs/self-tuning.md says what each of these trades.
GAP_WEIGHT = 3.4
LEAST_JUMPS = 2e-5
LAG_MEMORY, NOTABLE_LAG, MOST_CAUTION = 4000.0, 0.03, 1.5
REVIEW_ROUNDS, REVIEW_ROUNDS_PER_ARM = 12.0, 0.125


@compiled
def support_for(expected: float, doubt: float, best: float) -> float:
    """From 1 for an arm that is untried or as good as `best`, toward 0 for one surely worse."""
    gap = max(expected - best, 0.0)
    return doubt / (doubt + GAP_WEIGHT * gap * gap) if doubt > 0.0 else 1.0


@compiled
def support(state: Floats, arm: int, best: float) -> float:
    return support_for(forecast(state, arm), state[slot(state, DOUBT, arm)], best)


@compiled
def sharpened(part: float) -> float:
    """The eighth power, kept above zero so that any eligible arm can be drawn."""
    part += 1e-12
    part *= part
    part *= part
    return part * part


@compiled
def rank(state: Floats) -> None:
    """Find the leader among the arms tried, and the two best forecasts."""
    leader, best, runner_up = -1, 4.0, 4.0
    level, swing, doubt = of_all(state, LEVEL), of_all(state, SWING), of_all(state, DOUBT)
    persistence, caution = state[PERSISTENCE], state[CAUTION]
    for arm in range(len(level)):
        # Most arms are out of the running before caution, whose square root is slow, is added.
        if doubt[arm] > 0.0 and level[arm] + persistence * swing[arm] < runner_up:
            expected = expect(level[arm], swing[arm], doubt[arm], persistence, caution)
            runner_up = min(runner_up, max(best, expected))
            if expected < best:
                leader, best = arm, expected
    state[LEADER], state[BEST], state[RUNNER_UP] = leader + 1, best, runner_up


@merged
def track_lag(state: Floats, arm: int, then: float) -> None:
    """Losses are late as far as their arms' probabilities have moved since they were played.

    Only rises count, because a draw among few eligible arms looks like a fall.
    """
    now = shares_of(state)[arm] / state[SHARE_TOTAL]
    rise = max(now - then, 0.0)
    lag = 2.0 * rise / (now * (1.0 - now) + then * (1.0 - then) + rise + 1e-7)
    levels.fade(state, LAG, lag, 1.0 / min(state[SEEN] + 3.0, LAG_MEMORY))


@compiled
def record(state: Floats, arm: int, probability: float, loss: float) -> tuple[float, float]:
    """Learn a loss in the user's unit (NaN for a bad outcome).

    Return it on the unit scale, and how many rounds were reviewed: 0 if no review was due.
    """
    low, high = state[units.LOW], state[units.HIGH]
    loss = units.admit(state, loss, probability, state[SEEN])
    rescaled = low != state[units.LOW] or high != state[units.HIGH]
    if state[SEEN] == 0.0 or (low == high and state[units.LOW] < state[units.HIGH]):
        levels.forget(state)
        state[LIKELY] = state[UNLIKELY] = 0.5
        levels.summarise(state)
    elif rescaled and low < high:
        levels.rescale(state, low, high)
        units.carry(state, LIKELY, low, high)
        units.carry(state, UNLIKELY, low, high)
        levels.summarise(state)
    track_lag(state, arm, probability)
    jumped = levels.observe(state, arm, loss)

    if state[LEADER] == arm + 1:
        state[BEST] = forecast(state, arm)
    else:
        state[RUNNER_UP] = min(state[RUNNER_UP], forecast(state, arm))
    state[UNREVIEWED] = rounds = state[UNREVIEWED] + 1.0
    patience = min(REVIEW_ROUNDS + REVIEW_ROUNDS_PER_ARM * state[ARMS], 0.125 * state[SEEN])
    if not (jumped or rescaled or state[RUNNER_UP] < state[BEST] or rounds >= patience):
        return loss, 0.0

    # Looking around costs in proportion to its pace, and a missed change inversely so.
    state[PACE] = math.sqrt(state[JUMPS] + LEAST_JUMPS)
    # With late losses, an arm that was merely lucky would draw a crowd before it is found out.
    # That is worth preventing as far as times are calm.
    late, calm = state[LAG] / (state[LAG] + NOTABLE_LAG), math.sqrt(LEAST_JUMPS) / state[PACE]
    state[CAUTION] = MOST_CAUTION * late * calm
    state[UNREVIEWED] = 0.0
    levels.summarise(state)
    levels.age(state, rounds, state[PACE])
    rank(state)
    return loss, rounds


@compiled
def stand_in(state: Floats, eligible: Indices) -> float:
    """The best eligible forecast, if the leader is not eligible. Otherwise, infinity."""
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
