"""Replays, their baselines and their pictures."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from streambandit import priors
from streambandit.evaluation import best_sequence_losses, compare
from streambandit.evaluation.plots import plot
from streambandit.evaluation.river_policies import unit_rewards
from streambandit.learner import Learner

MEANS = np.repeat([[30.0, 60, 70], [80, 60, 20]], 600, axis=0)
LATENCY = MEANS + np.random.default_rng(0).normal(0, 5, MEANS.shape)


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=4), elements=st.integers(-9, 9)),
    st.integers(0, 4),
)
def test_the_best_sequence_equals_a_search_of_all_sequences(losses, switches):
    rounds, arms = losses.shape
    expected = [
        min(
            losses[range(end), sequence].sum()
            for sequence in product(range(arms), repeat=end)
            if sum(a != b for a, b in pairwise(sequence)) <= switches
        )
        for end in range(1, rounds + 1)
    ]
    assert best_sequence_losses(losses, switches, np.arange(1, rounds + 1)).tolist() == expected


def test_a_search_past_the_limit_is_refused_at_once():
    with pytest.raises(ValueError, match="at most 300"):
        best_sequence_losses(np.broadcast_to(0.0, (10**6, 100)), 5000)


def test_scores_are_the_means_of_plain_decide_and_learn_loops():
    means = []
    for seed in 3, 4:
        learner, made = Learner(range(3), seed=seed), []
        for t in range(len(LATENCY)):
            made.append(learner.decide())
            if t >= 7:
                learner.learn(made[t - 7], LATENCY[t - 7, made[t - 7].arm])
        means.append(LATENCY[range(len(made)), [decision.arm for decision in made]].mean())
    result = compare(LATENCY, seed=3, seeds=2, delay=7, switches=1, river=False)
    default = result["default"]
    assert default.mean == pytest.approx(np.mean(means))
    assert default.interval[1] - default.mean == pytest.approx(12.706 * np.ptp(means) / 2, 1e-3)
    assert result.uniform.mean == pytest.approx(LATENCY.mean())
    assert (result.best_arm, result.best_fixed.mean) == ("2", pytest.approx(LATENCY[:, 2].mean()))
    best = LATENCY[:600, 0].sum() + LATENCY[600:, 2].sum()
    assert default.regret[-1] == pytest.approx(default.mean * len(LATENCY) - best)


def test_rewards_give_the_same_play_in_their_own_units():
    losses = compare(LATENCY, seeds=1)
    rewards = compare(-LATENCY, seeds=1, higher_is_better=True)
    assert [s.mean for s in rewards.scores] == pytest.approx([-s.mean for s in losses.scores])


def test_every_river_policy_learns_whatever_the_units():
    result = compare(LATENCY * 1e6 + 1e9, seeds=1)
    rivers = [score for score in result.players if score.kind == "river"]
    assert len(rivers) == 3
    assert all(score.mean < result.best_fixed.mean for score in rivers)


def test_river_waits_for_late_losses_too():
    prompt, late = (compare(LATENCY, seeds=1, delay=delay) for delay in (0, 300))
    assert late["River UCB"].mean > prompt["River UCB"].mean + 5


def test_neither_an_outlier_nor_rare_clicks_flatten_rivers_rewards():
    spiked = LATENCY.copy()
    spiked[5, 1] = 1e9
    assert unit_rewards(spiked).std() > 0.2
    clicks = np.zeros((1000, 2))
    clicks[3, 1] = -1
    np.testing.assert_array_equal(unit_rewards(clicks), -clicks)


def test_river_is_left_out_of_a_large_table_unless_asked_for():
    assert [score.name for score in compare(np.tile(LATENCY, (40, 1))).players] == ["default"]


def test_a_chosen_prior_is_played_beside_the_default():
    exact = {"prior": priors.Static(), "learning_rate": 0.01, "loss_range": (-10, 110)}
    result = compare(LATENCY, bandits={"Exp3": exact}, river=False)
    assert result["default"].mean < result["Exp3"].mean < result.uniform.mean


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [4, 64])
def test_a_picture_shows_names_as_they_are_and_never_as_boxes(tmp_path, count):
    awkward = [r"$\bad{$", "_Москва", "\U000f0000", "<b>&"]
    arms = [f"{awkward[i * 4 // count]}{i}" for i in range(count)]
    result = compare(np.random.default_rng(0).random((50, count)), arms=arms, river=False)
    top, bottom = plot(result, tmp_path / "replay.png").axes
    shown = [label.get_text() for label in [*top.get_yticklabels(), *top.get_legend().get_texts()]]
    assert {arms[0], arms[count // 4], f"arm {count // 2 + 1}"} <= set(shown)
    assert bottom.get_lines()[0].get_ydata()[-1] == result["default"].regret[-1]
    assert (tmp_path / "replay.png").read_bytes().startswith(b"\x89PNG")
