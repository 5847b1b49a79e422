"""Replays in which each loss arrives after a wait that equals it."""

import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import bandit

from streambandit.evaluation import Waits, compare
from streambandit.evaluation.plots import plot
from streambandit.learner import Learner

LATENCY = np.repeat([[30.0, 60, 70], [80, 60, 20]], 400, axis=0)
LATENCY *= np.random.default_rng(0).lognormal(0, 0.4, LATENCY.shape)


@given(st.lists(st.integers(0, 60), min_size=1, max_size=20))
def test_a_call_is_reported_once_before_the_first_request_that_follows_its_end(waits):
    events, values = [], np.array(waits, float)[:, None]

    def decide():
        events.append("decide")
        return 0, None

    def report(ticket, row, arm):
        events.append(row)

    list(Waits(100, "ms").play(values, decide, report, np.empty(len(waits), int), []))
    expected, open_calls = [], []
    for now, wait in enumerate(waits):
        expected += [row for end, row in sorted(open_calls) if end <= 10 * now] + ["decide"]
        open_calls = [call for call in open_calls if call[0] > 10 * now] + [(10 * now + wait, now)]
    assert events == expected


def test_the_score_is_that_of_a_plain_loop_which_expires_empty_cells():
    table = LATENCY.copy()
    table[100:200, 0] = np.nan
    filled = np.nan_to_num(table, nan=np.nanmax(table))
    learner, open_calls, paid, expired = Learner(range(3), seed=2), [], [], 0
    for now, row in enumerate(filled):
        open_calls.sort()
        while open_calls and open_calls[0][0] <= now:
            _, made, decision = open_calls.pop(0)
            if np.isnan(loss := table[made, decision.arm]):
                learner.expire(decision)
                expired += 1
            else:
                learner.learn(decision, loss)
        decision = learner.decide()
        paid.append(row[decision.arm])
        open_calls.append((now + paid[-1] / 2, now, decision))
    result = compare(table, rate=500, wait="ms", seed=2, seeds=1, river=False)
    assert expired
    assert result["default"].mean == pytest.approx(np.mean(paid))


@pytest.mark.parametrize(("empty", "expires"), [("worst", True), (90, False), ("previous", False)])
def test_only_a_cell_that_means_no_reply_expires(monkeypatch, empty, expires):
    table, expired = LATENCY.copy(), []
    table[100:200] = np.nan
    monkeypatch.setattr(Learner, "expire", lambda self, decision: expired.append(decision))
    compare(table, rate=100, wait="ms", empty=empty, seeds=1, river=False)
    assert len(expired) == 100 * expires


def test_waits_that_end_before_the_next_request_change_nothing_for_any_player():
    prompt, waiting = compare(LATENCY, seeds=1), compare(LATENCY, seeds=1, rate=1, wait="ms")
    assert len(waiting.players) == 4
    assert [score.mean for score in waiting.scores] == [score.mean for score in prompt.scores]


def test_river_is_paid_in_the_order_in_which_calls_end():
    rewards = []

    class Noting(bandit.EpsilonGreedy):
        def update(self, arm, reward):
            rewards.append(reward)
            super().update(arm, reward)

    table = np.array([[5.0] * 2, [np.nan] * 2, [1.0] * 2, *[[9.0] * 2] * 8])
    compare(table, rate=1, wait="s", seeds=1, river={"noting": lambda seed: Noting(0.1, seed=seed)})
    assert rewards == pytest.approx([1, 0.45, 0], abs=0.05)


@pytest.mark.parametrize(("unit", "scale"), [("s", 1e-3), ("us", 1e3), ("ns", 1e6)])
def test_a_wait_spans_the_same_requests_in_any_unit(unit, scale):
    assert Waits(200, unit).rounds(35 * scale) == pytest.approx(7)


@pytest.mark.parametrize(("wait", "most"), [(10.0, 12), (1e9, 2)])
def test_only_calls_that_will_end_within_the_table_are_held(wait, most):
    class Ticket:
        pass

    held, counts = weakref.WeakSet(), []

    def decide():
        held.add(ticket := Ticket())
        counts.append(len(held))
        return 0, ticket

    values, played = np.full((2000, 1), wait), np.empty(2000, int)
    list(Waits(1, "s").play(values, decide, lambda *call: None, played, []))
    assert max(counts) <= most


def test_a_replay_with_waits_can_be_drawn():
    result = compare(LATENCY, rate=100, wait="ms", seeds=1, river=False)
    rounds, chances = result["default"].snapshots
    assert chances.shape == (len(rounds), 3)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert plot(result).axes[1].get_lines()[0].get_ydata()[-1] == result["default"].regret[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wait": None}, "--rate needs --wait"),
        ({"rate": None}, "--wait needs --rate"),
        ({"wait": "days"}, "s, ms, us, ns; got 'days'"),
        *(({"rate": rate}, f"above 0; got {rate}") for rate in (0, -1, np.inf, np.nan)),
        ({"delay": 3}, "--wait and --delay"),
        ({"higher_is_better": True}, "--higher-is-better as rewards"),
        ({"empty": -1}, "arm '1' has -1 in round 2"),
    ],
)
def test_senseless_options_are_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        compare([[1, 2], [3, np.nan]], **{"rate": 100, "wait": "ms", **options})
