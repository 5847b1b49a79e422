"""The bandit as one of River's policies."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from river import bandit, metrics
from river.utils.rolling import BaseRolling

from .arms import Arm
from .decision import Decision
from .learner import Learner
from .options import Options
from .priors import Prior


class SwitchingPolicy(bandit.base.Policy):
    """`SwitchingBandit` behind River's `pull` and `update`, which take rewards.

    Arms are added as they are offered, and a pull chooses among those that it is offered.

    Parameters
    ----------
    prior, learning_rate, min_share, seed
        As in `SwitchingBandit`.
    reward_range
        The lowest and the highest reward. With a `learning_rate` it defaults to (0, 1).
    reward_obj
        What River keeps for each arm. If it is a metric, as in `BanditClassifier`, an update takes
        `y_true` and `y_pred`, and the metric's own direction says which is better.
    burn_in
        How many times each arm is pulled before the bandit chooses.

    Examples
    --------
    >>> from streambandit import SwitchingPolicy
    >>> policy = SwitchingPolicy(seed=1)
    >>> for t in range(1000):
    ...     arm = policy.pull(["a", "b"])
    ...     policy.update(arm, float(arm == ("a" if t < 700 else "b")))
    >>> policy.ranking
    ['b', 'a']
    """

    def __init__(
        self,
        *,
        prior: Prior | None = None,
        learning_rate: float | None = None,
        reward_range: tuple[float, float] | None = None,
        min_share: float = 0.0,
        reward_obj: bandit.base.RewardObj | None = None,
        burn_in: int = 0,
        seed: int | None = None,
    ) -> None:
        super().__init__(reward_obj=reward_obj, burn_in=burn_in)
        self.prior, self.learning_rate, self.reward_range = prior, learning_rate, reward_range
        self.min_share, self.seed = min_share, seed
        self._options = Options.checked(prior, learning_rate, reward_range, min_share)
        kept: Any = reward_obj.obj if isinstance(reward_obj, BaseRolling) else reward_obj
        self._score = _SampleScore(kept) if isinstance(kept, metrics.base.Metric) else None
        self._sign = -1.0 if self._score is None or kept.bigger_is_better else 1.0
        self._learner: Learner | None = None
        self._offered: tuple[Arm, ...] = ()
        self._eligible: tuple[Arm, ...] | None = None
        self._latest: dict[Arm, Decision] = {}

    def _learner_with(self, arms: Iterable[Arm]) -> Learner:
        if self._learner is None:
            low, high = sorted(self._sign * end for end in self._options.loss_limits)
            self._learner = Learner(
                dict.fromkeys(arms),
                prior=self.prior,
                learning_rate=self.learning_rate,
                loss_range=self._options.loss_range and (low, high),
                min_share=self.min_share,
                seed=self.seed,
            )
            self._learner.lose_track()  # An update does not say which pull it is for.
        elif new := [arm for arm in dict.fromkeys(arms) if arm not in self._learner.model.index]:
            self._learner.set_arms([*self._learner.arms, *new])
            self._offered = ()
        return self._learner

    def _pull(self, arm_ids: Sequence[Arm]) -> Arm:
        learner, offered = self._learner, tuple(arm_ids)
        if learner is None or offered != self._offered or not offered:
            learner = self._learner_with(offered)
            self._offered = offered
            self._eligible = None if len(set(offered)) == len(learner.model.arms) else offered
        decision = learner.decide(self._eligible)
        self._latest[decision.arm] = decision
        return decision.arm

    def update(self, arm_id: Arm, *reward_args: Any, **reward_kwargs: Any) -> None:
        """Learn an arm's reward, with the probability of its latest pull."""
        if self._score is None:
            reward = reward_args[0] if reward_args else next(iter(reward_kwargs.values()), None)
            reward = self._options.checked_loss(reward, "reward")
        else:
            reward = self._score.of(*reward_args, **reward_kwargs)
        learner, decision = self._learner, self._latest.get(arm_id)
        if learner is None or decision is None:
            # River updates without a pull during burn-in.
            learner = self._learner_with([arm_id])
            decision = Decision(arm_id, learner.probabilities()[arm_id])
        if self._score is None:
            learner.learn(decision, -reward)
        elif math.isfinite(reward):
            low, high = self._options.loss_limits
            learner.learn(decision, self._sign * min(max(reward, low), high))
        else:
            learner.expire(decision)  # The model has diverged.
        super().update(arm_id, *reward_args, **reward_kwargs)

    def _merits(self) -> dict[Arm, float]:
        return {} if self._learner is None else self._learner.merits()

    def _best_arm(self, arm_ids: Iterable[Arm]) -> Arm:
        """The best arm now, where River's own rule gives the best over all time."""
        merits = self._merits()
        return max(arm_ids, key=lambda arm: merits.get(arm, -math.inf))

    @property
    def ranking(self) -> list[Arm]:
        """The arms, from the best now to the worst."""
        merits = self._merits()
        return sorted(merits, key=merits.__getitem__, reverse=True)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"seed": 1}


class _SampleScore:
    """What one sample is worth under a metric."""

    def __init__(self, metric: Any) -> None:
        self.pooled, self.samples = metric.clone(), 0

    def of(self, y_true: Any, y_pred: Any, *args: Any, **kwargs: Any) -> float:
        if isinstance(self.pooled, metrics.base.MeanMetric):
            return float(self.pooled._eval(y_true, y_pred))
        # F1 or R² mean nothing on one sample. Its jackknife pseudo-value, which is how far it moves
        # the metric of all samples, does; for accuracy that is simply 0 or 1.
        before = self.pooled.get()
        self.pooled.update(y_true, y_pred, *args, **kwargs)
        self.samples += 1
        score = float(before + self.samples * (self.pooled.get() - before))
        if not math.isfinite(score):
            self.pooled, self.samples = self.pooled.clone(), 0
        return score
