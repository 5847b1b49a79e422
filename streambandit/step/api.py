"""The step's entry points for Python, compiled on first use or loaded from numba's cache.

They skip numba's dispatch on argument types, which costs as much as a round, and check nothing:
callers pass contiguous arrays of exactly the declared types, and indices that are in range.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, cast

import numba

from . import draw as draws
from . import rounds
from .jit import OPTIONS, Function
from .layout import EXACT, NEARBY, POSTERIOR, TUNING, Floats, Indices


def _digest_of_sources() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


_DIGEST = _digest_of_sources()


def _entry(signature: str, variant: str = "") -> Callable[[Function], Function]:
    def build(function: Function) -> Function:
        # numba's cache notices edits to this file alone; the name makes it notice all the parts.
        function.__qualname__ = f"{function.__name__}{variant}_{_DIGEST}"
        dispatcher: Any = numba.njit(**OPTIONS)(function)
        with suppress(RuntimeError):  # With no writable folder, every start compiles.
            dispatcher.enable_caching()
        return cast(Function, dispatcher.compile(signature))

    return build


@_entry("(f8[::1], f8)")
def draw(state: Floats, min_share: float) -> tuple[int, float]:
    return draws.draw(state, min_share)


@_entry("(f8[::1], f8, i8[::1])")
def draw_among(state: Floats, min_share: float, eligible: Indices) -> tuple[int, float]:
    return draws.draw_among(state, min_share, eligible)


@_entry("(f8[::1], i8[::1], f8[::1])")
def shares_among(state: Floats, eligible: Indices, shares: Floats) -> float:
    return draws.shares_among(state, eligible, shares)


@_entry("(f8[::1], f8, i8[::1], f8[::1])")
def draw_many(state: Floats, min_share: float, arms: Indices, probabilities: Floats) -> None:
    for t in range(len(arms)):
        arms[t], probabilities[t] = draws.draw(state, min_share)


class Step:
    """The entry points that learn, for one update, with or without `Moving`'s operation.

    Those two are constants to the compiler, which so skips the code that a learner will never run.
    That makes the very first start three times as quick. Get one from `step_for`.
    """

    def __init__(self, update: int, glides: bool) -> None:
        self._constants, self._variant = (update, glides), f"_{update}{glides:d}"

        @_entry("(f8[::1],)", self._variant)
        def take_stock(state: Floats) -> None:
            rounds.take_stock(update, state)

        @_entry("(f8[::1], f8[::1], i8, f8, f8)", self._variant)
        def learn(state: Floats, program: Floats, arm: int, chance: float, loss: float) -> None:
            rounds.learn(update, glides, state, program, arm, chance, loss)

        self.take_stock, self.learn = take_stock, learn

    def __reduce__(self) -> tuple[Any, ...]:
        return step_for, self._constants

    @cached_property
    def learn_many(self) -> Callable[[Floats, Floats, Indices, Floats, Floats], None]:
        update, glides = self._constants

        @_entry("(f8[::1], f8[::1], i8[::1], f8[::1], f8[::1])", self._variant)
        def learn_many(
            state: Floats, program: Floats, arms: Indices, chances: Floats, losses: Floats
        ) -> None:
            for t in range(len(arms)):
                rounds.learn(update, glides, state, program, arms[t], chances[t], losses[t])

        return learn_many

    @cached_property
    def play(self) -> Callable[..., None]:
        """Plays rounds `start` to `stop` of a table, learning each loss `delay` rounds late."""
        update, glides = self._constants

        @_entry("(f8[::1], f8[::1], f8, f8[:, ::1], i8, i8, i8, i8[::1], f8[::1])", self._variant)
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
            for t in range(start, stop):
                if t < len(arms):
                    arms[t], chances[t] = draws.draw(state, min_share)
                if t >= delay:
                    arm, chance = arms[t - delay], chances[t - delay]
                    rounds.learn(
                        update, glides, state, program, arm, chance, losses[t - delay, arm]
                    )

        return play

    @cached_property
    def follow(self) -> Callable[[Floats, Floats, Indices], float]:
        _, glides = self._constants

        @_entry("(f8[::1], f8[::1], i8[::1])", self._variant)
        def follow(state: Floats, program: Floats, sequence: Indices) -> float:
            return rounds.follow(glides, state, program, sequence)

        return follow


@cache
def step_for(update: int, glides: bool) -> Step:
    return Step(update, glides)


def compile_for_workers() -> None:
    """Fill numba's cache with all that a worker may run, as when building an image."""
    for update in (EXACT, TUNING, POSTERIOR):
        step_for(update, False)
    for update in (EXACT, NEARBY):
        step_for(update, True)
