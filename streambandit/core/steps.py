"""The entry points for Python, compiled on first use or loaded from numba's cache.

They skip numba's dispatch on argument types, which costs as much as a round. So callers pass
contiguous arrays of exactly the declared types, and positions among the state's own arms. Each
holds the GIL throughout, so threads see a state only between two calls.
"""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np

from . import allocation, lowering, rounds
from .advisers import ADVISERS, Adviser
from .jit import Floats, Function, Indices
from .parts import is_frozen, parts_of
from .weights.classes import Propagate
from .weights.glide import glide
from .weights.propagate import propagate, stay

# The position drawn from a frozen state.
FROZEN = -1


@cache
def _digest(adviser: type[Adviser]) -> str:
    """What compiled code depends on. numba's cache would notice edits to this file alone."""
    sources = [*sorted(Path(__file__).parent.rglob("*.py")), Path(inspect.getfile(adviser))]
    checked = b"1" if numba.config.BOUNDSCHECK else b"0"  # type: ignore[attr-defined]
    return hashlib.sha256(checked + b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]


def _entry(
    signature: str, adviser: type[Adviser] = Adviser, variant: str = ""
) -> Callable[[Function], Function]:
    def build(function: Function) -> Function:
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return np.errstate(all="ignore")(function)  # Compiled code overflows in silence too.
        lowering.teach()
        function.__qualname__ = f"{function.__name__}{variant}_{_digest(adviser)}"
        dispatcher: Any = numba.njit(**lowering.OPTIONS)(function)
        with suppress(RuntimeError):  # With no writable folder, every start compiles.
            dispatcher.enable_caching()
        return cast(Function, dispatcher.compile(signature))

    return build


@_entry("(f8[::1], f8)")
def draw(state: Floats, min_share: float) -> tuple[int, float]:
    if is_frozen(state):
        return FROZEN, 0.0
    return rounds.draw(parts_of(Adviser, state), min_share)


@_entry("(f8[::1], f8, i8[::1], f8[::1])")
def draw_among(
    state: Floats, min_share: float, eligible: Indices, scratch: Floats
) -> tuple[int, float]:
    if is_frozen(state):
        return FROZEN, 0.0
    parts, shares = parts_of(Adviser, state), scratch[: len(eligible)]
    rounds.shares_among(parts, eligible, shares)
    at, probability = parts.allocation.draw(shares, min_share)
    return eligible[at], probability


@_entry("(f8[::1], f8, i8[::1], f8[::1])")
def fill_probabilities(state: Floats, min_share: float, eligible: Indices, to: Floats) -> None:
    """Of the eligible arms, or of all if none is listed."""
    parts = parts_of(Adviser, state)
    if len(eligible):
        rounds.shares_among(parts, eligible, to)
    allocation.allocate(to if len(eligible) else parts.shares.by_arm, min_share, to)


@_entry("(f8[::1], i8, i8)")
def resume(state: Floats, seed: int, draws: int) -> None:
    parts_of(Adviser, state).allocation.resume(seed, draws)


@_entry("(f8[::1],)")
def counts(state: Floats) -> tuple[int, int]:
    """Of decisions and of rounds."""
    parts = parts_of(Adviser, state)
    return parts.allocation.progress()[1], parts.feedback.learned()


class Step:
    """The entry points that learn, with one adviser, and one way to move the class weights.

    Those two are constants to the compiler, which so skips the code that a learner will never run.
    Get one from `step_for`.
    """

    def __init__(self, adviser: type[Adviser], move: Propagate) -> None:
        self._constants = adviser, move

        @self._entry("(f8[::1],)")
        def refresh(state: Floats) -> None:
            rounds.refresh(parts_of(adviser, state))

        @self._entry("(f8[::1], f8[::1], f8, i8, f8, f8)")
        def learn(
            state: Floats, program: Floats, min_share: float, arm: int, chance: float, loss: float
        ) -> bool:
            """False if the state is frozen."""
            if is_frozen(state):
                return False
            rounds.learn(parts_of(adviser, state), move, program, min_share, arm, chance, loss)
            return True

        self.refresh, self.learn = refresh, learn

    def __reduce__(self) -> tuple[Any, ...]:
        adviser, move = self._constants
        return step_for, (adviser, move is glide)

    def _entry(self, signature: str) -> Callable[[Function], Function]:
        adviser, move = self._constants
        return _entry(signature, adviser, f"_{adviser.name}_{move.__name__}")

    @cached_property
    def draw_many(self) -> Callable[[Floats, float, Indices, Floats], None]:
        @_entry("(f8[::1], f8, i8[::1], f8[::1])")
        def draw_many(state: Floats, min_share: float, arms: Indices, chances: Floats) -> None:
            parts = parts_of(Adviser, state)
            for t in range(len(arms)):
                arms[t], chances[t] = rounds.draw(parts, min_share)

        return draw_many

    @cached_property
    def learn_many(self) -> Callable[[Floats, Floats, float, Indices, Floats, Floats], None]:
        adviser, move = self._constants

        @self._entry("(f8[::1], f8[::1], f8, i8[::1], f8[::1], f8[::1])")
        def learn_many(
            state: Floats,
            program: Floats,
            min_share: float,
            arms: Indices,
            chances: Floats,
            losses: Floats,
        ) -> None:
            parts = parts_of(adviser, state)
            for t in range(len(arms)):
                rounds.learn(parts, move, program, min_share, arms[t], chances[t], losses[t])

        return learn_many

    @cached_property
    def play(self) -> Callable[..., None]:
        """Plays rounds `start` to `stop` of a table, learning each loss `delay` rounds late."""
        adviser, move = self._constants

        @self._entry("(f8[::1], f8[::1], f8, f8[:, ::1], i8, i8, i8, i8[::1], f8[::1])")
        def play(
            state: Floats,
            program: Floats,
            min_share: float,
            losses: Floats,
            delay: int,
            start: int,
            stop: int,
            arms: Indices,
            chances: Floats,
        ) -> None:
            parts = parts_of(adviser, state)
            for t in range(start, stop):
                if t < len(arms):
                    arms[t], chances[t] = rounds.draw(parts, min_share)
                if t >= delay:
                    arm, chance = arms[t - delay], chances[t - delay]
                    loss = losses[t - delay, arm]
                    rounds.learn(parts, move, program, min_share, arm, chance, loss)

        return play

    @cached_property
    def complexity(self) -> Callable[[Floats, Floats, Indices], float]:
        adviser, move = self._constants

        @self._entry("(f8[::1], f8[::1], i8[::1])")
        def complexity(state: Floats, program: Floats, sequence: Indices) -> float:
            return rounds.complexity(parts_of(adviser, state), move, program, sequence)

        return complexity


@cache
def step_for(adviser: type[Adviser], glides: bool) -> Step:
    """`glides` says whether the class weights' own prior is `Moving`."""
    return Step(adviser, stay if adviser is not Adviser else glide if glides else propagate)


def compile_for_workers() -> None:
    """Fill numba's cache with all that a worker may run, as when building an image."""
    for adviser in (Adviser, *ADVISERS):
        step_for(adviser, False)
    step_for(Adviser, True)
