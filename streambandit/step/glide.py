"""Eq. 22 for `Moving`: each row is a gear, and its weight slides along the arms at that speed.

The table has a line for each gear, from the fastest backwards to the fastest forwards. One
operation does all rows, which saves the many passes that shifts and blends would take.
"""

from .jit import compiled, summing, view, weights_of
from .layout import (
    AHEAD,
    ARMS,
    BEHIND,
    CHANGE,
    GEAR,
    HEADER,
    HELD,
    REDRAW,
    RESTART,
    ROWS,
    START,
    STRIDE,
    TURNED,
    WEIGHT_FLOOR,
    Floats,
)


@view
def cargo_of(state: Floats) -> Floats:
    """A statistic that travels with the weight: an arm gets the mean of what arrives on it.

    Weight that starts afresh, or meets an end, brings a zero.
    """
    return state[HEADER + int(state[ARMS]) : HEADER + 2 * int(state[ARMS])]


@view
def belief_of(state: Floats) -> Floats:
    """A statistic in which a glide leaves the sum of each arm's class weights."""
    return state[HEADER + 2 * int(state[ARMS]) : HEADER + 3 * int(state[ARMS])]


@compiled
def pad(lane: Floats, margin: int, ring: bool) -> None:
    """Fill the margins on both sides of a row, so that a slide needs no special case."""
    arms = len(lane) - 2 * margin
    for step in range(margin):
        before, after = margin - 1 - step, margin + arms + step
        lane[before] = lane[before + arms] if ring else 0.0
        lane[after] = lane[after - arms] if ring else 0.0


@summing
def change_gears(weights: Floats, table: Floats, row: int, pooled: Floats, mixed: Floats) -> float:
    """Gather the weight that has this gear next, and return its total."""
    arms, at, last = len(pooled), row * GEAR, len(table) // GEAR - 1
    lower, higher = max(row - 1, 0), min(row + 1, last)
    # The outermost gears are their own neighbours, and so keep what would have left the range.
    kept = 1.0 - table[at + REDRAW] - 2.0 * table[at + CHANGE]
    from_lower, from_higher = table[lower * GEAR + CHANGE], table[higher * GEAR + CHANGE]
    drawn = table[at + REDRAW] * table[at + START]
    below, own, above = weights[lower * arms :], weights[row * arms :], weights[higher * arms :]
    total = 0.0
    for arm in range(arms):
        weight = kept * own[arm] + from_lower * below[arm] + from_higher * above[arm]
        mixed[arm] = weight = weight + drawn * pooled[arm]
        total += weight
    return total


@compiled
def slide(
    target: Floats,
    lane: Floats,
    cargo: Floats,
    taps: tuple[float, float, float],
    fresh: float,
    delivered: Floats,
) -> None:
    """Gather each arm's weight from three neighbouring places in a lane."""
    for arm in range(len(target)):
        far, middle, near = taps[0] * lane[arm], taps[1] * lane[arm + 1], taps[2] * lane[arm + 2]
        target[arm] = far + middle + near + fresh
        delivered[arm] += far * cargo[arm] + middle * cargo[arm + 1] + near * cargo[arm + 2]


@compiled
def overshoot(lane: Floats, end: int, inwards: int, stride: int, less: float, more: float) -> float:
    """The weight that passes an end, of a lane that moves `stride` arms towards it, ± 1."""
    passed = 0.0
    for depth in range(stride + 1):
        share = more if depth == stride else 1.0 - less if depth == stride - 1 else 1.0
        passed += share * lane[end + inwards * depth]
    return passed


@compiled
def pool(weights: Floats, rows: int, pooled: Floats) -> None:
    arms = len(pooled)
    for arm in range(arms):
        pooled[arm] = 0.0
    for index in range(rows):
        row = weights[index * arms :]
        for arm in range(arms):
            pooled[arm] += row[arm]


@compiled
def glide(state: Floats, table: Floats, scratch: Floats, ring: bool) -> None:
    """Change gears, then slide, restart or meet an end, as `Moving` defines.

    Between the steps, each row lies in a lane of the scratch space, with a margin on both sides.
    On a line nothing writes to the margins, so they stay empty.
    """
    arms, rows, weights = int(state[ARMS]), int(state[ROWS]), weights_of(state)
    margin = 1 - int(table[STRIDE])
    width = arms + 2 * margin
    pooled, cargo = belief_of(state), cargo_of(state)
    delivered, loads, lanes = scratch[:arms], scratch[arms:][:width], scratch[arms + width :]
    pool(weights, rows, pooled)
    inside = loads[margin:]
    for arm in range(arms):
        inside[arm], delivered[arm] = cargo[arm], 0.0
    pad(loads, margin, ring)
    restarted = 0.0
    for row in range(rows):
        lane = lanes[row * width :][:width]
        total = change_gears(weights, table, row, pooled, lane[margin:])
        restarted += total * table[row * GEAR + RESTART] / arms
        if ring:
            pad(lane, margin, ring)
    for row in range(rows):
        gear, lane, target = table[row * GEAR :], lanes[row * width :], weights[row * arms :][:arms]
        moving, first = 1.0 - gear[RESTART], margin - int(gear[STRIDE]) - 1
        ahead, behind = moving * gear[AHEAD], moving * gear[BEHIND]
        taps = ahead, moving - ahead - behind, behind
        slide(target, lane[first:], loads[first:], taps, restarted * gear[START], delivered)
    for row in range(0 if ring else rows):
        gear, lane = table[row * GEAR :], lanes[row * width :]
        stride, moving = int(gear[STRIDE]), 1.0 - gear[RESTART]
        low = moving * overshoot(lane, margin, 1, -stride, gear[AHEAD], gear[BEHIND])
        high = moving * overshoot(lane, margin + arms - 1, -1, stride, gear[BEHIND], gear[AHEAD])
        own, opposite = row * arms, (rows - 1 - row) * arms
        wrapped = 1.0 - gear[HELD] - gear[TURNED]
        weights[own] += gear[HELD] * low + wrapped * high
        weights[own + arms - 1] += gear[HELD] * high + wrapped * low
        weights[opposite] += gear[TURNED] * low
        weights[opposite + arms - 1] += gear[TURNED] * high
    pool(weights, rows, pooled)
    for arm in range(arms):
        cargo[arm] = delivered[arm] / (pooled[arm] + WEIGHT_FLOOR)
