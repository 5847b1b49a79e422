"""Time workers, ours or the peer's, on a backlog that appears all at once."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

from streambandit_connectors.kafka.outputs import pack
from streambandit_connectors.kafka.ownership import partition_of

from .app import App
from .cluster import wait_for

ARMS = [f"provider-{number}" for number in range(10)]
PARTITIONS = 2
# Each loss comes this many requests after its own.
LOSS_DELAY = 1000
QUIX = "quixstreams==3.28.1"


def new_app(servers, client):
    return App(servers, {"arms": ARMS}, client=client, partitions=PARTITIONS).prepare()


def events(count, keys, with_losses=True):
    """Pairs of key and event: requests, and as many losses."""
    draw, requests = random.Random(1), count // 2 if with_losses else count
    for number in range(requests + LOSS_DELAY):
        if number < requests:
            key = b"key-%d" % (number % keys)
            yield key, b'{"type":"request","key":"%b","id":"r%d"}' % (key, number)
        if with_losses and (earlier := number - LOSS_DELAY) >= 0:
            fields = (key := b"key-%d" % (earlier % keys)), earlier, draw.uniform(20, 200)
            yield key, b'{"type":"loss","key":"%b","id":"r%d","loss":%.1f}' % fields


def spawn_peer(app):
    """Quix pins its own confluent-kafka, so it gets an environment of its own, once."""
    home = Path(os.environ.get("QUIX_VENV") or Path(__file__).parents[2] / ".venv" / "quix")
    python = home / "bin" / "python"
    if not any(home.glob("lib/*/site-packages/quixstreams")):
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", QUIX, "river"], check=True)
    state = app.folder / f"quix-{len(app.workers)}"
    arguments = [app.kafka.servers, app.kafka.name, state, ",".join(ARMS)]
    return app.spawn([python, "-P", Path(__file__).with_name("quix_peer.py"), *arguments])


def progress(app, spawn, workers, keyed_events, batched=False):
    """Pairs of seconds and the share of the backlog that warm, idle workers had committed by then.

    The backlog is written in a transaction, whose commit starts the clock.
    """
    for _ in range(workers):
        spawn(app)
    wait_for(lambda: app.client.member_count() == workers, "the workers")
    topic, topic_partitions = app.kafka.events_topic, app.topic_partitions(app.kafka.events_topic)
    for number in range(2):
        for tp in topic_partitions:
            key = next(k for k in "abcdefgh" if partition_of(k, PARTITIONS) == tp.partition)
            warm = {"key": key, "id": f"warm-{number}"}
            pair = [{"type": "request", **warm}, {"type": "loss", "loss": 50, **warm}]
            app.send(pair, partition=tp.partition)
        app.settle()
    starts = app.client.end_offsets(topic_partitions)

    producer = app.new_producer(**{"transactional.id": f"load-{app.kafka.name}", "linger.ms": 20})
    producer.init_transactions(60)
    producer.begin_transaction()
    by_partition = [[] for _ in topic_partitions]
    for key, event in keyed_events:
        by_partition[partition_of(key.decode(), PARTITIONS)].append((key, event))
    for partition, records in enumerate(by_partition):
        if batched:
            records = [(None, array) for array in pack([event for _, event in records], 8000)]
        for key, value in records:
            producer.produce(topic, value, key, partition)
    producer.flush(60)
    ends = app.client.end_offsets(topic_partitions)
    total = sum(ends.values()) - sum(starts.values())
    producer.commit_transaction(60)

    began, samples = time.monotonic(), [(0.0, 0.0)]
    while samples[-1][1] < 1:
        time.sleep(0.04)
        committed = app.client.committed(topic_partitions)
        share = sum(min(committed[p].offset, ends[p]) - starts[p] for p in topic_partitions) / total
        if share > samples[-1][1]:
            samples.append((time.monotonic() - began, share))
        assert all(worker.poll() is None for worker in app.workers), app.workers[-1].log
        assert time.monotonic() - began < 600, "the backlog is stuck"
    return samples[1:]


def our_cost(app, count, keys, workers=1, batched=False):
    """Seconds for each event, up to the last commit."""
    return progress(app, App.spawn_cli, workers, events(count, keys), batched)[-1][0] / count


def peer_cost(app, count, keys, workers=1):
    """The peer's best pace past half way, since its last commit waits for its timer."""
    samples = progress(app, spawn_peer, workers, events(count, keys))
    return min(seconds / share for seconds, share in samples if share >= 0.5) / count
