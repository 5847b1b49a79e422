"""One round of learning, and the loops that run many."""

import math

from . import exact, nearby, posterior, standings, tuning
from .draw import draw
from .jit import merged, shares_of, total_of, weights_of
from .layout import ARMS, EXACT, NEARBY, SELF_TUNING, TUNED_RATE, UPDATE, Floats, Indices
from .propagate import propagate
from .weights import normalise


@merged
def offer(state: Floats, program: Floats) -> None:
    """Set the shares from the class weights."""
    if program[TUNED_RATE]:
        tuning.offer(state)
    elif program[UPDATE] == SELF_TUNING:
        posterior.offer(state)
    elif program[UPDATE] == NEARBY:
        nearby.offer(state)
    else:
        normalise(state)


@merged
def take_stock(state: Floats, program: Floats) -> None:
    """Set the shares of a new state, or of one whose arms have changed."""
    if program[UPDATE] == SELF_TUNING:
        standings.rank(state)
        if program[TUNED_RATE]:
            tuning.take_stock(state)
        else:
            posterior.take_stock(state)
    elif program[UPDATE] == NEARBY:
        nearby.take_stock(state)
    offer(state, program)


@merged
def learn(state: Floats, program: Floats, arm: int, probability: float, loss: float) -> None:
    """Learn one loss. To the self-tuning updates, NaN is a bad outcome of unknown size."""
    rate = 0.0
    if program[UPDATE] == SELF_TUNING:
        loss, reviewed = standings.record(state, arm, probability, loss)
        if program[TUNED_RATE]:
            rate = tuning.weigh(state, arm, loss, reviewed)
        else:
            posterior.weigh(state, arm, probability, loss)
    elif program[UPDATE] == EXACT:
        exact.weigh(state, program, arm, probability, loss)
    else:
        nearby.weigh(state, program, arm, probability, loss)
    propagate(state, program, rate)
    offer(state, program)


@merged
def draw_many(state: Floats, min_share: float, arms: Indices, probabilities: Floats) -> None:
    for t in range(len(arms)):
        arms[t], probabilities[t] = draw(state, min_share)


@merged
def learn_many(
    state: Floats, program: Floats, arms: Indices, probabilities: Floats, losses: Floats
) -> None:
    for t in range(len(arms)):
        learn(state, program, arms[t], probabilities[t], losses[t])


@merged
def play(
    state: Floats,
    program: Floats,
    min_share: float,
    losses: Floats,
    delay: int,
    start: int,
    stop: int,
    arms: Indices,
    probabilities: Floats,
) -> None:
    """Play rounds `start` to `stop` of a table, learning each loss `delay` rounds late."""
    for t in range(start, stop):
        if t < len(arms):
            arms[t], probabilities[t] = draw(state, min_share)
        if t >= delay:
            arm = arms[t - delay]
            learn(state, program, arm, probabilities[t - delay], losses[t - delay, arm])


@merged
def follow(state: Floats, program: Floats, sequence: Indices) -> float:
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
        propagate(state, program, 0.0)
    return complexity
