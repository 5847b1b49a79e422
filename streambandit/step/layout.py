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
UPDATE, LEARNING_RATE, LOSS_LOW, LOSS_SPAN, TUNED_RATE, RING, EDGES_AT, SCRATCH_AT = range(8)
PROGRAM_HEADER = 8

# Updates.
EXACT, SELF_TUNING, NEARBY = range(3)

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


def probabilities(state: Floats, min_share: float, eligible: Indices | None = None) -> Floats:
    """The probabilities with which all arms, or the eligible ones, would be drawn."""
    shares, total = per_arm(state)[0], state[SHARE_TOTAL]
    if eligible is not None:
        from . import api  # Only a running learner asks this, so it loads nothing new.

        shares = np.empty(len(eligible))
        total = api.shares_among(state, eligible, shares)
    scaled: Floats = min_share + (1.0 - len(shares) * min_share) / total * shares
    return np.minimum(scaled, 1.0)


def with_rows(state: Floats, rows: int) -> Floats:
    """Copy a state, dropping its last rows or adding empty ones."""
    resized = np.zeros(state_size(int(state[ARMS]), rows))
    common = min(len(state), len(resized))
    resized[:common] = state[:common]
    resized[ROWS] = rows
    return resized
