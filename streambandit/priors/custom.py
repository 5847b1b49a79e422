"""Turns a user's `Prior.transitions` into an operator for the compiled step, checking Eq. 8."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import msgspec

from ..arms import Arm
from ..core.weights.transitions import Transitions
from ..errors import PriorError
from .base import OTHERS, Prior

# Each class costs a Python call, so these are limited more tightly than a built-in prior's.
MAX_CUSTOM_CLASSES = 200_000
TOLERANCE = 1e-9

# An arm's position (or EVERY_OTHER) and a state.
Class = tuple[int, Any]
Moves = dict[Class, list[tuple[Class, float]]]
EVERY_OTHER = -1


def is_custom(prior: Prior) -> bool:
    return type(prior).transitions is not Prior.transitions


def states_of(classes: Iterable[Class]) -> list[Any]:
    """The auxiliary state of each row of class weights."""
    return list(dict.fromkeys(state for _, state in classes))


class Explorer:
    """Asks a user's prior where classes go, over one list of arms."""

    def __init__(self, prior: Prior, arms: tuple[Arm, ...], removed: Collection[Arm]) -> None:
        self.prior, self.arms, self.removed = prior, arms, removed
        self.index: dict[Any, int] = {arm: position for position, arm in enumerate(arms)}
        self.index[OTHERS] = EVERY_OTHER
        self.saveable: set[Any] = set()

    def first_classes(self) -> list[Class]:
        self._check_saveable(self.prior.start)
        return [(arm, self.prior.start) for arm in range(len(self.arms))]

    def all_rounds(self) -> tuple[Transitions, list[Class]]:
        """The operator of a prior that is the same in every round, and the classes it reaches."""
        classes = self.first_classes()
        moves: Moves = {}
        while fresh := [found for found in classes if found not in moves]:
            step = {source: self._moves(source, 0) for source in fresh}
            moves |= step
            self._check_count(len(moves))
            classes = self._reached(step)
        # A fixed order of rows, even if the prior lists its moves in the order of a set.
        classes = sorted(moves, key=lambda found: (found[1] != self.prior.start, repr(found[1])))
        return self._operator({found: moves[found] for found in classes}, classes), classes

    def one_round(self, classes: list[Class], round: int) -> tuple[Transitions, list[Class]]:
        """The operator of one round, and the classes that hold weight after it."""
        self.saveable.update(state for _, state in classes)
        moves = {source: self._moves(source, round) for source in classes}
        reached = self._reached(moves)
        self._check_count(len(reached))
        return self._operator(moves, reached), reached

    def _moves(self, source: Class, round: int) -> list[tuple[Class, float]]:
        position, state = source
        arm = self.arms[position]

        def fault(problem: str) -> PriorError:
            when = f" after round {round}" if round else ""
            name = type(self.prior).__name__
            return PriorError(f"{name}: class (arm {arm!r}, state {state!r}){when} {problem}")

        try:
            given = self.prior.transitions(arm, state, self.arms, round)
            weighted = [(to, after, float(weight)) for (to, after), weight in given.items()]
        except Exception as error:
            raise fault(f"gave no {{(arm, state): weight}} but {error!r}") from error
        moves = []
        for to, after, weight in weighted:
            if not weight >= 0:
                raise fault(f"gives weight {weight} to {(to, after)!r}; none may be below 0")
            if to not in self.index and to not in self.removed:
                raise fault(f"leads to {to!r}, which is not an arm")
            if weight:
                self._check_saveable(after)
                # Weight meant for an arm that has gone stays where it is.
                moves.append(((self.index.get(to, position), after), weight))
        total = math.fsum(weight for _, weight in moves)
        if not abs(total - 1) <= TOLERANCE:
            raise fault(f"has weights that sum to {total:.12g}; they must sum to 1 (Eq. 8)")
        return moves

    def _reached(self, moves: Moves) -> list[Class]:
        reached: dict[Class, None] = {}
        spreaders: dict[Any, set[int]] = defaultdict(set)
        for (source, _), targets in moves.items():
            for (arm, state), _ in targets:
                if arm == EVERY_OTHER:
                    spreaders[state].add(source)
                else:
                    reached[arm, state] = None
        for state, sources in spreaders.items():
            for arm in range(len(self.arms)):
                if sources != {arm} or len(self.arms) == 1:
                    reached[arm, state] = None
        return list(reached)

    def _operator(self, moves: Moves, reached: list[Class]) -> Transitions:
        before = {state: row for row, state in enumerate(states_of(moves))}
        after = {state: row for row, state in enumerate(states_of(reached))}
        rows = max(len(before), len(after))
        # Edges lead into scratch rows: first the next weights, then a pool for each to spread.
        edges: dict[tuple[int, int], list[tuple[int, int, float]]] = defaultdict(list)
        for (source, state), targets in moves.items():
            for (arm, next_state), weight in targets:
                pooled = arm == EVERY_OTHER
                scratch = (2 if pooled else 1) * rows + after[next_state]
                edges[scratch, before[state]].append((source, source if pooled else arm, weight))
        operator = Transitions(len(self.arms), rows)
        written: set[int] = set()
        for (scratch, row), links in edges.items():
            gain = links[0][2]
            if links == [(arm, arm, gain) for arm in range(len(self.arms))]:
                operator.stay(scratch, row, keep=scratch in written, gain=gain)
            else:
                operator.link(scratch, row, links, keep=scratch in written)
            written.add(scratch)
        for row in range(rows):
            operator.stay(row, rows + row, gain=rows + row in written)
            if 2 * rows + row in written:
                operator.spread(row, 2 * rows + row, keep=1)
        return operator

    def _check_count(self, classes: int) -> None:
        if classes > MAX_CUSTOM_CLASSES:
            raise PriorError(
                f"{type(self.prior).__name__} reaches more than {MAX_CUSTOM_CLASSES:,} classes; "
                "cap its state, for example with min(age, 100)"
            )

    def _check_saveable(self, state: Any) -> None:
        """Find out now, not at a restart, that a state would not come back from a checkpoint."""
        try:
            if state in self.saveable:
                return
            restored = decode_state(self.prior, msgspec.msgpack.encode(state))
            # A named tuple equals the plain tuple that it would come back as.
            intact = restored == state and getattr(state, "_fields", None) == getattr(
                restored, "_fields", None
            )
        except (TypeError, OverflowError, msgspec.MsgspecError):
            intact = False
        if not intact:
            raise PriorError(
                f"{type(self.prior).__name__}: state {state!r} cannot be saved in a checkpoint; "
                "use numbers, strings and tuples, or name its hashable type in state_type"
            )
        self.saveable.add(state)


def decode_state(prior: Prior, encoded: bytes) -> Any:
    """Read a state back. Its type comes from the prior, never from the bytes."""
    plain = type(prior.start) in (type(None), bool, int, float, str, tuple)
    if prior.state_type is None and plain:
        return _with_tuples(msgspec.msgpack.decode(encoded))
    return msgspec.msgpack.decode(encoded, type=prior.state_type or type(prior.start))


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
