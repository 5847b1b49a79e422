"""All of a learner but its numbers: arms, prior and settings, compiled for the step."""

import copy
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt

from .arms import Arm, checked_arms
from .names import unknown_name
from .options import Options
from .priors.custom import Class, Explorer, is_custom, states_of
from .step import layout
from .step.layout import Floats, Indices
from .step.program import Transitions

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
        The step's program, or None where a user's prior needs a new one for each round.
    variant
        The arguments of `step_for` that give the step for this program.
    classes
        Under such a prior, the classes that hold weight in this round.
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
        options.check_room_for(len(self.arms))
        self.classes = classes
        self.program: Floats | None = None
        self.start: Sequence[float] = (1.0,)
        self.states: Sequence[Any]
        exact = options.learning_rate is not None
        self.variant = layout.EXACT if exact else layout.POSTERIOR, False
        if not is_custom(options.prior):
            operator = options.prior._operator(self.arms, exact)
            self.variant = operator.update(exact), operator.glides
            self.program, self.start = self._pack(operator), operator.start
            self.states = range(operator.rows)
        elif options.prior.depends_on_round:
            if classes is None:
                self.classes = self._explorer().first_classes()
                self._explorer().one_round(self.classes, 1)  # A faulty prior fails now, not later.
            self.states = states_of(self.classes or ())
        else:
            operator, reached = self._explorer().all_rounds()
            self.program, self.states = self._pack(operator), states_of(reached)

    def _explorer(self) -> Explorer:
        return Explorer(self.options.prior, self.arms, self.removed)

    def _pack(self, operator: Transitions) -> Floats:
        return operator.program(self.options.learning_rate, self.options.loss_range or (0.0, 1.0))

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

    def first_state(self) -> Floats:
        """A state with the class weights of the first round, and no shares yet."""
        state = np.zeros(layout.state_size(len(self.arms), len(self.states)))
        state[layout.ARMS], state[layout.ROWS] = len(self.arms), len(self.states)
        first_row = self.states.index(self.options.prior.start) if self._has_start() else 0
        rows = slice(first_row, first_row + len(self.start))
        layout.class_weights(state)[rows] = np.divide(self.start, len(self.arms))[:, None]
        return state

    def _has_start(self) -> bool:
        return self.classes is not None and self.options.prior.start in self.states

    def adopt(self, state: Floats, old: "Model") -> Floats:
        """Carry a state over from other arms. A new arm starts with an equal part of the weight."""
        adopted = self.first_state()
        adopted[layout.SEED : layout.HEADER] = state[layout.SEED : layout.HEADER]
        kept = [arm for arm in self.arms if arm in old.index]
        if not kept:
            return adopted
        here, there = [self.index[arm] for arm in kept], [old.index[arm] for arm in kept]
        statistics = slice(1, 1 + layout.STATISTICS)
        layout.per_arm(adopted)[statistics, here] = layout.per_arm(state)[statistics, there]
        weights, old_weights = layout.class_weights(adopted), layout.class_weights(state)[:, there]
        old_weights *= len(kept) / len(self.arms) / old_weights.sum()
        row_of = {auxiliary: row for row, auxiliary in enumerate(self.states)}
        weights[:, here] = 0.0
        for auxiliary, row in zip(old.states, old_weights, strict=True):
            # A state that can no longer be reached hands its weight to the first.
            weights[row_of.get(auxiliary, 0), here] += row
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

    def position(self, arm: Arm) -> int | None:
        """An arm's position, or None if it was removed."""
        position = self.index.get(arm)
        if position is None and arm not in self.removed:
            raise ValueError(unknown_name("arm", arm, self.arms))
        return position

    def next_round(self, state: Floats) -> tuple[Floats, Floats, "Model"]:
        """For a prior that depends on the round: a wide enough copy of the state, this round's
        program, and the model that holds after it."""
        round = int(state[layout.ROUNDS]) + 1
        operator, classes = self._explorer().one_round(self.classes or [], round)
        after = copy.copy(self)
        after.classes, after.states = classes, states_of(classes)
        return layout.with_rows(state, operator.rows), self._pack(operator), after
