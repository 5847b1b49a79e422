"""Drives real bytes and a manual clock through an engine, with a dict for a store."""

import json

from streambandit.stream import Engine, Settings, feed, json_events, pages


def request(id, **fields):
    return {"type": "request", "id": id, **fields}


def loss(id, value=1.0, **fields):
    return {"type": "loss", "id": id, "loss": value, **fields}


class Driver:
    def __init__(self, records=(), owns=None, **settings):
        self.settings, self.owns = {"arms": ["a", "b", "c"], "seed": 1, **settings}, owns
        self.records, self.now = dict(records), 1_000_000.0
        self.engine = Engine(Settings(**self.settings), self.records, owns)

    def send(self, *events, at=None):
        self.now = self.now if at is None else 1_000_000.0 + at
        payloads = [e if isinstance(e, bytes) else json.dumps(e).encode() for e in events]
        return feed(self.engine, payloads, self.now)

    def idle(self, seconds):
        """Tick as a worker does, and return the decisions that this brings."""
        decisions, interval = [], self.engine.settings.tick_interval
        for _ in range(round(seconds / interval)):
            self.now += interval
            decisions += self.tick()
        return decisions

    def tick(self):
        """Pass the engine's tick through its bytes, as on Kafka."""
        tick = self.engine.tick(self.now)
        return self.send(json_events.encode(tick)).decisions if tick else []

    def commit(self):
        """Store a checkpoint, and return its size."""
        changes = self.engine.checkpoint()
        merged = self.records | changes
        self.records = {name: data for name, data in merged.items() if data is not None}
        return sum(len(data or b"") for data in changes.values())

    def restart(self, **changed):
        self.commit()
        self.settings |= changed
        self.engine = Engine(Settings(**self.settings), self.records, self.owns)

    def saved(self):
        """All state, in a form that does not depend on how it was cut into pages."""
        self.commit()
        snapshot = pages.read(self.records)
        return snapshot.head, snapshot.keys, snapshot.open, snapshot.closed

    def train(self, losses, rounds=300, **fields):
        for _ in range(rounds):
            id = f"t{self.engine.counts['decisions']}"
            [answer] = self.send(request(id, **fields)).decisions
            assert not self.send(loss(id, losses[answer.arm], **fields)).rejected

    def probabilities(self, key="default"):
        policy = self.engine.policy(key)
        return dict(zip(policy.arms, policy.probabilities, strict=True))

    @property
    def expiries(self):
        return self.engine.counts["expiries"]
