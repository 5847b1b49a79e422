"""From the arms that a player chose to its mean, interval and regret."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from streambandit.evaluation.columns import Floats, Indices
from streambandit.evaluation.hindsight import best_sequence_losses
from streambandit.evaluation.table import Table

Kind = Literal["bandit", "river", "baseline"]
# Curves and probabilities are kept at this many rounds: about one for every two pixels.
POINTS = 400


@dataclass(frozen=True, eq=False)
class Score:
    """One player's result in the table's units. `interval` is 95% for the mean over seeds."""

    name: str
    kind: Kind
    mean: float
    interval: tuple[float, float] | None
    regret: Floats
    """Mean loss paid above the best sequence, summed up to each of `Comparison.ends`."""
    snapshots: tuple[Indices, Floats] | None = None
    """For a bandit, some rounds of its first seed, and every arm's probability at each."""


class Scorer:
    """Turns the arms that were played into running totals, and those into a score."""

    def __init__(self, table: Table, switches: int) -> None:
        self.arms, self.sign = table.arms, table.sign
        self.losses = table.losses
        rounds = len(self.losses)
        edges = np.linspace(0, rounds, min(rounds, POINTS) + 1).round().astype(np.int64)
        self.starts, self.ends = edges[:-1], edges[1:]
        self.best = best_sequence_losses(self.losses, switches, self.ends)

    def totals(self, played: Indices) -> Floats:
        paid = self.losses[np.arange(len(played)), played]
        return np.add.reduceat(paid, self.starts).cumsum()

    def score(self, name: str, kind: Kind, runs: list[Floats]) -> Score:
        totals = np.array(runs)
        means = self.sign * totals[:, -1] / len(self.losses)
        return Score(name, kind, float(means.mean()), _interval(means), totals.mean(0) - self.best)


def _interval(means: Floats) -> tuple[float, float] | None:
    if len(means) < 2:
        return None
    from scipy.special import stdtrit

    margin = stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / np.sqrt(len(means))
    return float(means.mean() - margin), float(means.mean() + margin)
