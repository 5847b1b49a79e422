"""One round of learning. `update` and `glides` must be constants where these are compiled."""

import math

from . import exact, nearby, posterior, standings, tuning
from .jit import merged, shares_of, total_of, weights_of
from .layout import ARMS, EXACT, NEARBY, POSTERIOR, TUNING, Floats, Indices
from .propagate import propagate
from .weights import normalise


@merged
def offer(update: int, state: Floats) -> None:
    """Set the shares from the class weights."""
    if update == TUNING:
        tuning.offer(state)
    elif update == POSTERIOR:
        posterior.offer(state)
    elif update == NEARBY:
        nearby.offer(state)
    else:
        normalise(state)


@merged
def take_stock(update: int, state: Floats) -> None:
    """Set the shares of a new state, or of one whose arms have changed."""
    if update == TUNING:
        standings.rank(state)
        tuning.take_stock(state)
    elif update == POSTERIOR:
        standings.rank(state)
        posterior.take_stock(state)
    elif update == NEARBY:
        nearby.take_stock(state)
    offer(update, state)


@merged
def learn(
    update: int,
    glides: bool,
    state: Floats,
    program: Floats,
    arm: int,
    probability: float,
    loss: float,
) -> None:
    """Learn one loss. To the self-tuning updates, NaN is a bad outcome of unknown size."""
    tuned_rate = math.nan
    if update == EXACT:
        exact.weigh(state, program, arm, probability, loss)
    elif update == NEARBY:
        nearby.weigh(state, program, arm, probability, loss)
    else:
        unit_loss, reviewed = standings.record(state, arm, probability, loss)
        if update == TUNING:
            tuned_rate = tuning.weigh(state, arm, unit_loss, reviewed)
        else:
            posterior.weigh(state, arm, probability, unit_loss)
    propagate(glides, state, program, tuned_rate)
    offer(update, state)


@merged
def follow(glides: bool, state: Floats, program: Floats, sequence: Indices) -> float:
    """Keep only the strategies that play `sequence`, and return −ln of their prior weight."""
    weights, arms, complexity = weights_of(state), len(shares_of(state)), 0.0
    for arm in sequence:
        for at in range(len(weights)):
            if at % int(state[ARMS]) != arm:
                weights[at] = 0.0
        total = total_of(weights)
        if total <= 0.0:
            return math.inf
        complexity -= math.log(total)
        for at in range(arm, len(weights), arms):
            weights[at] /= total
        propagate(glides, state, program, math.nan)
    return complexity
