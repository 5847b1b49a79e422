"""A learner's state: its parts, end to end in one array."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .advice import Advice
from .advisers import Adviser
from .allocation.draws import Allocation
from .feedback import Feedback, Queue
from .jit import Floats, Indices, compiled
from .state import PerArm, PerBusyArm, PerClass, State
from .weights.classes import ClassWeights, Shares


class Shape(State):
    """The head of a state. It is never saved, so no stored number can steer a write astray."""

    arm_count: int
    # The prior's rows belong to the adviser if there is one, and else to the class weights.
    prior_rows: int
    advised: int
    # Of the queue.
    capacity: int
    # Set while another state is made to replace this one. Draws and losses are then refused.
    frozen: int


class Parts(NamedTuple):
    allocation: Allocation
    feedback: Feedback
    advice: Advice
    shares: Shares
    weights: ClassWeights
    queue: Queue
    adviser: Adviser


@compiled
def parts_of(adviser: type[Adviser], state: Floats) -> Parts:
    """View a state's parts. Code that does not call the adviser may pass `Adviser` itself."""
    shape = Shape(state, 0, 0, 0)
    arms, rows, busy = shape.arm_count, shape.prior_rows, min(shape.capacity, 1)
    allocation = Allocation(state, shape.end, arms, 0)
    feedback = Feedback(state, allocation.end, arms, busy)
    advice = Advice(state, feedback.end, arms, 0)
    shares = Shares(state, advice.end, arms, 0)
    weights = ClassWeights(state, shares.end, arms, 1 if shape.advised else rows)
    queue = Queue(state, weights.end, shape.capacity, 0)
    own = adviser(state, queue.end, arms, rows + busy)
    return Parts(allocation, feedback, advice, shares, weights, queue, own)


@compiled
def is_frozen(state: Floats) -> bool:
    return Shape(state, 0, 0, 0).frozen != 0


def freeze(state: Floats) -> Floats:
    """Stop all changes to a state, and return a copy that takes them."""
    Shape(state, 0, 0, 0).frozen = True
    copy = state.copy()
    Shape(copy, 0, 0, 0).frozen = False
    return copy


def body_of(state: Floats) -> Floats:
    """The parts' fields, in order."""
    return state[Shape.size.fixed :]


class Layout(NamedTuple):
    """Where the fields of a state lie, by their kind. The queue's are left out."""

    adviser: type[Adviser]
    arms: int
    rows: int
    capacity: int
    head: Floats
    length: int
    scalars: Indices
    # Columns of the places of the first arm's values.
    per_arm: Indices
    per_busy_arm: Indices
    # The last is the one that the prior moves.
    tables: list[slice]

    def empty_state(self) -> Floats:
        state = np.zeros(self.length)
        state[: len(self.head)] = self.head
        return state


@lru_cache(maxsize=256)
def layout_of(adviser: type[Adviser], arms: int, rows: int, capacity: int = 0) -> Layout:
    rows = 0 if adviser.live else rows
    shape = Shape(np.zeros(Shape.size.fixed), 0, 0, 0)
    shape.arm_count, shape.prior_rows, shape.capacity = arms, rows, capacity
    shape.advised = adviser is not Adviser
    parts = parts_of(adviser, shape.values)
    spans = [
        (kind, at) for part in parts if part is not parts.queue for _, kind, at in part.spans()
    ]

    def column(*kinds: object) -> Indices:
        return np.array([at.start for kind, at in spans if kind in kinds], np.int64)[:, None]

    tables = [at for kind, at in spans if kind is PerClass]
    places = column(float, int), column(PerArm), column(PerBusyArm), tables
    return Layout(adviser, arms, rows, capacity, shape.values, parts.adviser.end, *places)


def layout_in(adviser: type[Adviser], state: Floats) -> Layout:
    shape = Shape(state, 0, 0, 0)
    return layout_of(adviser, shape.arm_count, shape.prior_rows, shape.capacity)


def first_state(
    layout: Layout,
    first: Floats,
    learning_rate: float | None,
    loss_range: tuple[float, float] | None,
) -> Floats:
    """A state with the prior's `first` weights, and no probabilities yet."""
    parts = parts_of(layout.adviser, state := layout.empty_state())
    for table in layout.tables[1:]:
        state[table] = first
    parts.weights.begin(first, learning_rate, loss_range)
    parts.feedback.track(layout.adviser.live)
    return state


def with_rows(adviser: type[Adviser], state: Floats, rows: int) -> Floats:
    """The state, or a copy with the prior's last rows dropped or empty ones added."""
    layout = layout_in(adviser, state)
    if rows == layout.rows:
        return state
    target = layout_of(adviser, layout.arms, rows)
    old, new, resized = layout.tables[-1], target.tables[-1], target.empty_state()
    kept = min(old.stop, new.stop)
    body_of(resized[:kept])[:], resized[new.stop :] = body_of(state[:kept]), state[old.stop :]
    return resized


def with_longer_queue(adviser: type[Adviser], state: Floats) -> Floats:
    source = layout_in(adviser, state)
    target = layout_of(adviser, source.arms, source.rows, max(2 * source.capacity, 8))
    _copy(source, state, target, grown := target.empty_state(), np.arange(source.arms))
    for was, now in zip(source.tables, target.tables, strict=True):
        grown[now] = state[was]
    return grown


def carry_over(
    adviser: type[Adviser], old: Floats, new: Floats, moved: Sequence[int], rows: Sequence[int]
) -> None:
    """Copy what is known into a first state over other arms.

    `moved` has each old arm's new position, or -1 if it has gone, and `rows` the new place of each
    of the prior's old rows. A new arm gets an equal part of each table's weight.
    """
    source, target = layout_in(adviser, old), layout_in(adviser, new)
    there, here = _copy(source, old, target, new, np.array(moved, np.int64))
    for was, now in zip(source.tables, target.tables, strict=True):
        table, total = new[now].reshape(-1, target.arms), old[was].sum()
        table *= total / table.sum()
        if len(here):
            staying = old[was].reshape(-1, source.arms)[:, there]
            staying *= total * len(here) / target.arms / staying.sum()
            table[:, here] = 0.0
            for row, weights in zip(rows, staying, strict=False):
                table[min(row, len(table) - 1), here] += weights


def _copy(
    source: Layout, old: Floats, target: Layout, new: Floats, moved: Indices
) -> tuple[Indices, Indices]:
    """Copy all but the tables. Return the old and the new positions of the arms that stay."""
    here = moved[there := np.flatnonzero(moved >= 0)]
    new[target.scalars] = old[source.scalars]
    new[target.per_arm + here] = old[source.per_arm + there]
    if source.capacity:
        new[target.per_busy_arm + here] = old[source.per_busy_arm + there]
    parts = parts_of(Adviser, new)
    parts.feedback.requeue(parts_of(Adviser, old).queue, parts.queue, moved.tolist())
    return there, here
