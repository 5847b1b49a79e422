"""Other people's producers: each partitions, keys and compresses in its own way."""

import json
import shutil
import subprocess
import time
from contextlib import closing

import pytest
from confluent_kafka.admin import NewTopic
from kafka import KafkaProducer
from kafka_rig.cluster import RUN, wait_for
from kafka_rig.traffic import counts_of

from streambandit.stream import transfer
from streambandit_connectors.kafka import Worker
from streambandit_connectors.kafka.ownership import partition_of

CODECS = ("gzip", "snappy", "lz4", "zstd")
KEYS = [f"région-{number}" for number in range(24)]


def events(kind, **fields):
    return [{"type": kind, "key": key, "id": "r", **fields} for key in KEYS]


def pipe(command, events):
    lines = "".join(f"{event['key']}\t{json.dumps(event)}\n" for event in events)
    subprocess.run(command, input=lines.encode(), check=True, timeout=120)


def send_with_java(app, events, codec):
    command = [
        *("java", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8"),
        *("-cp", f"{RUN.parent}/libs/*", "org.apache.kafka.tools.ConsoleProducer"),
        *("--bootstrap-server", app.kafka.servers, "--topic", app.kafka.events_topic),
        *("--reader-property", "parse.key=true", "--compression-codec", codec),
    ]
    pipe(command, events)


def send_with_kcat(app, events):
    pipe(["kcat", "-P", "-b", app.kafka.servers, "-t", app.kafka.events_topic, "-K\t"], events)


def send_with_confluent(app, events):
    app.send(events)


def send_without_keys(app, events):
    app.send([json.dumps(events).encode()], partition=3)


def with_sources(new_app, stream=(), **kafka):
    """An app that reads two existing topics, with partition counts of their own."""
    name = new_app().kafka.name
    app = new_app(stream, source_topics=(f"{name}.asks", f"{name}.outcomes"), **kafka)
    for topic, count in zip(app.kafka.source_topics, (1, 4), strict=True):
        app.admin.create_topics([NewTopic(topic, count)])[topic].result()
        wait_for(lambda topic=topic: app.client.partition_counts([topic]), "the topic")
    return app.prepare()


def test_a_keys_events_reach_one_learner_however_clients_partition(new_app, java):
    senders = [
        send_with_confluent,
        send_without_keys,
        *[send_with_kcat] * bool(shutil.which("kcat")),
    ]
    app = new_app(partitions=4).prepare()
    asks = [event | {"id": n} for n in range(len(senders)) for event in events("request")]
    send_with_java(app, asks, "snappy")
    log = app.read(app.kafka.events_topic)
    assert all(m.partition() == partition_of(m.key().decode(), 4) for m in log)
    for number, send in enumerate(senders):
        send(app, events("loss", id=number, loss=1))
    with app.running():
        app.settle()
    assert counts_of(app) == {"decisions": len(asks), "losses": len(asks)}
    keys = [key for records in app.saved() for key in transfer.describe(records).keys]
    assert sorted((key.key, key.rounds) for key in keys) == sorted((k, len(senders)) for k in KEYS)


def test_every_codec_is_read(new_app, client_name):
    app = new_app(client=client_name).prepare()
    for codec in CODECS:
        config = {"compression.type": codec, "linger.ms": 100}
        app.send(events("request", id=f"c-{codec}"), producer=app.new_producer(**config))
        servers = app.kafka.servers
        with KafkaProducer(bootstrap_servers=servers, compression_type=codec) as producer:
            batch = json.dumps(events("request", id=f"p-{codec}")).encode()
            producer.send(app.kafka.events_topic, batch).get(30)
    with app.running():
        app.settle()
    assert counts_of(app) == {"decisions": 2 * len(CODECS) * len(KEYS)}


def test_requests_and_losses_may_come_on_their_own_topics_keyed_by_anything(new_app, client_name):
    app = with_sources(new_app, client=client_name, partitions=2)
    asks, outcomes = app.kafka.source_topics
    with app.running():
        app.send(events("request"), asks, key=b"\x00session")
        app.settle()
        for number, loss in enumerate(events("loss", loss=1)):
            app.send([loss], outcomes, key=str(number))
        app.settle()
    assert counts_of(app) == {"decisions": len(KEYS), "losses": len(KEYS)}
    decisions = app.read(app.kafka.decisions_topic)
    assert all(m.partition() == partition_of(m.key().decode(), 2) for m in decisions)


def test_the_record_key_names_the_learner_only_when_asked(new_app):
    for use_record_key, expected in ((True, set(KEYS)), (False, {"default"})):
        app = new_app(partitions=3, use_record_key=use_record_key).prepare()
        for number, key in enumerate(KEYS):
            app.send([{"type": "request", "id": number}], key=key)
        with app.running():
            app.settle()
        assert {decision["key"] for decision in app.decisions()} == expected


def test_losses_that_wait_in_another_workers_partition_are_not_expired(new_app):
    app = with_sources(new_app, {"expire_after": 0.5}, partitions=2)
    _, outcomes = app.kafka.source_topics
    with app.running():
        with closing(app.client.member(app.kafka.checkpoints_topic)) as stalled:
            wait_for(lambda: (a := stalled.poll()) and len(a.partitions) == 1, "a rebalance")
            [theirs] = stalled.poll().partitions
            ours = [key for key in KEYS if partition_of(key, 2) != theirs]
            waiting = [loss for loss in events("loss", loss=1) if loss["key"] in ours]
            app.send(waiting, outcomes, partition=theirs)
            asked = [ask for ask in events("request") if ask["key"] in ours]
            app.send(asked, partition=1 - theirs)
            wait_for(app.decisions, "decisions")
            for step in range(20):  # Four windows by the clock, and hours by the events' times.
                racing = {
                    "type": "request",
                    "key": ours[0],
                    "id": "r",
                    "time": time.time() + step**3,
                }
                app.send([racing], partition=1 - theirs)
                time.sleep(0.1)
        app.settle()
    assert (counts_of(app)["losses"], counts_of(app)["expiries"]) == (len(ours), 0)


def test_a_missing_source_topic_is_refused_by_name(new_app):
    app = new_app(source_topics=("no-such-topic",))
    with pytest.raises(ValueError, match="'no-such-topic' does not exist"):
        Worker(app.settings, app.kafka).run()
