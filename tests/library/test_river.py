"""Membership in River: its checks, pipelines, evaluators and model selection."""

import copy
import pickle
import random

import gymnasium
import numpy as np
import pytest
from river import bandit, base, checks, metrics, model_selection, preprocessing, stats, utils

from streambandit import SwitchingBandit, SwitchingPolicy, priors


@pytest.mark.parametrize("options", [{}, {"prior": priors.MinDwell(3, 0.1), "learning_rate": 0.1}])
def test_it_passes_rivers_checks(options):
    estimator = SwitchingBandit(["a", "b"], seed=1, **options)
    checks.check_estimator(estimator)
    assert estimator.clone()._get_params() == estimator._get_params()


def test_a_clone_starts_afresh_and_a_copy_goes_on():
    original = SwitchingBandit(["a", "b"], seed=1)
    fresh = original.to_bytes()
    original.play([[0, 1]] * 50)
    assert original.clone().to_bytes() == fresh
    copies = [pickle.loads(pickle.dumps(original)), copy.copy(original), copy.deepcopy(original)]
    copies.append(original.clone(include_attributes=True))
    expected = original.play([[1, 0]] * 50).arms.tolist()
    assert [each.play([[1, 0]] * 50).arms.tolist() for each in copies] == [expected] * 4


def test_it_learns_as_a_pipelines_last_step():
    pipeline = preprocessing.StandardScaler() | SwitchingBandit(["a", "b"], seed=1)
    for t in range(300):
        pipeline.learn_one({"x": t}, float(pipeline.predict_one({"x": t}) == "a"))
    pipeline.learn_one({"x": 0}, 1.0, arm="a")
    assert pipeline.predict_proba_one({"x": 0})["b"] > 0.9
    assert pipeline.predict_one({"x": 0}, arms=["a"]) == "a"


@pytest.mark.parametrize("name", ["CandyCaneContest-v0", "KArmedTestbed-v0"])
def test_it_beats_random_play_on_rivers_environments(name):
    environment = gymnasium.make(f"river_bandits/{name}", max_episode_steps=1000)
    policies = [SwitchingPolicy(seed=1), bandit.RandomPolicy(seed=1)]
    totals = [0.0, 0.0]
    for step in bandit.evaluate(policies, environment, n_episodes=3, seed=1):
        totals[step["policy_idx"]] += step["reward"]
    assert totals[0] > totals[1]


def test_offline_evaluation_where_most_pulls_get_no_update():
    rng, arms = random.Random(1), list("abcde")
    logged = [rng.choice(arms) for _ in range(10_000)]
    history = [(arms, None, arm, rng.random() < (0.8 if arm == "d" else 0.2)) for arm in logged]
    mean, matches = bandit.evaluate_offline(SwitchingPolicy(seed=1), history, stats.Mean())
    assert mean.get() > 0.7
    assert 1500 < matches < 2500


class Says(base.Regressor):
    def __init__(self, index):
        self.index = index

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.index]


class Votes(base.Classifier):
    def __init__(self, index):
        self.index = index

    def learn_one(self, x, y):
        pass

    def predict_proba_one(self, x):
        return {True: 0.1 + 0.8 * x[self.index], False: 0.9 - 0.8 * x[self.index]}


@pytest.mark.parametrize("burn_in", [0, 10])
@pytest.mark.parametrize(
    "metric",
    [
        metrics.MAE(),
        metrics.RMSE(),
        metrics.R2(),
        metrics.Accuracy(),
        metrics.F1(),
        metrics.LogLoss(),
    ],
    ids=lambda metric: type(metric).__name__,
)
def test_model_selection_follows_the_best_model_through_a_switch(metric, burn_in):
    policy, rng = SwitchingPolicy(burn_in=burn_in, seed=1), random.Random(1)
    regress = isinstance(metric, metrics.base.RegressionMetric)
    selector = model_selection.BanditRegressor if regress else model_selection.BanditClassifier
    model = selector([(Says if regress else Votes)(i) for i in range(3)], metric, policy)
    for best, rounds in ((0, 3000), (2, 1200)):
        pulls = model.policy._counts[best]
        for _ in range(rounds):
            if regress:
                y = rng.gauss(0, 3)
                x = {i: y + rng.gauss(0, 0.3 if i == best else 2) for i in range(3)}
            else:
                y = rng.random() < 0.5
                x = {i: y ^ (rng.random() < (0.05 if i == best else 0.45)) for i in range(3)}
            model.learn_one(x, y)
        assert model.policy._counts[best] - pulls > 0.6 * rounds
        assert model.best_model.index == best


def test_a_policy_takes_the_arms_that_each_pull_offers():
    policy = SwitchingPolicy(reward_obj=utils.Rolling(stats.Mean, window_size=5), seed=1)
    for t in range(900):
        offered = [["a", "b"], np.array(["b", "c"]), ("c", "a", "b")][t % 3]
        arm = policy.pull(offered)
        assert arm in offered
        policy.update(arm, {"a": 1, "b": 2, "c": 3}[arm])
    assert policy.ranking[0] == "c"
    assert "Pulls" in repr(policy)
    resumed = pickle.loads(pickle.dumps(policy))
    assert [resumed.pull(["a", "b"]) for _ in range(9)] == [
        policy.pull(["a", "b"]) for _ in range(9)
    ]


def test_a_refused_reward_changes_nothing():
    policy = SwitchingPolicy(learning_rate=0.1, seed=1)
    arm = policy.pull(range(3))
    with pytest.raises(ValueError, match=r"reward 2 is outside reward_range \(0, 1\)"):
        policy.update(arm, 2)
    assert policy._n == 0
    for _ in range(1000):
        policy.update(arm := policy.pull(range(3)), float(arm == 1))
    assert policy.ranking[0] == 1
