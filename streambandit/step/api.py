"""The step's entry points for Python. Importing this compiles them, or loads numba's cache.

They skip numba's dispatch on argument types, which costs as much as a round, and check nothing:
callers pass contiguous arrays of exactly the declared types, and indices that are in range.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba

from . import draw as draws
from . import rounds
from .jit import OPTIONS, Function
from .layout import Floats, Indices


def _digest_of_sources() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


_DIGEST = _digest_of_sources()


def _entry(signature: str) -> Callable[[Function], Function]:
    def build(function: Function) -> Function:
        # numba's cache notices edits to this file alone; the name makes it notice all the parts.
        function.__qualname__ += f"_{_DIGEST}"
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
    rounds.draw_many(state, min_share, arms, probabilities)


@_entry("(f8[::1], f8[::1])")
def offer(state: Floats, program: Floats) -> None:
    rounds.take_stock(state, program)


@_entry("(f8[::1], f8[::1], i8, f8, f8)")
def learn(state: Floats, program: Floats, arm: int, probability: float, loss: float) -> None:
    rounds.learn(state, program, arm, probability, loss)


@_entry("(f8[::1], f8[::1], i8[::1], f8[::1], f8[::1])")
def learn_many(
    state: Floats, program: Floats, arms: Indices, probabilities: Floats, losses: Floats
) -> None:
    rounds.learn_many(state, program, arms, probabilities, losses)


@_entry("(f8[::1], f8[::1], f8, f8[:, ::1], i8, i8, i8, i8[::1], f8[::1])")
def play(
    state: Floats,
    program: Floats,
    min_share: float,
    losses: Floats,
    delay: int,
    start: int,
    stop: int,
    arms: Indices,
    probabilities: Floats,
) -> None:
    rounds.play(state, program, min_share, losses, delay, start, stop, arms, probabilities)


@_entry("(f8[::1], f8[::1], i8[::1])")
def follow(state: Floats, program: Floats, sequence: Indices) -> float:
    return rounds.follow(state, program, sequence)
