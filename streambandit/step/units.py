"""Losses in any unit, brought to a scale on which the recent ones span 0 to 1.

The range widens only by a fraction per loss, so one wild value counts as a plainly bad (or good)
one, while values that recur often are soon taken at their real size. It narrows to the extremes
of the last two blocks of losses. Blocks start short, so that a wild first loss is soon forgotten.
A loss counts toward a block only if it differs from the one before, so that rare events are kept in
mind, and hardly at all if its arm was a sure choice, so that the other arms' losses are.
"""

import math

from .jit import compiled
from .layout import MEMORY, Floats

LOW, HIGH, LAST, BLOCK, CHANGES = range(MEMORY, MEMORY + 5)
BLOCK_LOW, BLOCK_HIGH, OLD_LOW, OLD_HIGH, STRAYS, NEXT_SLOT = range(MEMORY + 5, MEMORY + 11)

# How far past the range one loss can reach. More believes a new scale sooner, and outliers too.
REACH = 0.25
# This, over the losses seen, is added to the reach: the first few say little about the range.
EARLY_REACH = 8.0
# Longer blocks remember rarer extremes, and take longer to forget a storm.
FIRST_BLOCK, LONGEST_BLOCK = 4.0, 1024.0
SURE_COUNT = 0.02
# Once the range has settled, a *stray* loss beyond reach widens it only if this many have come
# within about this many rounds. Rare outliers would otherwise add up, until they hid all gaps.
STRAYS_TO_BELIEVE, STRAY_MEMORY, SETTLED_AFTER = 3.0, 300.0, 90.0
WORST = 1.0 + REACH


@compiled
def admit(state: Floats, loss: float, probability: float, seen: float) -> float:
    """Fit the range to a loss, and return the loss on the new scale. NaN is the worst outcome."""
    if math.isnan(loss):
        return WORST
    loss *= 0.25  # So that no difference of two losses overflows.
    if state[BLOCK] == 0.0:
        state[BLOCK] = FIRST_BLOCK
        state[LOW] = state[HIGH] = state[LAST] = loss
        state[BLOCK_LOW] = state[BLOCK_HIGH] = state[OLD_LOW] = state[OLD_HIGH] = loss
    low, high = state[LOW], state[HIGH]
    state[STRAYS] = max(state[STRAYS] * (1.0 - 1.0 / STRAY_MEMORY), 1e-9)
    if not low <= loss <= high:
        if low < high:
            reach = (REACH + EARLY_REACH / (seen + 1.0)) * (high - low)
            if not low - reach <= loss <= high + reach:
                # An arm that is seldom played has few chances to show that it is far off.
                state[STRAYS] += 1.0 + STRAYS_TO_BELIEVE * (1.0 - probability)
                if state[STRAYS] < STRAYS_TO_BELIEVE and seen > SETTLED_AFTER:
                    return WORST if loss > high else 0.0
            loss = min(max(loss, low - reach), high + reach)
        state[LOW], state[HIGH] = min(low, loss), max(high, loss)
    state[BLOCK_LOW], state[BLOCK_HIGH] = min(state[BLOCK_LOW], loss), max(state[BLOCK_HIGH], loss)
    if loss != state[LAST]:
        state[CHANGES] += 1.0 - probability + SURE_COUNT
    state[LAST] = loss
    if state[CHANGES] >= state[BLOCK]:
        state[LOW] = min(state[BLOCK_LOW], state[OLD_LOW])
        state[HIGH] = max(state[BLOCK_HIGH], state[OLD_HIGH])
        state[OLD_LOW], state[OLD_HIGH] = state[BLOCK_LOW], state[BLOCK_HIGH]
        state[BLOCK_LOW] = state[BLOCK_HIGH] = loss
        state[CHANGES], state[BLOCK] = 0.0, min(2.0 * state[BLOCK], LONGEST_BLOCK)
    span = state[HIGH] - state[LOW]
    return float((loss - state[LOW]) / span) if span > 0.0 else 0.5


@compiled
def carry(state: Floats, at: int, old_low: float, old_high: float) -> None:
    """Move a saved loss from the scale of a former range to the present one."""
    above_low = old_low - state[LOW] + state[at] * (old_high - old_low)
    state[at] = min(max(above_low / (state[HIGH] - state[LOW]), 0.0), WORST)
