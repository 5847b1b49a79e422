"""The Kafka worker beside Quix Streams, and its latency, restore and failover.

Workers are `streambandit run` with default settings and ten arms. The broker, the workers and
the load all share the machine.
"""

import functools
import json
import os
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from kafka_rig import backlog
from kafka_rig.app import CLIENTS, App
from kafka_rig.traffic import counts_of

from . import at_most, faster

EVENTS = 400_000
TARGETS = {"kafka-python": 2, "confluent": 6}
# As (keys, workers). One key has one owner, so a second worker would be idle.
SHAPES = [(1, 1), (100, 1), (100, 2), (100_000, 1), (100_000, 2)]


@functools.cache
def _cost(servers, client, keys, workers, batched=False):
    with backlog.new_app(servers, client) as app:
        cost = backlog.our_cost(app, EVENTS, keys, workers, batched)
        assert counts_of(app)["losses"] >= EVENTS // 2
        return cost


def _warm_up(servers):
    """Let the broker's compiler settle, so that the first figure does not pay for it."""
    _cost(servers, "confluent", 10, 1)


def throughput(servers):
    _warm_up(servers)
    for keys, workers in SHAPES:
        with backlog.new_app(servers, "confluent") as app:
            peer = backlog.peer_cost(app, EVENTS // 2, keys, workers)
        shape = f"{keys:,} key{'s' * (keys > 1)}, {workers} worker{'s' * (workers > 1)}"
        for client, target in TARGETS.items():
            ours = _cost(servers, client, keys, workers)
            yield faster(f"Kafka event on {client}, {shape}", ours, peer, target)
            if (keys, workers) == (100, 1):
                ours = _cost(servers, client, keys, workers, batched=True)
                yield faster("The same, about 130 events a record", ours, peer, target)


def _round_trips(app, rate, seconds):
    """Milliseconds from each request to its committed decision, which is answered with a loss."""
    producer = app.new_producer(partitioner="murmur2_random", **{"linger.ms": 1})
    topic, total, sent, waits = app.kafka.events_topic, int(rate * seconds), 0, []
    producer.list_topics(topic, 30)
    with closing(app.tail(app.kafka.decisions_topic)) as tail:
        began = time.monotonic()
        while len(waits) < total:
            assert time.monotonic() - began < seconds + 60, "decisions have stopped"
            while sent < min((time.monotonic() - began) * rate, total):
                key = f"key-{sent % 100}"
                producer.produce(topic, f'{{"type":"request","key":"{key}","id":{sent}}}', key)
                sent += 1
            messages, now = tail.poll(0.001), time.monotonic()
            for message in messages:
                id, key = json.loads(message.value())["id"], message.key().decode()
                waits.append(now - began - int(id) / rate)  # From when it was due to be sent.
                loss = f'{{"type":"loss","key":"{key}","id":{id},"loss":{sent % 97}}}'
                producer.produce(topic, loss, key)
            producer.poll(0)
    producer.flush(30)
    return 1000 * np.array(waits)


def _cpu_seconds(worker):
    fields = Path(f"/proc/{worker.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def latency(servers):
    _warm_up(servers)
    for client in CLIENTS:
        events_per_second = 0.1 / _cost(servers, client, 100, 1)
        with backlog.new_app(servers, client) as app:
            worker = app.spawn_cli().wait_until_serving()
            waits = _round_trips(app, events_per_second / 2, seconds=20)
            waits = waits[len(waits) // 2 :]
            what = f"Request to decision on {client}, at {events_per_second:,.0f} events a second"
            yield at_most(f"{what}: median", np.median(waits), 20, " ms")
            yield at_most("The same: 99th percentile", np.percentile(waits, 99), 100, " ms")
            time.sleep(1)
            before = _cpu_seconds(worker)
            time.sleep(6)
            idle = 100 * (_cpu_seconds(worker) - before) / 6
            yield at_most(f"CPU of an idle worker on {client}", idle, 2, "%")


def _seconds_to_answer(app, disturb):
    """From the start of `disturb` until a request in every partition is answered."""
    topic_partitions = app.topic_partitions(app.kafka.events_topic)
    asks = [{"type": "request", "key": key, "id": str(time.time())} for key in "abcdefgh"]
    began = time.monotonic()
    disturb()
    app.send(asks, producer=app.new_producer(partitioner="murmur2_random"))
    ends = app.client.end_offsets(topic_partitions)
    while any(at.offset < ends[tp] for tp, at in app.client.committed(topic_partitions).items()):
        assert time.monotonic() - began < 120, "decisions have stopped"
        time.sleep(0.05)
    return time.monotonic() - began


def restore(servers):
    for client in CLIENTS:
        with backlog.new_app(servers, client) as app:
            load = backlog.events(1_000_000, 100_000, with_losses=False)
            backlog.progress(app, App.spawn_cli, 1, load, batched=True)
            app.workers[0].stop()
            seconds = _seconds_to_answer(app, app.spawn_cli)
            what = f"Start to first decision on {client}, with 100,000 keys and 1,000,000 open"
            yield at_most(what, seconds, 10, " s")


def failover(servers):
    for client in CLIENTS:
        with backlog.new_app(servers, client) as app:
            app.spawn_cli().wait_until_serving()
            for how, target in (("end", 15), ("stop", 5)):
                victim = app.spawn_cli().wait_until_serving()
                _seconds_to_answer(app, lambda: None)
                seconds = _seconds_to_answer(app, getattr(victim, how))
                signal = "kill -9" if how == "end" else "SIGTERM"
                yield at_most(
                    f"Another worker takes over on {client}: {signal}", seconds, target, " s"
                )


PARTS = {part.__name__: part for part in (throughput, latency, restore, failover)}
