"""One worker on a real broker."""

import json
import logging
import os
import time

import pytest
from confluent_kafka import TopicPartition as ConfluentPartition
from confluent_kafka.admin import NewPartitions, NewTopic
from kafka_rig.cluster import wait_for
from kafka_rig.traffic import counts_of, replayed

from streambandit.errors import StateError
from streambandit.stream import pages, transfer
from streambandit_connectors.kafka import Worker, restore
from streambandit_connectors.kafka.checkpoints import read_checkpoints
from streambandit_connectors.kafka.interface import TopicPartition
from streambandit_connectors.kafka.shard import OFFSET_METADATA
from streambandit_connectors.monitor import Monitor


def requests(numbers, keys=5):
    return [{"type": "request", "key": f"k{n % keys}", "id": f"r{n}"} for n in numbers]


def losses(numbers, keys=5):
    return [{"type": "loss", "key": f"k{n % keys}", "id": f"r{n}", "loss": n % 7} for n in numbers]


def serve(app, events=(), monitor=None):
    """Start a worker, let it catch up, and stop it."""
    app.send(events)
    with app.running(monitor):
        app.settle()


def create(app, topic, partitions=1, **config):
    config = {name.replace("_", "."): value for name, value in config.items()}
    app.admin.create_topics([NewTopic(topic, partitions, config=config)])[topic].result()
    wait_for(lambda: app.client.partition_counts([topic]), "the topic")


def grow(app, topic, partitions):
    app.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
    wait_for(lambda: len(app.topic_partitions(topic)) == partitions, "the new partitions")


def test_a_restarted_worker_goes_on_as_if_unbroken(new_app, client_name):
    app = new_app(client=client_name, partitions=2).prepare()
    serve(app, [*requests(range(100)), *losses(range(50))])
    serve(app, [*losses(range(100)), *requests(range(99, 200))])
    assert counts_of(app) == {"decisions": 200, "losses": 100, "repeats": 51}
    assert sorted(map(json.dumps, app.decisions())) == sorted(map(json.dumps, replayed(app)[1]))


def test_poison_is_set_aside_unchanged_with_its_position(new_app, client_name):
    app = new_app(client=client_name).prepare()
    large, huge = os.urandom(1_040_000), bytes(3_000_000)
    roomy = {"message.max.bytes": 4_000_000}
    app.send([None, b"", b"\xff\xfe", b'[{"type": "request", "id": "1"}, {"type": "lost"}]'])
    app.send([large], producer=app.new_producer(**roomy), key=b"\xff" * 2000)
    app.send([huge], producer=app.new_producer(**roomy, **{"compression.type": "zstd"}))
    serve(app, [{"type": "request", "id": "2"}])

    assert [decision["id"] for decision in app.decisions()] == ["1", "2"]
    rejected = app.read(app.kafka.rejected_topic)
    assert [message.value() for message in rejected[:3]] == [
        b"\xff\xfe",
        b'{"type": "lost"}',
        large,
    ]
    headers = [dict(message.headers()) for message in rejected]
    assert [header["offset"] for header in headers] == [b"2", b"3", b"4", b"5"]
    assert (headers[1]["topic"].decode(), headers[1]["partition"]) == (app.kafka.events_topic, b"0")
    assert b"lost" in headers[1]["reason"]
    assert (headers[3]["code"], headers[3]["truncated_from"]) == (b"too_large", b"3000000")


def test_lost_or_rewound_group_offsets_relearn_nothing(new_app):
    app = new_app().prepare()
    unguarded = {"type": "loss", "arm": "a", "probability": 0.5, "loss": 1}
    serve(app, [unguarded] * 10)
    app.client.set_committed({TopicPartition(app.kafka.events_topic, 0): 0})
    serve(app, [unguarded])
    app.admin.delete_consumer_groups([app.kafka.name])[app.kafka.name].result()
    serve(app, [unguarded])
    assert counts_of(app) == {"losses": 12}


def test_input_that_aged_out_is_reported_and_counted(new_app, client_name, caplog):
    class Counting(Monitor):
        gaps = ()

        def skipped(self, records):
            self.gaps += (records,)

    app, monitor = new_app(client=client_name).prepare(), Counting()
    serve(app, requests(range(5)))
    app.send(requests(range(5, 20)))
    end = app.client.end_offsets(app.topic_partitions(app.kafka.events_topic)).popitem()[1]
    cut = ConfluentPartition(app.kafka.events_topic, 0, end - 5)
    next(iter(app.admin.delete_records([cut]).values())).result()
    serve(app, monitor=monitor)
    assert [d["id"] for d in app.decisions()] == [f"r{n}" for n in (*range(5), *range(15, 20))]
    assert monitor.gaps == (end - 10,)
    assert "aged out of the log" in caplog.text


