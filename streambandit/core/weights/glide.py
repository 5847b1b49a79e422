"""Eq. 22 for `Moving`: each row is a gear, and its weight slides along the arms at that speed.

One function does all rows, which saves the many passes that shifts and blends would take.
"""

from ..jit import Floats, compiled, summing
from .program import Gears, Program
from .table import WEIGHT_FLOOR


@compiled
def glide(table: Floats, arms: int, program: Floats, round: int) -> None:
    """Change gears, then slide, restart or meet an end, as `Moving` defines."""
    spare = program[len(program) - 2 * arms :]
    glide_with(table, program, spare[:arms], spare[arms:])


@compiled
def glide_with(table: Floats, program: Floats, carried: Floats, by_arm: Floats) -> None:
    """Glide, and sum each arm's classes into `by_arm`.

    The values in `carried` travel with the weight: an arm gets the mean of what arrives on it.
    Weight that starts afresh, or meets an end, brings a zero.
    """
    header, arms = Program(program, 0, 0, 0), len(by_arm)
    rows, ring = len(table) // arms, header.ring != 0
    gears, scratch = Gears(program, header.edges_at, rows, 0), program[header.scratch_at :]
    # Between the steps, each row lies in a lane of the scratch space, with a margin on both sides.
    # On a line nothing writes to the margins, so they stay empty.
    margin = 1 - int(gears.stride[0])
    width = arms + 2 * margin
    delivered, loads, lanes = scratch[:arms], scratch[arms:][:width], scratch[arms + width :]
    _pool(table, rows, by_arm)
    inside = loads[margin:]
    for arm in range(arms):
        inside[arm], delivered[arm] = carried[arm], 0.0
    _pad(loads, margin, ring)
    restarted = 0.0
    for row in range(rows):
        lane = lanes[row * width :][:width]
        total = _change_gears(table, gears, row, by_arm, lane[margin:])
        restarted += total * gears.restart[row] / arms
        if ring:
            _pad(lane, margin, ring)
    for row in range(rows):
        lane, target = lanes[row * width :], table[row * arms :][:arms]
        moving, first = 1.0 - gears.restart[row], margin - int(gears.stride[row]) - 1
        ahead, behind = moving * gears.ahead[row], moving * gears.behind[row]
        taps = ahead, moving - ahead - behind, behind
        _slide(target, lane[first:], loads[first:], taps, restarted * gears.first[row], delivered)
    for row in range(0 if ring else rows):
        lane, ahead, behind = lanes[row * width :], gears.ahead[row], gears.behind[row]
        stride, moving = int(gears.stride[row]), 1.0 - gears.restart[row]
        low = moving * _overshoot(lane, margin, 1, -stride, ahead, behind)
        high = moving * _overshoot(lane, margin + arms - 1, -1, stride, behind, ahead)
        own, opposite = row * arms, (rows - 1 - row) * arms
        held, turned = gears.held[row], gears.turned[row]
        wrapped = 1.0 - held - turned
        table[own] += held * low + wrapped * high
        table[own + arms - 1] += held * high + wrapped * low
        table[opposite] += turned * low
        table[opposite + arms - 1] += turned * high
    _pool(table, rows, by_arm)
    for arm in range(arms):
        carried[arm] = delivered[arm] / (by_arm[arm] + WEIGHT_FLOOR)


@compiled
def _pad(lane: Floats, margin: int, ring: bool) -> None:
    """Fill the margins on both sides of a row, so that a slide needs no special case."""
    arms = len(lane) - 2 * margin
    for step in range(margin):
        before, after = margin - 1 - step, margin + arms + step
        lane[before] = lane[before + arms] if ring else 0.0
        lane[after] = lane[after - arms] if ring else 0.0


@summing
def _change_gears(table: Floats, gears: Gears, row: int, by_arm: Floats, mixed: Floats) -> float:
    """Gather the weight that has this gear next, and return its total."""
    arms, lower, higher = len(by_arm), max(row - 1, 0), min(row + 1, len(gears.change) - 1)
    # The outermost gears are their own neighbours, and so keep what would have left the range.
    kept = 1.0 - gears.redraw[row] - 2.0 * gears.change[row]
    from_lower, from_higher = gears.change[lower], gears.change[higher]
    drawn = gears.redraw[row] * gears.first[row]
    below, own, above = table[lower * arms :], table[row * arms :], table[higher * arms :]
    total = 0.0
    for arm in range(arms):
        weight = kept * own[arm] + from_lower * below[arm] + from_higher * above[arm]
        mixed[arm] = weight = weight + drawn * by_arm[arm]
        total += weight
    return total


@compiled
def _slide(
    target: Floats,
    lane: Floats,
    loads: Floats,
    taps: tuple[float, float, float],
    fresh: float,
    delivered: Floats,
) -> None:
    """Gather each arm's weight from three neighbouring places in a lane."""
    for arm in range(len(target)):
        far, middle, near = taps[0] * lane[arm], taps[1] * lane[arm + 1], taps[2] * lane[arm + 2]
        target[arm] = far + middle + near + fresh
        delivered[arm] += far * loads[arm] + middle * loads[arm + 1] + near * loads[arm + 2]


@compiled
def _overshoot(
    lane: Floats, end: int, inwards: int, stride: int, less: float, more: float
) -> float:
    """The weight that passes an end, of a lane that moves `stride` arms towards it, ± 1."""
    passed = 0.0
    for depth in range(stride + 1):
        share = more if depth == stride else 1.0 - less if depth == stride - 1 else 1.0
        passed += share * lane[end + inwards * depth]
    return passed


@compiled
def _pool(table: Floats, rows: int, by_arm: Floats) -> None:
    arms = len(by_arm)
    for arm in range(arms):
        by_arm[arm] = 0.0
    for index in range(rows):
        row = table[index * arms :]
        for arm in range(arms):
            by_arm[arm] += row[arm]
