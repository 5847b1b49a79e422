"""All of a learner but its numbers: arms, prior and settings, ready for the compiled round."""

import copy
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt

from .arms import Arm, checked_arms
from .core import parts
from .core.advisers import Adviser, adviser_for
from .core.jit import Floats, Indices
from .core.weights.transitions import Transitions
from .names import unknown_name
from .options import Options
from .priors.custom import Class, Explorer, is_custom, states_of

# Requests tend to repeat a few lists of eligible arms. This bounds the memory if they do not.
_ELIGIBLE_LISTS_KEPT = 256
# Bounds the state of a learner whose arms churn for months.
_REMOVED_ARMS_KEPT = 1000


class Model:
    """Options compiled for one list of arms. It never changes, so many learners can share one.

    Attributes
    ----------
    removed
        Former arms, whose late losses are harmless rather than errors.
    states
        The auxiliary state that each row of class weights stands for.
    program
        The prior's packed operator, or None where a user's prior needs a new one for each round.
    classes
        Where there is no program, the classes that hold weight in this round.
    adviser, glides
        The arguments of `step_for`. The exact update has the base `Adviser`.
    """

    def __init__(
        self,
        options: Options,
        arms: Iterable[Arm],
        removed: Iterable[Arm] = (),
        classes: list[Class] | None = None,
    ) -> None:
        self.options, self.arms, self.removed = options, checked_arms(arms), dict.fromkeys(removed)
        self.index = {arm: position for position, arm in enumerate(self.arms)}
        self._eligible: dict[tuple[Arm, ...], Indices] = {}
        self.scratch = np.empty(len(self.arms))  # For a draw among eligible arms.
        options.check_room_for(len(self.arms))
        self.classes = classes
        self.program: Floats | None = None
        self.start: Sequence[float] = (1.0,)
        self.states: Sequence[Any]
        if not is_custom(options.prior):
            operator = options.prior._operator(self.arms)
            self.program, self.start = operator.program(), operator.start
            self.states = range(operator.rows)
        elif options.prior.depends_on_round:
            operator = Transitions(len(self.arms), rows=1)
            if classes is None:
                self.classes = self._explorer().first_classes()
                self._explorer().one_round(self.classes, 1)  # A faulty prior fails now, not later.
            self.states = states_of(self.classes or ())
        else:
            operator, reached = self._explorer().all_rounds()
            self.program, self.states = operator.program(), states_of(reached)
        exact = options.learning_rate is not None
        self.adviser = Adviser if exact else adviser_for(operator)
        self.glides = exact and operator.gears is not None

    def _explorer(self) -> Explorer:
        return Explorer(self.options.prior, self.arms, self.removed)

    @cached_property
    def arm_array(self) -> npt.NDArray[Any]:
        array = np.array(self.arms)
        return array if array.dtype.kind == "i" else np.array(self.arms, object)

    def with_arms(self, arms: Iterable[Arm]) -> "Model":
        """The same options over another list of arms."""
        arms = checked_arms(arms)
        index = {arm: position for position, arm in enumerate(arms)}
        leaving = [arm for arm in self.arms if arm not in index]
        earlier = [arm for arm in self.removed if arm not in index][-_REMOVED_ARMS_KEPT:]
        classes = None
        if self.classes is not None:
            named = [(self.arms[position], state) for position, state in self.classes]
            named += [(arm, self.options.prior.start) for arm in arms if arm not in self.index]
            classes = [(index[arm], state) for arm, state in named if arm in index]
        return Model(self.options, arms, [*earlier, *leaving], classes)

    def layout(self, capacity: int = 0) -> parts.Layout:
        return parts.layout_of(self.adviser, len(self.arms), len(self.states), capacity)

    def first_state(self, capacity: int = 0) -> Floats:
        """A state with the class weights of the first round, and no probabilities yet."""
        first = np.zeros((len(self.states), len(self.arms)))
        row = self.states.index(self.options.prior.start) if self._has_start() else 0
        first[row : row + len(self.start)] = np.divide(self.start, len(self.arms))[:, None]
        rate, loss_range = self.options.learning_rate, self.options.loss_range
        return parts.first_state(self.layout(capacity), first.ravel(), rate, loss_range)

    def _has_start(self) -> bool:
        return self.classes is not None and self.options.prior.start in self.states

    def adopt(self, state: Floats, old: "Model") -> Floats:
        """Carry a state over from other arms."""
        moved = [self.index.get(arm, -1) for arm in old.arms]
        row_of = {auxiliary: row for row, auxiliary in enumerate(self.states)}
        # A state that can no longer be reached hands its weight to the first.
        rows = [row_of.get(auxiliary, 0) for auxiliary in old.states]
        adopted = self.first_state(parts.layout_in(self.adviser, state).capacity)
        parts.carry_over(self.adviser, state, adopted, moved, rows)
        return adopted

    def eligible(self, arms: Iterable[Arm]) -> Indices:
        """The positions of some arms, in an order that does not depend on how they were listed."""
        if isinstance(arms, str):
            raise TypeError(f"arms must be a list of names, not {arms!r}")
        listed = tuple(arms)
        found = self._eligible.get(listed)
        if found is None:
            # A caller may still list an arm that was just removed.
            positions = {self.position(arm) for arm in listed} - {None}
            if not positions:
                raise ValueError(f"no arm is eligible among {list(listed)!r}")
            if len(self._eligible) >= _ELIGIBLE_LISTS_KEPT:
                self._eligible.clear()
            found = self._eligible[listed] = np.sort(np.array(list(positions), np.int64))
        return found

    def names(self, positions: Indices) -> list[Arm]:
        return [self.arms[position] for position in positions.tolist()]

    def position(self, arm: Arm) -> int | None:
        """An arm's position, or None if it was removed."""
        position = self.index.get(arm)
        if position is None and arm not in self.removed:
            raise ValueError(unknown_name("arm", arm, self.arms))
        return position

    def next_round(self, round: int) -> tuple[Floats, int, "Model"]:
        """For a prior that depends on the round: this round's program, the rows that it needs,
        and the model that holds after it."""
        operator, classes = self._explorer().one_round(self.classes or [], round)
        after = copy.copy(self)
        after.classes, after.states = classes, states_of(classes)
        return operator.program(), operator.rows, after
