"""What an operator does: run workers, send events, type commands."""

import contextlib
import json
import secrets
from concurrent.futures import ThreadPoolExecutor

from kafka_rig.cluster import wait_for
from typer.testing import CliRunner

from streambandit.stream import Settings
from streambandit_connectors.cli.app import app
from streambandit_connectors.kafka import KafkaSettings, Worker
from streambandit_connectors.kafka.checkpoints import read_to_end
from streambandit_connectors.kafka.client import connect
from streambandit_connectors.kafka.interface import TopicPartition
from streambandit_connectors.kafka.topics import prepare_topics
from streambandit_connectors.monitor import Monitor

ARMS = ["a", "b", "c"]


def fresh_name(servers, **settings):
    return KafkaSettings(servers=servers, name=f"ops-{secrets.token_hex(4)}", **settings)


def prepared(kafka):
    with contextlib.closing(connect(kafka)) as client:
        prepare_topics(client, kafka)
    return kafka


@contextlib.contextmanager
def working(kafka, **settings):
    monitor = Monitor()
    worker = Worker(Settings(ARMS, seed=1, **settings), kafka, monitor)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(worker.run)
        try:
            wait_for(lambda: monitor.is_ready() or running.done(), "the worker")
            if not running.done():
                yield
        finally:
            worker.stop()
            running.result()


def write(kafka, topic, records):
    """All to partition 0, so that workers must forward some."""
    with (
        contextlib.closing(connect(kafka)) as client,
        contextlib.closing(client.writer()) as writer,
    ):
        writer.send(TopicPartition(topic, 0), records)
        writer.flush()


def send(kafka, events):
    write(kafka, kafka.events_topic, [(None, json.dumps(event).encode()) for event in events])


def read(kafka, topic):
    """The topic's events so far, each with its partition, and with arrays unpacked."""
    with contextlib.closing(connect(kafka)) as client:
        starts = {
            TopicPartition(topic, n): 0 for n in range(client.partition_counts([topic])[topic])
        }
        return [
            (tp.partition, event)
            for tp, batch in read_to_end(client, kafka, starts)
            for value in map(json.loads, batch.values)
            for event in (value if isinstance(value, list) else [value])
        ]


def command(*words):
    """Run the command line here, and return all that it printed. Its errors are raised."""
    result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def on(kafka):
    return "--kafka", kafka.servers, "--name", kafka.name


def inspected(*where):
    return json.loads(command("inspect", "--json", *where))


def wait_for_counts(kafka, **least):
    def reached():
        report = inspected(*on(kafka))
        return all(report["counts"].get(name, 0) >= n for name, n in least.items()) and report

    return wait_for(reached, f"counts of {least}")


def history(keys, rounds=20):
    """For each key, losses that make "b" the leader, and a decision that stays open."""
    losses = [
        {"type": "loss", "key": key, "arm": arm, "probability": 1 / 3, "loss": int(arm != "b")}
        for key in keys
        for _ in range(rounds)
        for arm in ARMS
    ]
    return losses + [{"type": "request", "key": key, "id": "open"} for key in keys]


def encoded(events):
    return [json.dumps(event).encode() for event in events]
