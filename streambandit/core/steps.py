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

from . import lowering, rounds
from .advisers import ADVISERS, Adviser
from .jit import Floats, Function, Indices
from .parts import is_frozen, parts_of
from .weights.classes import Propagate
from .weights.glide import glide
from .weights.propagate import propagate, stay

# In place of a position: the state is frozen, its queue must grow, or the draw needs an adviser.
FROZEN, FULL, BUSY = -1, -2, -3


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


@_entry("(f8[::1],)")
def draw(state: Floats) -> tuple[int, float, int]:
    """`Step.draw` for the simplest case: all arms, and no queue."""
    parts = parts_of(Adviser, state)
    if is_frozen(state) or not parts.feedback.is_idle(parts.queue):
        return BUSY, 0.0, 0
    return rounds.draw_from_all(parts)


@_entry("(f8[::1],)")
def predict(state: Floats) -> int:
    """As `draw`, but the state keeps the decision, which is quicker than handing it back."""
    parts = parts_of(Adviser, state)
    if is_frozen(state) or not parts.feedback.is_idle(parts.queue):
        return BUSY
    arm, probability, serial = rounds.draw_from_all(parts)
    parts.feedback.keep(arm, probability, serial)
    return arm


@_entry("(f8[::1],)")
def kept(state: Floats) -> tuple[int, float, int]:
    return parts_of(Adviser, state).feedback.kept()


@_entry("(f8[::1], f8)")
def set_floor(state: Floats, min_share: float) -> None:
    parts_of(Adviser, state).allocation.set_floor(min_share)


@_entry("(f8[::1], i8[::1], f8[::1])")
def fill_probabilities(state: Floats, eligible: Indices, to: Floats) -> None:
    """Of the eligible arms, or of all if none is listed."""
    parts = parts_of(Adviser, state)
    if len(eligible):
        rounds.shares_among(parts, eligible, to)
    parts.allocation.allocate(to if len(eligible) else parts.shares.by_arm, to)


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
        drawing = adviser if adviser.live else Adviser

        @self._entry("(f8[::1],)")
        def refresh(state: Floats) -> None:
            rounds.refresh(parts_of(adviser, state))

        @self._entry("(f8[::1], i8[::1], f8[::1])")
        def draw(state: Floats, eligible: Indices, scratch: Floats) -> tuple[int, float, int]:
            parts = parts_of(drawing, state)
            if is_frozen(state):
                return FROZEN, 0.0, 0
            if not parts.feedback.has_room(parts.queue):
                return FULL, 0.0, 0
            return rounds.draw(parts, eligible, scratch)

        @self._entry("(f8[::1], f8[::1], i8, f8, i8, f8)")
        def learn(
            state: Floats,
            program: Floats,
            arm: int,
            chance: float,
            serial: int,
            loss: float,
        ) -> bool:
            """False if the state is frozen."""
            if is_frozen(state):
                return False
            parts = parts_of(adviser, state)
            rounds.learn(parts, move, program, arm, chance, serial, loss)
            return True

        self.refresh, self.draw, self.learn = refresh, draw, learn

    def __reduce__(self) -> tuple[Any, ...]:
        adviser, move = self._constants
        return step_for, (adviser, move is glide)

    def _entry(self, signature: str) -> Callable[[Function], Function]:
        adviser, move = self._constants
        return _entry(signature, adviser, f"_{adviser.name}_{move.__name__}")

    @cached_property
    def learn_kept(self) -> Callable[[Floats, Floats, float], bool]:
        """Learns the decision of `predict`. False if the state is frozen, or its arm has gone."""
        adviser, move = self._constants

        @self._entry("(f8[::1], f8[::1], f8)")
        def learn_kept(state: Floats, program: Floats, loss: float) -> bool:
            parts = parts_of(adviser, state)
            arm, chance, serial = parts.feedback.kept()
            if is_frozen(state) or arm < 0:
                return False
            rounds.learn(parts, move, program, arm, chance, serial, loss)
            return True

        return learn_kept

    @cached_property
    def play(self) -> Callable[..., int]:
        """Plays rounds `start` to `stop` of a table, learning each loss `delay` rounds late.

        A batch is drawn with no losses, and learned with no draws, which is when `drawn` is 0.
        Returns the round at which it stopped, which is early if the queue must grow.
        """
        adviser, move = self._constants

        @self._entry("(f8[::1], f8[::1], f8[:, ::1], i8, i8, i8, i8, i8[::1], f8[::1], i8[::1])")
        def play(
            state: Floats,
            program: Floats,
            losses: Floats,
            drawn: int,
            delay: int,
            start: int,
            stop: int,
            arms: Indices,
            chances: Floats,
            serials: Indices,
        ) -> int:
            parts = parts_of(adviser, state)
            for t in range(start, stop):
                if t < drawn:
                    if not parts.feedback.has_room(parts.queue):
                        return t
                    arm, chance, serial = rounds.draw(parts, arms[:0], chances[:0])
                    arms[t], chances[t], serials[t] = arm, chance, serial
                if t >= delay:
                    arm, chance, serial = arms[t - delay], chances[t - delay], serials[t - delay]
                    loss = losses[t - delay, arm if drawn else 0]
                    rounds.learn(parts, move, program, arm, chance, serial, loss)
            return stop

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
