"""The best that any sequence of arms could have done, knowing the whole table."""

from contextlib import suppress

import numba
import numpy as np

from streambandit.evaluation.columns import Floats, Indices

# Rounds x arms x switches: under a minute of work.
MAX_STEPS = 3 * 10**10
# Stands in for infinity, which fast arithmetic may not meet.
_NEVER = 1e308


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


@numba.njit(fastmath=True)
def _search(losses: Floats, switches: int, ends: Indices) -> Floats:
    # cost[s, m] is the least loss of ending on arm m within s switches, and least[s + 1] its
    # minimum over the arms. Going down in s, least[s] still holds the round before.
    cost = np.zeros((switches + 1, losses.shape[1]))
    least = np.zeros(switches + 2)
    least[0] = _NEVER
    totals = np.empty(len(ends))
    start = 0
    for index, end in enumerate(ends):
        for row in losses[start:end]:
            for s in range(switches, -1, -1):
                staying, switching, lowest = cost[s], least[s], _NEVER
                # Written without min(), which does not compile to vector instructions.
                for arm in range(len(row)):
                    total = (staying[arm] if staying[arm] < switching else switching) + row[arm]
                    staying[arm] = total
                    lowest = total if total < lowest else lowest
                least[s + 1] = lowest
        totals[index] = least[-1]
        start = end
    return totals


with suppress(RuntimeError):  # With no writable folder, every start compiles.
    _search.enable_caching()
