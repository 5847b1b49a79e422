"""Logs from delimited files and from our own streams."""

import json

import msgspec
import numpy as np
import pytest

from streambandit.evaluation import evaluate_policy
from streambandit.stream import Engine, Settings, feed
from streambandit_connectors.tables import read_log


def decision(id, arm, probability=0.5, **fields):
    return {"type": "decision", "id": id, "arm": arm, "probability": probability, **fields}


def loss(id, value, **fields):
    return {"type": "loss", "id": id, "loss": value, **fields}


@pytest.fixture
def read(tmp_path):
    def read(*streams, **options):
        paths = [tmp_path / f"{number}.jsonl" for number in range(len(streams))]
        for path, events in zip(paths, streams, strict=True):
            path.write_text("\n".join(e if isinstance(e, str) else json.dumps(e) for e in events))
        return read_log(*paths, **options)

    return read


def test_losses_join_by_key_and_id_in_the_order_of_the_decisions(read):
    decisions = [decision("1", "a", key="eu"), decision("1", "b", key="us"), decision("2", "7")]
    events = [loss(2, 30, arm=7), [loss("1", 20, key="us"), loss("1", 10, key="eu")]]
    expected = [("eu", "a", 0.5, 10), ("us", "b", 0.5, 20), ("default", "7", 0.5, 30)]
    assert list(read(events, decisions).rows()) == expected
    assert list(read(decisions, events, key="us").rows()) == expected[1:2]


def test_what_cannot_be_joined_is_left_out_and_counted(read):
    decisions = [decision("1", "a")] * 2 + [decision("2", "a"), decision("2", "b")]
    events = [loss("1", 10), loss("1", 99), loss("2", 5), loss("9", 5), "{cut", loss("1", "x")]
    log = read([*decisions, decision("3", "b")], events)
    assert log.values.tolist() == [10]
    for count in "repeats: 2", "two decisions: 3", "no decision: 1", "open at the end: 1", "line 5":
        assert count in log.notes[0]


@pytest.mark.parametrize(
    ("empty", "values"), [("worst", [10, 40, 40, 40]), ("skip", [10, 40]), (99, [10, 99, 40, 99])]
)
def test_a_lost_or_timed_out_decision_counts_as_the_setting_says(read, empty, values):
    events = [loss(0, 10), loss(2, 40), {"type": "loss", "id": 3, "timed_out": True}]
    log = read([decision(id, "a") for id in range(4)], events, empty=empty)
    assert (log.values.tolist(), log.empty_cells) == (values, 2)


def test_a_loss_may_bring_its_own_arm_and_probability(read):
    events = [loss(id, 5, arm="a", probability=0.25) for id in ("x", "x", None, None)]
    assert list(read(events).rows()) == [("default", "a", 0.25, 5)] * 3


def test_decisions_alone_are_refused(read):
    with pytest.raises(ValueError, match="give both"):
        read([decision("1", "a")])


def test_an_engines_own_streams_give_each_arms_true_mean(read):
    table = np.random.default_rng(0).normal([30, 50], 5, (3000, 2))
    engine, events, decisions = Engine(Settings(arms=["0", "1"], seed=1, min_share=0.1)), [], []
    for id, row in enumerate(table):
        request = json.dumps({"type": "request", "id": id})
        answers = feed(engine, [request.encode()] * (1 + (id % 10 == 0)), 0.0).decisions
        outcome = json.dumps(loss(id, row[int(answers[0].arm)]))
        feed(engine, [outcome.encode()], 0.0)
        events += [request, outcome]
        decisions += [msgspec.json.encode(answer).decode() for answer in answers]
    log = read(decisions, events)
    assert len(log) == len(table)
    for arm, truth in enumerate(table.mean(axis=0)):
        mean = evaluate_policy(log, arm).self_normalised
        assert truth - 2 < mean.low < truth < mean.high < truth + 2


def test_a_delimited_log_keeps_arm_names_as_text(read):
    lines = ["Export", "Route;P;ms", "007;0,5;12,5", "7;0,25;1.030,5"]
    rows = [("default", "007", 0.5, 12.5), ("default", "7", 0.25, 1030.5)]
    assert list(read(lines, columns=["Route", "P", "ms"]).rows()) == rows
    with pytest.raises(ValueError, match="--columns ARM,PROBABILITY,VALUE"):
        read(lines)
