"""One round: the only place where the parts meet."""

import math

from . import allocation
from .jit import Floats, Indices, compiled
from .parts import Parts
from .weights.classes import Propagate


@compiled
def refresh(parts: Parts) -> None:
    """Work out the probabilities of a new state, or of one whose arms have changed."""
    parts.adviser.refresh(parts.advice)
    parts.weights.mix(parts.advice.weights, parts.advice.total, False, parts.shares.by_arm)


@compiled
def draw(parts: Parts, min_share: float) -> tuple[int, float]:
    """Draw from all arms. Return the arm and the probability that it had."""
    return parts.allocation.draw(parts.shares.by_arm, min_share)


@compiled
def shares_among(parts: Parts, eligible: Indices, shares: Floats) -> None:
    advice, of_all = parts.advice, parts.shares.by_arm
    allocation.shares_among(
        eligible, of_all, advice.leader, advice.forecasts, advice.variances, shares
    )


@compiled
def learn(
    parts: Parts,
    propagate: Propagate,
    program: Floats,
    min_share: float,
    arm: int,
    probability: float,
    loss: float,
) -> None:
    """Learn the loss of an arm that was drawn with `probability`. NaN is an expiry."""
    weights, advice, shares = parts.weights, parts.advice, parts.shares.by_arm
    now = allocation.floored(shares[arm], len(shares), min_share)
    outcome = parts.feedback.receive(arm, loss, probability, now)
    weights.weigh(arm, probability, now, advice.weights[arm] / advice.total, loss)
    weights.move(propagate, program, outcome.round)
    parts.adviser.learn(outcome, advice, program)
    weights.mix(advice.weights, advice.total, True, shares)


@compiled
def complexity(parts: Parts, propagate: Propagate, program: Floats, sequence: Indices) -> float:
    """Keep only the strategies that play `sequence`, and return −ln of their prior weight."""
    total = 0.0
    for arm in sequence:
        weight = parts.weights.keep_only(arm)
        if weight <= 0.0:
            return math.inf
        total -= math.log(weight)
        parts.weights.move(propagate, program, parts.feedback.receive(arm, 0.0, 1.0, 1.0).round)
    return total
