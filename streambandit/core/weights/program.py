"""A prior's transition operator, packed into one array for compiled code.

    Program | Operation, Operation, ... | edges, or a glide's `Gears` | scratch rows

It is rebuilt on loading, and learners with the same arms share one.
"""

from ..state import PerArm, State

# Where an operation moves weight: to the same arm, to all others alike, or along edges.
STAY, SPREAD, LINK = range(3)


class Program(State):
    edges_at: int
    scratch_at: int
    ring: int


class Operation(State):
    """Sets `target = keep * target + gain * move(source)`, on whole rows.

    Rows past the table's are scratch rows. After t rounds, the slopes over t are taken from `keep`
    and added to `gain`.
    """

    move: int
    target: int
    source: int
    keep: float
    keep_slope: float
    gain: float
    gain_slope: float
    first_edge: int
    edges: int


class Gears(State):
    """The weights of `priors.Moving`, with gears in the place of arms, fastest backwards first."""

    first: PerArm
    redraw: PerArm
    change: PerArm
    restart: PerArm
    stride: PerArm
    behind: PerArm
    ahead: PerArm
    held: PerArm
    turned: PerArm