@pytest.mark.parametrize(
    ("role", "config", "message"),
    [
        ("checkpoints", {"cleanup_policy": "delete"}, "set cleanup.policy=compact"),
        ("checkpoints", {"cleanup_policy": "compact,delete"}, "set cleanup.policy=compact"),
        ("events", {"cleanup_policy": "compact"}, "set cleanup.policy=delete"),
        ("decisions", {"max_message_bytes": "5000"}, "max.message.bytes=5000"),
    ],
)
def test_a_topic_that_would_lose_data_is_refused_by_setting(
    new_app, client_name, role, config, message
):
    app = new_app(client=client_name)
    create(app, f"{app.kafka.name}.{role}", **config)
    with pytest.raises(ValueError, match=message):
        Worker(app.settings, app.kafka).run()


def test_more_partitions_never_split_or_reset_a_learner(new_app, client_name):
    app = new_app(client=client_name, partitions=2).prepare()
    serve(app, requests(range(100), keys=20))
    grow(app, app.kafka.checkpoints_topic, 5)
    with app.running():
        app.send(losses(range(10), keys=20))
        app.settle()
        grow(app, app.kafka.events_topic, 5)
        app.send(losses(range(10, 100), keys=20), producer=app.new_producer())
        app.settle()
    assert counts_of(app) == {"decisions": 100, "losses": 100}
    keys = [key for records in app.saved() for key in transfer.describe(records).keys]
    assert [key.rounds for key in keys] == [5] * 20

    app.kafka.partitions = 5
    with pytest.raises(ValueError, match="keeps its keys in 2 partitions, not 5"):
        Worker(app.settings, app.kafka).run()


def test_damaged_mismatched_or_missing_state_is_refused_and_left_alone(new_app):
    app = new_app().prepare()
    serve(app, requests(range(10)))
    [records], topic = app.saved(), app.kafka.checkpoints_topic

    def is_refused(message):
        before = app.saved()
        with pytest.raises(StateError, match=message):
            Worker(app.settings, app.kafka).run()
        assert app.saved() == before

    app.stream |= {"learning_rate": 0.1, "loss_range": (0, 9)}
    is_refused("learning_rate")
    del app.stream["learning_rate"], app.stream["loss_range"]
    name, value = max(records.items())
    app.send([value[:-1] + bytes([value[-1] ^ 1])], topic, key=name)
    is_refused(f"{topic}/0")
    for name in records:
        app.send([None], topic, key=name)
    is_refused("is empty, but group")


def test_many_updates_to_one_key_leave_little_to_restore(new_app):
    app = new_app({"max_remembered": 10}).prepare()
    loss = {"type": "loss", "arm": "a", "probability": 0.5, "loss": 1}
    arms = {"type": "arms", "arms": ["a", *map(str, range(1000))]}
    app.send([arms])
    with app.running():
        for _ in range(40):
            app.send([json.dumps([loss] * 500).encode()])
            app.settle()
    events = TopicPartition(app.kafka.events_topic, 0)
    hint = int(OFFSET_METADATA.match(app.client.committed([events])[events].metadata)[1])
    [whole], needed = app.saved(), read_checkpoints(app.client, app.kafka, {0: hint})[0]
    assert needed.end - hint < needed.end / 2
    assert pages.read(needed.records).keys == pages.read(whole).keys
    assert counts_of(app) == {"losses": 20_000}


def test_a_learner_larger_than_a_record_survives_a_restart(new_app, client_name, caplog):
    arms = [f"beam-{n:020}" for n in range(70_000)]
    app = new_app({"arms": arms}, client=client_name).prepare()
    serve(app, [*requests(range(3), keys=1), *losses(range(2), keys=1)])
    assert len(pages.read(app.saved()[0]).keys["k0"].state) > 1 << 20
    serve(app, [*losses([2], keys=1), *requests(range(3, 6), keys=1)])
    assert app.decisions() == replayed(app)[1]
    assert "has no policy" in caplog.text


def test_a_long_restore_does_not_get_a_worker_evicted(new_app, client_name, monkeypatch, caplog):
    def slow_engine(*arguments, engine=restore.Engine):
        time.sleep(3)
        return engine(*arguments)

    app = new_app(client=client_name, session_timeout=2).prepare()
    monkeypatch.setattr(restore, "Engine", slow_engine)
    caplog.set_level(logging.INFO, "streambandit_connectors")
    serve(app, requests(range(3)))
    assert caplog.text.count("restored") == 1
    assert "starting again" not in caplog.text


def test_policies_that_a_stopped_worker_still_owed_are_published_by_the_next(new_app):
    app = new_app(policies_per_second=1).prepare()
    serve(app, [*requests(range(9000), keys=9000), *losses(range(9000), keys=9000)])
    with app.running():
        wait_for(lambda: len(app.policies()) == 9000, "all policies")
    assert {policy["rounds"] for policy in app.policies().values()} == {1}


def test_an_idle_worker_expires_decisions_and_retires_keys(new_app, client_name):
    app = new_app({"expire_after": 0.5, "retire_after": 0.5}, client=client_name).prepare()
    app.send(requests(range(10)))
    with app.running():
        wait_for(lambda: counts_of(app)["retired"] == 5, "keys to retire")
    assert counts_of(app) == {"decisions": 10, "expiries": 10, "retired": 5}
    assert app.policies() == {}
