"""Eq. 22: class weights move one round forward under the prior."""

from ..jit import Floats, compiled, total_of
from .program import LINK, SPREAD, Operation, Program

# An edge is a source arm, a target arm and a weight.
EDGE = 3


@compiled
def stay(table: Floats, arms: int, program: Floats, round: int) -> None:
    """Move nothing, for class weights whose prior is their adviser's business."""


@compiled
def propagate(table: Floats, arms: int, program: Floats, round: int) -> None:
    """Run a program's operations, after round `round`."""
    header, rate = Program(program, 0, 0, 0), 1.0 / round
    scratch, at = program[header.scratch_at :], header.end
    while at < header.edges_at:
        operation = Operation(program, at, 0, 0)
        to, of, size = operation.target * arms, operation.source * arms, len(table)
        target = (table[to:] if to < size else scratch[to - size :])[:arms]
        source = (table[of:] if of < size else scratch[of - size :])[:arms]
        keep = max(0.0, operation.keep - operation.keep_slope * rate)
        gain = min(1.0, operation.gain + operation.gain_slope * rate)
        if operation.move == LINK:
            edges = program[header.edges_at + EDGE * operation.first_edge :]
            _link(target, keep, source, edges[: EDGE * operation.edges])
        else:
            offset = 0.0
            if operation.move == SPREAD and arms > 1:
                # Every arm gets a part of the pool, less the part that it put in itself.
                gain /= 1 - arms
                offset = -gain * total_of(source)
            if to == of:
                _scale(target, keep + gain, offset)
            else:
                for arm in range(arms):
                    target[arm] = keep * target[arm] + gain * source[arm] + offset
        at = operation.end


@compiled
def _scale(target: Floats, keep: float, offset: float) -> None:
    for arm in range(len(target)):
        target[arm] = keep * target[arm] + offset


@compiled
def _link(target: Floats, keep: float, source: Floats, edges: Floats) -> None:
    if keep != 1.0:
        _scale(target, keep, 0.0)
    for at in range(0, len(edges), EDGE):
        target[int(edges[at + 1])] += edges[at + 2] * source[int(edges[at])]
