"""Where everything lies in the two float64 arrays on which the compiled step works.

A *state* is all that one learner knows, and is saved as it is, so a change to its layout is a new
checkpoint format::

    header | shares[arms] | statistics[STATISTICS, arms] | class weights[rows, arms]

A row holds the classes of one auxiliary state σ. Arms are drawn in proportion to `shares`.

A *program* is the settings and the prior. It is rebuilt on loading, and learners may share it::

    header | operations[count, OPERATION] | edges[count, EDGE] | scratch[rows, arms]
"""

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float64]
Indices = npt.NDArray[np.int64]

# A state's header. The slots from MEMORY on belong to the update in use. LEADER is the
# position, plus one, of the arm that the self-tuning update holds best; the others leave it at 0.
ARMS, ROWS, SEED, DRAWS, ROUNDS, SHARE_TOTAL, LEADER, MEMORY = range(8)
HEADER = 36
STATISTICS = 5

# A program's header.
LEARNING_RATE, LOSS_LOW, LOSS_SPAN, RING, EDGES_AT, SCRATCH_AT, PROGRAM_HEADER = range(7)

# Updates, each named after its module. All but the first tune themselves.
EXACT, TUNING, POSTERIOR, NEARBY = range(4)

# An operation sets `target = keep * target + gain * move(source)`, on whole rows.
MOVE, TARGET, SOURCE, KEEP, KEEP_SLOPE, GAIN, GAIN_SLOPE, FIRST, COUNT = range(9)
OPERATION = 9
EDGE = 3

# Moves.
STAY, SPREAD, GLIDE, LINK = range(4)

# A glide moves all rows at once. In place of edges it has a table, with these columns for each row.
START, REDRAW, CHANGE, RESTART, STRIDE, BEHIND, AHEAD, HELD, TURNED = range(9)
GEAR = 9

# No class falls below this, so no arm dies. Its cube is still a normal float.
WEIGHT_FLOOR = 1e-100


def state_size(arms: int, rows: int) -> int:
    return HEADER + (1 + STATISTICS + rows) * arms


def per_arm(state: Floats) -> Floats:
    """View everything after the header as a table with a column per arm."""
    return state[HEADER:].reshape(-1, int(state[ARMS]))


def class_weights(state: Floats) -> Floats:
    """View the class weights as rows by arms."""
    return per_arm(state)[1 + STATISTICS :]


def probabilities(state: Floats, min_share: float) -> Floats:
    """The probabilities with which the arms would be drawn if all were eligible."""
    return floored(per_arm(state)[0], state[SHARE_TOTAL], min_share)


def floored(shares: Floats, total: float, min_share: float) -> Floats:
    """Probabilities: `min_share` for each arm, and the rest by its share."""
    return np.minimum(min_share + (1.0 - len(shares) * min_share) / total * shares, 1.0)


def with_rows(state: Floats, rows: int) -> Floats:
    """Copy a state, dropping its last rows or adding empty ones."""
    resized = np.zeros(state_size(int(state[ARMS]), rows))
    common = min(len(state), len(resized))
    resized[:common] = state[:common]
    resized[ROWS] = rows
    return resized
