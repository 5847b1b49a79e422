"""Priors on when a strategy leaves an arm, and for which other (the paper's Remark 1)."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from ..arms import Arm, checked_arms
from ..core.weights.transitions import Transitions
from ..errors import PriorError
from ..names import unknown_name
from .base import Prior, checked_count, checked_weight

Successors = Mapping[Arm, Iterable[Arm]]


class LastSwitch(Prior):
    """The weight of a switch depends on how long the strategy has been on its arm.

    Parameters
    ----------
    hazard
        `hazard[k - 1]` is the weight of a switch after k rounds on an arm. The last entry holds
        from there on.
    successors
        The arms to which each arm may switch, as in `Graph`. Left out, any.
    buckets
        Group ages in buckets of doubling width, each left with weight 1/width, so that cost and
        state grow with the logarithm of the memory. This is a different assignment, in which ages
        are right only on average.
    """

    def __init__(
        self,
        hazard: Iterable[float],
        successors: Successors | None = None,
        buckets: bool = False,
    ) -> None:
        if not isinstance(hazard, Iterable):
            raise PriorError(f"hazard must be a list of weights, one for each age, not {hazard!r}")
        self.hazard = [checked_weight("each hazard", weight) for weight in hazard]
        if not self.hazard:
            raise PriorError("hazard must have at least one entry")
        self.successors = None if successors is None else _checked_successors(successors)
        self.buckets = bool(buckets)

    def _ages(self) -> int:
        return len(self.hazard)

    def _mean_hazard(self, start: int, stop: int) -> float:
        return sum(self.hazard[start:stop]) / (stop - start)

    def _operator(self, arms: tuple[Arm, ...]) -> Transitions:
        last = self._ages() - 1
        starts: Sequence[int] = range(last + 1)
        if self.buckets:
            starts = [*(2**power - 1 for power in range(last.bit_length())), last]
        operator = Transitions(len(arms), rows=len(starts))
        spans = list(pairwise([*starts, last + 1]))
        hazards = [self._mean_hazard(*span) for span in spans]
        ageing = [1 / (stop - start) for start, stop in spans[:-1]] + [0.0]
        keeps = [(1 - hazard) * (1 - age) for hazard, age in zip(hazards, ageing, strict=True)]

        pool = operator.rows
        leaving = [row for row, hazard in enumerate(hazards) if hazard] or [0]
        for row in leaving:
            operator.stay(pool, row, keep=row != leaving[0], gain=hazards[row])
        # Downwards, so that each row is read before it is overwritten.
        for row in range(operator.rows - 1, 0, -1):
            gain = (1 - hazards[row - 1]) * ageing[row - 1]
            operator.stay(row, row - 1, keep=keeps[row], gain=gain)
        if self.successors is None:
            operator.spread(0, pool, keep=keeps[0])
        else:
            operator.link(0, pool, _edges(self.successors, arms), keep=keeps[0])
        return operator

    def _check_names(self, arms: tuple[Arm, ...]) -> None:
        graph = self.successors or {}
        strangers, missing = graph.keys() - set(arms), [arm for arm in arms if arm not in graph]
        if strangers and missing:
            problem = unknown_name("arm", min(strangers, key=str), missing)
            raise PriorError(f"the successors name an {problem}")


class MinDwell(LastSwitch):
    """A strategy stays on an arm for at least `rounds` rounds, so short spells are outliers.

    Parameters
    ----------
    rounds
        The shortest segment.
    rate
        The weight of a switch in each round from then on.
    successors, buckets
        As in `LastSwitch`.
    """

    def __init__(
        self, rounds: int, rate: float, successors: Successors | None = None, buckets: bool = False
    ) -> None:
        self.rounds = checked_count("rounds", rounds, least=1)
        self.rate = checked_weight("rate", rate)
        super().__init__([rate], successors, buckets)

    def _ages(self) -> int:
        return self.rounds

    def _mean_hazard(self, start: int, stop: int) -> float:
        return self.rate if stop == self.rounds else 0.0


class Graph(LastSwitch):
    """The best arm changes only along the edges of a graph.

    Parameters
    ----------
    successors
        The arms to which each arm may switch. An arm with an empty list is never left. An arm that
        the graph does not mention, such as one added later, is linked to and from all others.
    rate
        The weight of a switch in each round.
    """

    def __init__(self, successors: Successors, rate: float) -> None:
        self.rate = checked_weight("rate", rate)
        super().__init__([rate], successors)


def _checked_successors(successors: Successors) -> dict[Arm, list[Arm]]:
    if not isinstance(successors, Mapping):
        raise PriorError(f"successors must map each arm to a list of arms, not {successors!r}")
    graph: dict[Arm, list[Arm]] = {}
    for arm, targets in zip(checked_arms(list(successors)), successors.values(), strict=True):
        if isinstance(targets, str) or not isinstance(targets, Iterable):
            raise PriorError(f"the successors of {arm!r} must be a list, not {targets!r}")
        others = sorted(set(targets) - {arm}, key=str)
        graph[arm] = list(checked_arms(others)) if others else []
    for arm, others in graph.items():
        for other in others:
            if other not in graph:
                raise PriorError(
                    f"{other!r} follows {arm!r} but has no successors of its own; "
                    "check its spelling, or give it an empty list if it is never left"
                )
    return graph


def _edges(graph: dict[Arm, list[Arm]], arms: tuple[Arm, ...]) -> list[tuple[int, int, float]]:
    index = {arm: position for position, arm in enumerate(arms)}
    newcomers = [arm for arm in arms if arm not in graph]
    edges: list[tuple[int, int, float]] = []
    for arm in arms:
        permitted = [*graph[arm], *newcomers] if arm in graph else arms
        targets = [other for other in permitted if other in index and other != arm] or [arm]
        edges += ((index[arm], index[other], 1 / len(targets)) for other in targets)
    return edges
