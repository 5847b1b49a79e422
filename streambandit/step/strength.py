"""Turning a loss, in any units, into the strength of a signal: 0 on the floor, 1 on a usual peak.

The floor and the unit are learned in `lobe`. This guards them: a lone wild loss is cut down to
size, and when they no longer fit the losses at all, learning starts again.
"""

import math

from .jit import compiled
from .layout import MEMORY, Floats

FLOOR, UNIT, SEEN, WILD_RUN, LOWEST, HIGHEST, IN_WINDOW = range(MEMORY, MEMORY + 7)
# The first slot that is free for the lobe.
LOBE_MEMORY = MEMORY + 7

# Losses shrink by this much on arrival, so that no difference of two can overflow.
HEADROOM = 2.0**-12
SMALLEST_UNIT, LARGEST_UNIT = 1e-305, 1e305
# Strengths past these are wild.
WEAKEST, STRONGEST = -2.5, 20.0
# Three wild successes in a row, or nine wild failures, show that the unit is too small.
RUN_FADING, FAILURE_IN_RUN, LONG_RUN = 0.75, 0.55, 2.0
# A window of losses that differ, but by a hundredth of the unit, shows that it is too large.
WINDOW, TOO_CALM = 32, 0.01


@compiled
def start_again(state: Floats, floor: float, peak: float) -> None:
    state[FLOOR], state[UNIT] = floor, max(peak - floor, SMALLEST_UNIT)
    state[SEEN] = state[WILD_RUN] = 0.0


@compiled
def strength_of(state: Floats, loss: float) -> float:
    """NaN stands for a failure, as does a wildly bad loss. UNIT is 0 until two losses differ."""
    state[WILD_RUN] = RUN_FADING * state[WILD_RUN] if state[WILD_RUN] > 1e-3 else 0.0
    if math.isnan(loss):
        return math.nan
    signal = -HEADROOM * loss
    if state[IN_WINDOW] == 0.0:
        state[LOWEST] = state[HIGHEST] = signal
    lowest = state[LOWEST] = min(state[LOWEST], signal)
    highest = state[HIGHEST] = max(state[HIGHEST], signal)
    state[IN_WINDOW] += 1.0
    if state[UNIT] == 0.0:
        if highest == lowest:
            return 0.0
        start_again(state, lowest, highest)
    if state[IN_WINDOW] >= WINDOW:
        state[IN_WINDOW] = 0.0
        if 0.0 < highest - lowest < TOO_CALM * state[UNIT]:
            start_again(state, lowest, highest)
    strength = (signal - state[FLOOR]) / state[UNIT]
    if not WEAKEST <= strength <= STRONGEST:
        state[WILD_RUN] += 1.0 if strength > 0.0 else FAILURE_IN_RUN
        if state[WILD_RUN] < LONG_RUN:
            return STRONGEST if strength > 0.0 else math.nan
        start_again(state, min(state[FLOOR], signal), max(state[FLOOR], signal))
        return 1.0 if strength > 0.0 else 0.0
    return float(strength)
