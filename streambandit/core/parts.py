"""A learner's state: its parts, end to end in one array."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .advice import Advice
from .advisers import Adviser
from .allocation import Allocation
from .feedback import Feedback
from .jit import Floats, Indices, compiled
from .state import PerArm, PerClass, State
from .weights.classes import ClassWeights, Shares


class Shape(State):
    """The head of a state. It is never saved, so no stored number can steer a write astray."""

    arm_count: int
    # The prior's rows belong to the adviser if there is one, and else to the class weights.
    prior_rows: int
    advised: int
    # Set while another state is made to replace this one. Draws and losses are then refused.
    frozen: int


class Parts(NamedTuple):
    allocation: Allocation
    feedback: Feedback
    advice: Advice
    shares: Shares
    weights: ClassWeights
    adviser: Adviser


@compiled
def parts_of(adviser: type[Adviser], state: Floats) -> Parts:
    """View a state's parts. Code that does not call the adviser may pass `Adviser` itself."""
    shape = Shape(state, 0, 0, 0)
    arms, rows = shape.arm_count, shape.prior_rows
    allocation = Allocation(state, shape.end, arms, rows)
    feedback = Feedback(state, allocation.end, arms, rows)
    advice = Advice(state, feedback.end, arms, rows)
    shares = Shares(state, advice.end, arms, rows)
    weights = ClassWeights(state, shares.end, arms, 1 if shape.advised else rows)
    own = adviser(state, weights.end, arms, rows)
    return Parts(allocation, feedback, advice, shares, weights, own)


@compiled
def is_frozen(state: Floats) -> bool:
    return Shape(state, 0, 0, 0).frozen != 0


def freeze(state: Floats) -> Floats:
    """Stop all changes to a state, and return a copy that takes them."""
    Shape(state, 0, 0, 0).frozen = True
    copy = state.copy()
    Shape(copy, 0, 0, 0).frozen = False
    return copy


class Layout(NamedTuple):
    """Where the fields of a state lie, by their kind."""

    head: Floats
    length: int
    scalars: Indices
    # A column of the places of the first arm's values.
    per_arm: Indices
    # The last is the one that the prior moves.
    tables: list[slice]


@lru_cache(maxsize=256)
def layout_of(adviser: type[Adviser], arms: int, rows: int) -> Layout:
    shape = Shape(np.zeros(Shape.size.fixed), 0, 0, 0)
    shape.arm_count, shape.prior_rows, shape.advised = arms, rows, adviser is not Adviser
    parts = parts_of(adviser, shape.values)
    spans = [(kind, span) for part in parts for _, kind, span in part.spans()]
    return Layout(
        shape.values,
        parts.adviser.end,
        np.array([span.start for kind, span in spans if kind is float or kind is int]),
        np.array([[span.start] for kind, span in spans if kind is PerArm]),
        [span for kind, span in spans if kind is PerClass],
    )


def empty_state(adviser: type[Adviser], arms: int, rows: int) -> Floats:
    layout = layout_of(adviser, arms, rows)
    state = np.zeros(layout.length)
    state[: len(layout.head)] = layout.head
    return state


def first_state(
    adviser: type[Adviser],
    first: Floats,
    learning_rate: float | None,
    loss_range: tuple[float, float] | None,
) -> Floats:
    """A state with the prior's `first` weights, as rows by arms, and no probabilities yet."""
    rows, arms = first.shape
    state = empty_state(adviser, arms, rows)
    for table in layout_of(adviser, arms, rows).tables[1:]:
        state[table] = first.ravel()
    parts_of(adviser, state).weights.begin(first.ravel(), learning_rate, loss_range)
    return state


def body_of(state: Floats) -> Floats:
    """The parts' fields, in order."""
    return state[Shape.size.fixed :]


def _layout_in(adviser: type[Adviser], state: Floats) -> tuple[int, Layout]:
    arms = (shape := Shape(state, 0, 0, 0)).arm_count
    return arms, layout_of(adviser, arms, shape.prior_rows)


def with_rows(adviser: type[Adviser], state: Floats, rows: int) -> Floats:
    """The state, or a copy with the prior's last rows dropped or empty ones added."""
    arms, layout = _layout_in(adviser, state)
    old, new = layout.tables[-1], layout_of(adviser, arms, rows).tables[-1]
    if old == new:
        return state
    resized, kept = empty_state(adviser, arms, rows), min(old.stop, new.stop)
    body_of(resized[:kept])[:], resized[new.stop :] = body_of(state[:kept]), state[old.stop :]
    return resized


def carry_over(
    adviser: type[Adviser],
    old: Floats,
    new: Floats,
    kept: tuple[Sequence[int], Sequence[int]],
    rows: Sequence[int],
) -> None:
    """Copy what is known into a first state over other arms.

    `kept` has the old and the new positions of the arms that stay, and `rows` the new place of each
    of the prior's old rows. A new arm gets an equal part of each table's weight.
    """
    there, here = (np.array(positions, np.int64) for positions in kept)
    (old_arms, source), (arms, target) = _layout_in(adviser, old), _layout_in(adviser, new)
    new[target.scalars] = old[source.scalars]
    new[target.per_arm + here] = old[source.per_arm + there]
    for was, now in zip(source.tables, target.tables, strict=True):
        table, total = new[now].reshape(-1, arms), old[was].sum()
        table *= total / table.sum()
        if len(here):
            staying = old[was].reshape(-1, old_arms)[:, there]
            staying *= total * len(here) / arms / staying.sum()
            table[:, here] = 0.0
            for row, weights in zip(rows, staying, strict=False):
                table[min(row, len(table) - 1), here] += weights
