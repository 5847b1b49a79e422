"""Seeded traffic that answers each decision with a loss, and an audit of what came of it."""

import contextlib
import json
import random
import signal
import threading
import time
from collections import Counter

import msgspec

from streambandit.stream import Engine, feed, pages
from streambandit_connectors.kafka.ownership import partition_of

from .cluster import wait_for

MEAN_LOSS = {"a": 0.3, "b": 0.5, "c": 0.7}
# Among the requests, one in this many is bad, and one is a loss with no id to guard it.
ODD_EVERY = 50
# Requests come in bursts: a steady trickle would keep a small machine busy with tiny commits.
BURST_SECONDS = 0.3


class Traffic(threading.Thread):
    """Sends `rate` requests a second, at most `most_open` ahead of `answered`.

    `answered` counts the requests up to the first that lacks a decision.
    """

    def __init__(self, app, rate, keys=40, seed=0, most_open=20_000):
        super().__init__(daemon=True)
        self.app, self.rate, self.keys, self.most_open = app, rate, keys, most_open
        self.sent, self.answered, self.failures = Counter(), 0, []
        self._random = random.Random(seed)
        self._producer = app.new_producer(
            on_delivery=lambda error, _: self.failures.append(error),
            **{"delivery.report.only.error": True},
        )
        self._requesting = self._answering = True

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, failure, *_):
        self._requesting = False
        try:
            if not failure:
                wait_for(lambda: self.answered >= self.sent["request"], "the last decisions", 180)
        finally:
            self._answering = False
            self.join()
        assert self._producer.flush(90) == 0
        assert not self.failures, self.failures[0]

    def wait_for_answers(self, seconds=120):
        """Wait until every request sent up to now, and one more, has its decision."""
        wanted = self.sent["request"] + 1

        def answered():
            assert self.is_alive(), "the traffic has failed"
            for worker in self.app.workers:
                assert worker.poll() in (None, 0, -signal.SIGKILL), worker.log
            return self.answered >= wanted

        wait_for(answered, "decisions to flow", seconds)

    def run(self):
        last, early = time.monotonic(), set()
        with contextlib.closing(self.app.tail(self.app.kafka.decisions_topic)) as tail:
            while self._answering:
                if (waited := time.monotonic() - last) > BURST_SECONDS:
                    last, due = time.monotonic(), int(waited * self.rate)
                    room = self.most_open - (self.sent["request"] - self.answered)
                    for _ in range(min(due, room) if self._requesting else 0):
                        self._request()
                for message in tail.poll(0.02):
                    answer = json.loads(message.value())
                    if not answer["id"].startswith("r"):
                        continue  # Someone else asked, and will report its loss.
                    loss = self._random.gauss(MEAN_LOSS[answer["arm"]], 0.1)
                    self._send("loss", answer["key"], type="loss", id=answer["id"], loss=loss)
                    early.add(answer["id"])
                while f"r{self.answered}" in early:
                    early.remove(f"r{self.answered}")
                    self.answered += 1
                self._producer.poll(0)

    def _request(self):
        key, number = f"k{self._random.randrange(self.keys)}", self.sent["request"]
        self._send("request", key, type="request", id=f"r{number}")
        if number % ODD_EVERY == 0:
            self._send("bad", key, type="loss", id=f"r{number}", loss="high")
            self._send("loss", key, type="loss", arm="b", probability=0.5, loss=0.5)

    def _send(self, kind, key, **event):
        value = msgspec.json.encode({"key": key, **event})
        self._producer.produce(self.app.kafka.events_topic, value, key)
        self.sent[kind] += 1


def counts_of(app):
    """The saved totals, over all partitions."""
    totals = Counter()
    for records in filter(None, app.saved()):
        totals.update(pages.read(records).head.counts)
    return +totals


def replayed(app):
    """An engine for each partition, and all their decisions, from an unbroken run of the log."""
    count, log = app.layout.partitions, app.read(app.kafka.events_topic)
    engines, decisions = [], []
    for number in range(count):
        engine = Engine(app.settings, owns=lambda key, n=number: partition_of(key, count) == n)
        payloads = [message.value() or b"" for message in log if message.partition() == number]
        decisions += msgspec.to_builtins(feed(engine, payloads, None).decisions)
        engines.append(engine)
    return engines, decisions


def audit(app, traffic):
    """Check every guarantee, with at least one worker still running. Stops the workers."""
    app.settle(180)
    engines, _ = replayed(app)
    policies = {key: msgspec.to_builtins(e.policy(key)) for e in engines for key in e.keys()}  # noqa: SIM118
    wait_for(lambda: app.policies() == policies, "the last policies")
    for worker in app.workers:
        if worker.poll() is None:
            worker.stop()

    decisions, sent = app.decisions(), traffic.sent
    answers = Counter(decision["id"] for decision in decisions)
    assert answers == Counter(f"r{n}" for n in range(sent["request"])), "decisions lost or doubled"
    expected = {
        "decisions": sent["request"],
        "losses": sent["loss"],
        "rejected:bad_loss": sent["bad"],
    }
    assert (counts := counts_of(app)) == expected, f"counted {counts}, but sent {expected}"
    assert len(app.read(app.kafka.rejected_topic)) == sent["bad"], "rejections lost or doubled"

    engines, unbroken = replayed(app)
    by_id = {decision["id"]: decision for decision in unbroken}
    assert all(by_id[decision["id"]] == decision for decision in decisions), "decisions differ"
    for engine, records in zip(engines, app.saved(), strict=True):
        ours, theirs = pages.read(records), pages.read(engine.checkpoint())
        assert ours.keys == theirs.keys, "weights differ from those of an unbroken run"
        assert not ours.open, "decisions are still open"
