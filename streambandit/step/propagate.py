"""Eq. 22: class weights move one round forward under the prior."""

import math

from .glide import glide
from .jit import compiled, merged, total_of, view, weights_of
from .layout import (
    ARMS,
    COUNT,
    EDGE,
    EDGES_AT,
    FIRST,
    GAIN,
    GAIN_SLOPE,
    KEEP,
    KEEP_SLOPE,
    MOVE,
    OPERATION,
    PROGRAM_HEADER,
    RING,
    ROUNDS,
    ROWS,
    SCRATCH_AT,
    SOURCE,
    SPREAD,
    STAY,
    TARGET,
    Floats,
)


@view
def row_of(state: Floats, program: Floats, row: int) -> Floats:
    arms, rows = int(state[ARMS]), int(state[ROWS])
    home = weights_of(state) if row < rows else program
    start = row * arms if row < rows else int(program[SCRATCH_AT]) + (row - rows) * arms
    return home[start : start + arms]


@compiled
def rescale(target: Floats, keep: float, offset: float) -> None:
    for arm in range(len(target)):
        target[arm] = keep * target[arm] + offset


@compiled
def blend(target: Floats, keep: float, source: Floats, gain: float, offset: float) -> None:
    for arm in range(len(target)):
        target[arm] = keep * target[arm] + gain * source[arm] + offset


@compiled
def link(target: Floats, keep: float, source: Floats, edges: Floats) -> None:
    if keep != 1.0:
        rescale(target, keep, 0.0)
    for at in range(0, len(edges), EDGE):
        target[int(edges[at + 1])] += edges[at + 2] * source[int(edges[at])]


@merged
def propagate(glides: bool, state: Floats, program: Floats, tuned_rate: float) -> None:
    """Run the program's operations, and count the round. With no tuned rate (NaN), it is 1/t."""
    state[ROUNDS] += 1.0
    rate = 1.0 / state[ROUNDS] if math.isnan(tuned_rate) else tuned_rate
    edges_at = int(program[EDGES_AT])
    for at in range(PROGRAM_HEADER, edges_at, OPERATION):
        move = program[at + MOVE]
        target = row_of(state, program, int(program[at + TARGET]))
        source = row_of(state, program, int(program[at + SOURCE]))
        keep = max(0.0, program[at + KEEP] - program[at + KEEP_SLOPE] * rate)
        gain = min(1.0, program[at + GAIN] + program[at + GAIN_SLOPE] * rate)
        if glides:
            scratch_at = int(program[SCRATCH_AT])
            glide(state, program[edges_at:scratch_at], program[scratch_at:], program[RING] != 0.0)
        elif move in (STAY, SPREAD):
            offset = 0.0
            if move == SPREAD and len(target) > 1:
                # Every arm gets a part of the pool, less the part that it put in itself.
                gain /= 1 - len(target)
                offset = -gain * total_of(source)
            if program[at + TARGET] == program[at + SOURCE]:
                rescale(target, keep + gain, offset)
            else:
                blend(target, keep, source, gain, offset)
        else:
            first = edges_at + EDGE * int(program[at + FIRST])
            link(target, keep, source, program[first : first + EDGE * int(program[at + COUNT])])
