"""What another policy would have lost, judged from a log; and learning from that log."""

import random
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streambandit.decision import Decision
from streambandit.evaluation.columns import Floats, find_name
from streambandit.evaluation.estimates import Estimate, estimate
from streambandit.evaluation.log import Log
from streambandit.learner import Learner

_PROGRESS_ROWS = 20_000
# More repeats keep up with a live bandit's pace; fewer keep one lucky row from steering it.
_MOST_REPEATS = 8


def evaluate_policy(log: Log, policy: str | int | Mapping[Any, float] | ArrayLike) -> Estimate:
    """Estimate the mean value of a policy that does not learn.

    Parameters
    ----------
    policy
        An arm to play always; or each arm's share of the traffic; or, for each row of the log,
        the probability with which the policy plays that row's arm.

    Examples
    --------
    >>> log = Log.of({"arm": ["a", "b"] * 200, "probability": [0.5] * 400, "loss": [10, 30] * 200})
    >>> evaluate_policy(log, {"a": 3, "b": 1}).self_normalised.value
    15.0
    """
    if isinstance(policy, str | int):
        policy = {policy: 1.0}
    if isinstance(policy, Mapping):
        chances = _shares(log, policy)[log.played]
    else:
        chances = np.asarray(policy, dtype=np.float64)
        if chances.shape != (len(log),) or not ((chances >= 0) & (chances <= 1)).all():
            raise ValueError(f"expected {len(log)} probabilities from 0 to 1, one for each row")
    return estimate(log.values, chances / log.probabilities)


def _shares(log: Log, policy: Mapping[Any, float]) -> Floats:
    shares = np.zeros(len(log.arms))
    for arm, share in policy.items():
        shares[find_name(str(arm), log.arms, "logged arm")] = share
    if not (np.isfinite(shares).all() and shares.min() >= 0 and shares.sum() > 0):
        raise ValueError(f"shares must be 0 or more, and not all 0; got {dict(policy)}")
    return shares / float(shares.sum())


def evaluate_bandit(
    log: Log,
    *,
    seed: int = 0,
    delay: int = 0,
    progress: Callable[[float], None] = lambda share: None,
    **settings: Any,
) -> Estimate:
    """Estimate the mean value of a bandit that starts cold and learns as the log goes by.

    Each key has a learner over the arms logged for it. `settings` are `SwitchingBandit` keywords,
    and `delay` is how many later rows pass before a loss arrives.

    A row's weight is the bandit's probability of the logged arm, over the log's. The bandit then
    learns the row that many times, rounded at random. So it sees each arm about as often as it
    would have chosen it, and gets no exploration that it has not paid for.
    """
    if delay < 0:
        raise ValueError(f"delay must be 0 or more, not {delay}")
    arms_of: dict[str, list[str]] = {key: [] for key in log.keys}
    for pair in np.unique(log.key_of * len(log.arms) + log.played).tolist():
        arms_of[log.keys[pair // len(log.arms)]].append(log.arms[pair % len(log.arms)])
    learners = {key: Learner(arms, **settings) for key, arms in arms_of.items()}
    coin = random.Random(seed).random
    waiting: deque[tuple[int, Learner, Decision, float]] = deque()
    weights = np.empty(len(log))
    for row, (key, arm, logged, loss) in enumerate(log.rows()):
        if row % _PROGRESS_ROWS == 0:
            progress(row / len(log))
        learner = learners[key]
        chance = learner.probabilities()[arm]
        weights[row] = chance / logged
        for _ in range(int(min(chance / logged, _MOST_REPEATS) + coin())):
            waiting.append((row + delay, learner, Decision(arm, chance), loss))
        while waiting and waiting[0][0] <= row:
            _, learner, decision, loss = waiting.popleft()
            learner.learn(decision, loss)
    return estimate(log.values, weights)


def warm_start(bandit: Learner, log: Log) -> None:
    """Teach a `SwitchingBandit` or a `Learner` every row of a log, oldest first."""
    if len(log.keys) > 1:
        raise ValueError(f"the log has {len(log.keys)} keys; pick one with Log.of(..., key=...)")
    names = [str(arm) for arm in bandit.arms]
    own = {arm: bandit.arms[find_name(arm, names, "arm")] for arm in log.arms}
    bandit.model.options.checked_losses(log.losses)  # A refused log teaches nothing.
    for _, arm, probability, loss in log.rows():
        bandit.learn(Decision(own[arm], probability), loss)
