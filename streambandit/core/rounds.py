"""One round: the only place where the parts meet."""

import math

from .allocation import probabilities
from .feedback import NEVER, NOW, Outcome
from .jit import Floats, Indices, compiled
from .parts import Parts
from .weights.classes import Propagate


@compiled
def refresh(parts: Parts) -> None:
    """Work out the probabilities of a new state, or of one whose arms have changed."""
    parts.adviser.refresh(parts.advice)
    _offer(parts, False)


@compiled
def shares_among(parts: Parts, eligible: Indices, shares: Floats) -> None:
    advice, of_all = parts.advice, parts.shares.by_arm
    probabilities.shares_among(
        eligible, of_all, advice.leader, advice.forecasts, advice.variances, shares
    )


@compiled
def draw_from_all(parts: Parts) -> tuple[int, float, int]:
    """`draw`, for a learner with no queue and no open decision."""
    arm, probability = parts.allocation.draw(parts.shares.by_arm)
    serial = parts.allocation.progress()[1]
    parts.feedback.open(serial, arm, probability, parts.queue)
    return arm, probability, serial


@compiled
def draw(parts: Parts, eligible: Indices, scratch: Floats) -> tuple[int, float, int]:
    """Draw from the eligible arms, or from all if none is listed. The queue must have room.

    Return the arm, the probability that it had, and the decision's serial.
    """
    shares = parts.shares.by_arm
    if len(eligible):
        shares = scratch[: len(eligible)]
        shares_among(parts, eligible, shares)
    arm, probability = parts.allocation.draw(shares)
    if len(eligible):
        arm = eligible[arm]
    serial = parts.allocation.progress()[1]
    if parts.queue.arms:
        parts.adviser.drawn(arm, parts.feedback.traffic())
    parts.feedback.open(serial, arm, probability, parts.queue)
    if parts.queue.arms:  # The call adds to its arm's load, and older ones may now be overdue.
        _teach(parts, scratch[:0], parts.feedback.nothing(), False)
        _offer(parts, False)
    return arm, probability, serial


@compiled
def learn(
    parts: Parts,
    propagate: Propagate,
    program: Floats,
    arm: int,
    probability: float,
    serial: int,
    loss: float,
) -> None:
    """Learn the loss of an arm that was drawn with `probability`. NaN is an expiry."""
    feedback, weights, advice = parts.feedback, parts.weights, parts.advice
    if not feedback.owns(serial):
        return
    now = parts.allocation.probability(parts.shares.by_arm, arm)
    feedback.count(probability, now)
    outcome, when = feedback.close(serial, arm, probability, loss, parts.queue)
    if when == NEVER:
        return
    weights.weigh(outcome, now, advice.weights[arm] / advice.total)
    weights.move(propagate, program, outcome.round)
    if outcome.serial:
        parts.adviser.answered(outcome, feedback.traffic())
    _teach(parts, program, outcome, when == NOW)
    _offer(parts, True)


@compiled
def _teach(parts: Parts, program: Floats, outcome: Outcome, known: bool) -> None:
    """Hand the adviser this outcome if it is known, and then all whose turn has come."""
    while True:
        if known:
            parts.adviser.learn(outcome, parts.advice, program)
        if not parts.feedback.is_due(parts.queue):
            return
        outcome, known = parts.feedback.release(parts.queue)


@compiled
def _offer(parts: Parts, after_loss: bool) -> None:
    advice = parts.advice
    parts.adviser.advise(advice, parts.feedback.traffic())
    parts.weights.mix(advice.weights, advice.total, after_loss, parts.shares.by_arm)


@compiled
def complexity(parts: Parts, propagate: Propagate, program: Floats, sequence: Indices) -> float:
    """Keep only the strategies that play `sequence`, and return −ln of their prior weight."""
    total = 0.0
    for arm in sequence:
        weight = parts.weights.keep_only(arm)
        if weight <= 0.0:
            return math.inf
        total -= math.log(weight)
        parts.weights.move(propagate, program, parts.feedback.count(1.0, 1.0))
    return total
