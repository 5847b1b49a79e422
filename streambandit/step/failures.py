"""What it says about the target's place that a loss came, or failed to.

Failures may mark a miss, or strike anywhere. Their chances on and off the target are learned, so
they count for as much as they tell.
"""

from .glide import belief_of
from .jit import compiled, shares_of
from .layout import Floats
from .lobe import FAILURE_MEMORY, shape, width_of

# The chances of a failure. They are 0 while there has been none for long.
ON_TARGET, OFF_TARGET = range(FAILURE_MEMORY, FAILURE_MEMORY + 2)

RATE = 0.015
# The chance off the target is at least LEAST after a failure, and then fades until it is forgotten.
LEAST, MOST, FADING, FORGOTTEN = 0.1, 0.98, 0.999, 0.01
# The chance on the target, relative to that. Below 1, a failure always counts against the arm.
LEAST_RATIO, MOST_RATIO = 0.02, 0.6


@compiled
def explain(state: Floats, played: int, failed: bool, around: float) -> float:
    """Put each place's likelihood in the shares, learn the chances, and return the total."""
    likelihoods, belief = shares_of(state), belief_of(state)
    on, off = state[ON_TARGET], max(state[OFF_TARGET], LEAST if failed else 0.0)
    on = max(on, LEAST_RATIO * off)
    sharpness, total, hit = width_of(state) ** -2, 0.0, 0.0
    for arm in range(len(belief)):
        lobe = shape(arm - played, sharpness, around)[0]
        on_target = lobe * (on if failed else 1.0 - on)
        likelihoods[arm] = on_target + (1.0 - lobe) * (off if failed else 1.0 - off)
        total += likelihoods[arm] * belief[arm]
        hit += on_target * belief[arm]
    off = min(FADING * off + RATE * (1.0 - hit / total) * (failed - off), MOST)
    state[OFF_TARGET] = off if off > FORGOTTEN else 0.0
    state[ON_TARGET] = min(on + RATE * hit / total * (failed - on), MOST_RATIO * state[OFF_TARGET])
    return float(total)
