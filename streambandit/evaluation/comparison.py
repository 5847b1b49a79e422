"""Replay a table through several players, and set them beside what hindsight allows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from streambandit.decision import Decision
from streambandit.evaluation.columns import Floats, Indices
from streambandit.evaluation.scores import POINTS, Score, Scorer
from streambandit.evaluation.table import Table
from streambandit.evaluation.waits import Waits
from streambandit.learner import Learner

if TYPE_CHECKING:
    from streambandit.evaluation.river_policies import PolicyMaker

Progress = Callable[[str, float], None]

DEFAULT = "default"
UNIFORM = "uniform play"
# River's policies take about five seconds, in all, for this many rounds x arms x seeds.
_QUICK_FOR_RIVER = 500_000


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found. Index it by a player's name."""

    table: Table
    seeds: range
    delay: int
    switches: int
    players: tuple[Score, ...]
    uniform: Score
    best_fixed: Score
    best_sequence: Score
    best_arm: str
    ends: Indices
    waits: Waits | None = None

    @property
    def scores(self) -> tuple[Score, ...]:
        return (*self.players, self.uniform, self.best_fixed, self.best_sequence)

    def __getitem__(self, name: str) -> Score:
        return {score.name: score for score in self.scores}[name]


def compare(
    data: Any,
    *,
    bandits: Mapping[str, Mapping[str, Any]] | None = None,
    river: "bool | Mapping[str, PolicyMaker] | None" = None,
    seed: int = 0,
    seeds: int = 5,
    delay: int = 0,
    rate: float | None = None,
    wait: str | None = None,
    switches: int = 10,
    progress: Progress = lambda name, share: None,
    **table_options: Any,
) -> Comparison:
    """Play the default bandit and its rivals over a table, each seeing only its own arm's value.

    Parameters
    ----------
    data
        A `Table`, or anything that `Table.of` takes, with that method's options.
    bandits
        Further settings to try: a name, and `SwitchingBandit` keywords such as `prior`.
    river
        Whether to play River's policies; by default, if that takes only seconds. Or policies
        of your own: a name, and a function from a seed to a policy for rewards in [0, 1].
    seed, seeds
        The first seed, and how many each player gets.
    delay
        How many later decisions are made before a loss arrives.
    rate, wait
        Instead of `delay`: make `rate` requests a second, and let each loss arrive after a wait
        that equals it. `wait` is the values' unit: `"s"`, `"ms"`, `"us"` or `"ns"`. An empty cell
        that counts as the worst value is never answered, and expires after that long.
    switches
        The most switches that the best sequence may make.
    progress
        Called with a player's name and the share of its work that is done.

    Examples
    --------
    >>> latency = np.repeat([[30.0, 90.0], [90.0, 30.0]], 1000, axis=0)
    >>> result = compare(latency, river=False)
    >>> result.best_sequence.mean < result["default"].mean < 35 < result.best_fixed.mean
    True
    """
    if isinstance(data, Table) and table_options:
        raise TypeError(f"pass {', '.join(table_options)} to Table.of, which built this table")
    table = data if isinstance(data, Table) else Table.of(data, **table_options)
    if seeds < 1 or delay < 0:
        raise ValueError(f"seeds must be 1 or more and delay 0 or more; got {seeds} and {delay}")
    waits = Waits.checked(table, rate, wait, delay)
    if DEFAULT in (bandits or {}):
        raise ValueError(f"the name {DEFAULT!r} is taken; give these settings another")
    settings: dict[str, Mapping[str, Any]] = {DEFAULT: {}, **(bandits or {})}
    for options in settings.values():
        Learner(table.arms, **options)  # Bad settings fail before any long work.
    seed_range = range(seed, seed + seeds)
    progress("best sequence", 0)
    scorer = Scorer(table, switches)
    losses = scorer.losses

    players = list(_play_bandits(table, scorer, settings, seed_range, waits or delay, progress))
    if river or (river is None and losses.size * seeds <= _QUICK_FOR_RIVER):
        policies = river if isinstance(river, Mapping) else None
        players += _play_river(scorer, policies, seed_range, waits or delay, progress)

    by_arm = np.add.reduceat(losses, scorer.starts).cumsum(axis=0)
    best = int(by_arm[-1].argmin())
    switching = f"best sequence, {switches} switch{'' if switches == 1 else 'es'}"
    return Comparison(
        table=table,
        seeds=seed_range,
        delay=delay,
        switches=switches,
        players=tuple(players),
        uniform=scorer.score(UNIFORM, "baseline", [by_arm.mean(axis=1)]),
        best_fixed=scorer.score("best fixed arm", "baseline", [by_arm[:, best]]),
        best_sequence=scorer.score(switching, "baseline", [scorer.best]),
        best_arm=table.arms[best],
        ends=scorer.ends,
        waits=waits,
    )


def _play_bandits(
    table: Table,
    scorer: Scorer,
    settings: Mapping[str, Mapping[str, Any]],
    seeds: range,
    lateness: int | Waits,
    progress: Progress,
) -> Iterator[Score]:
    for name, options in settings.items():
        runs, snapshots = [], None
        for done, seed in enumerate(seeds):
            progress(name, done / len(seeds))
            learner = Learner(scorer.arms, **options, seed=seed)
            if isinstance(lateness, Waits):
                played, chances = _play_waiting(learner, table, lateness, scorer.starts)
                snapshots = snapshots or (scorer.starts, chances)
            else:
                run = learner.play(scorer.losses, delay=lateness, snapshots=0 if done else POINTS)
                played, snapshots = run.arms, snapshots or (run.snapshot_rounds, run.snapshots)
            runs.append(scorer.totals(played))
        yield replace(scorer.score(name, "bandit", runs), snapshots=snapshots)


def _play_waiting(
    learner: Learner, table: Table, waits: Waits, stops: Indices
) -> tuple[Indices, Floats]:
    """The arms played, and every arm's probability before each round in `stops`."""
    values, unanswered = table.values, table.unanswered
    positions: dict[object, int] = {arm: position for position, arm in enumerate(table.arms)}

    def decide() -> tuple[int, Decision]:
        decision = learner.decide()
        return positions[decision.arm], decision

    def report(decision: Decision, row: int, arm: int) -> None:
        if unanswered is not None and unanswered.item(row, arm):
            learner.expire(decision)
        else:
            learner.learn(decision, values.item(row, arm))

    played = np.empty(len(values), np.int64)
    pauses = waits.play(values, decide, report, played, stops.tolist())
    chances = [list(learner.probabilities().values()) for _ in pauses]
    return played, np.array(chances)


def _play_river(
    scorer: Scorer,
    policies: "Mapping[str, PolicyMaker] | None",
    seeds: range,
    lateness: int | Waits,
    progress: Progress,
) -> Iterator[Score]:
    from streambandit.evaluation.river_policies import POLICIES, Player, unit_rewards

    rewards = unit_rewards(scorer.losses)
    played = np.zeros(len(rewards), np.int64)
    for name, make in (policies or POLICIES).items():
        runs = []
        for done, seed in enumerate(seeds):
            player = Player(make(seed), rewards, seed)
            if isinstance(lateness, Waits):
                pauses = player.play_waiting(played, lateness, scorer.losses)
            else:
                pauses = player.play(played, lateness)
            for rounds in pauses:
                progress(name, (done + rounds / len(rewards)) / len(seeds))
            runs.append(scorer.totals(played))
        yield scorer.score(name, "river", runs)
