"""The best that any sequence of arms could have done, knowing the whole table."""

import numba
import numpy as np

from streambandit.evaluation.columns import Floats, Indices

# About half a minute of work.
MAX_STEPS = 3 * 10**10


def best_sequence_losses(losses: Floats, switches: int, ends: Indices | None = None) -> Floats:
    """The least total loss of a sequence with at most `switches` switches.

    There is one total for the first n rounds, for each n in the rising `ends`. By default that is
    the whole table. Time is rounds x arms x switches, and memory arms x switches.

    Examples
    --------
    >>> losses = np.array([[0.0, 1.0], [1.0, 0.0], [0.0, 1.0]])
    >>> [best_sequence_losses(losses, switches).item() for switches in (0, 1, 2)]
    [1.0, 1.0, 0.0]
    """
    if switches < 0:
        raise ValueError(f"switches must be 0 or more, not {switches}")
    ends = np.array([len(losses)]) if ends is None else ends
    if switches >= len(losses) - 1:
        totals: Floats = losses.min(axis=1).cumsum()[ends - 1]
        return totals
    if switches > (most := MAX_STEPS // losses.size):
        raise ValueError(
            f"{switches:,} switches take too long to search on this table; use at most {most:,}"
        )
    return _search(np.ascontiguousarray(losses), switches, ends.astype(np.int64))


@numba.njit(cache=True, nogil=True)
def _search(losses: Floats, switches: int, ends: Indices) -> Floats:
    # cost[m, s] is the least loss of ending on arm m within s switches, and least[s + 1] its
    # minimum over the arms. Switches run innermost, where no step waits for the one before.
    cost = np.zeros((losses.shape[1], switches + 1))
    least = np.zeros(switches + 2)
    following = np.empty(switches + 2)
    least[0] = np.inf
    totals = np.empty(len(ends))
    start = 0
    for index, end in enumerate(ends):
        for t in range(start, end):
            following[:] = np.inf
            for arm in range(losses.shape[1]):
                loss = losses[t, arm]
                for s in range(switches + 1):
                    total = min(cost[arm, s], least[s]) + loss
                    cost[arm, s] = total
                    following[s + 1] = min(following[s + 1], total)
            least, following = following, least
        totals[index] = least[-1]
        start = end
    return totals
