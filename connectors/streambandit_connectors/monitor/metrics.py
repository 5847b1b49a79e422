"""The Prometheus metrics. Counters move only after a commit, so a retried batch counts once."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from streambandit.stream import REJECTION_CODES

if TYPE_CHECKING:
    from streambandit.stream import Answer, Engine

# Arms and keys come from events, so these bound the series that a producer can cause.
MAX_ARM_LABELS = 100
MAX_WATCHED_KEYS = 10
MAX_WATCHED_ARMS = 20
# No arm has an empty name, so this label cannot be taken for one.
OTHER_ARMS = ""

COMMIT_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30)
RESTORE_BUCKETS = (0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

ENGINE_COUNTS = {
    "decisions": "Decisions made.",
    "losses": "Losses learned.",
    "expiries": "Decisions whose loss never came.",
    "repeats": "Repeated requests and losses, which changed nothing.",
    "retired": "Idle keys forgotten.",
}


class Metrics:
    """One worker's metrics, in a registry of their own."""

    def __init__(self, is_ready: Callable[[], bool]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "streambandit", registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, "streambandit", registry=registry)

        def histogram(name: str, meaning: str, buckets: tuple[float, ...]) -> Histogram:
            return Histogram(name, meaning, (), "streambandit", registry=registry, buckets=buckets)

        self.totals = {name: counter(name, meaning) for name, meaning in ENGINE_COUNTS.items()}
        self.rejections = counter("rejections", "Events refused.", "reason")
        for code in REJECTION_CODES:
            self.rejections.labels(code)  # A series that starts at 0 shows its first rise.
        self.arm_decisions = counter("arm_decisions", "Decisions sent, by arm.", "arm")
        self.failures = counter("failures", "Fresh starts from committed state after an error.")
        self.skipped = counter("skipped_records", "Input offsets that aged out unread.")
        self.forwarded = counter("forwarded_events", "Events passed to their key's partition.")
        self.lag = gauge("lag_records", "Input records not yet committed.", "partition")
        self.keys = gauge("keys", "Keys with a learner.", "partition")
        self.open_decisions = gauge("open_decisions", "Decisions awaiting a loss.", "partition")
        self.probability = gauge("arm_probability", "Policy of a few keys.", "key", "arm")
        self.commit_seconds = histogram("commit_seconds", "Time to commit.", COMMIT_BUCKETS)
        self.restore_seconds = histogram("restore_seconds", "Time to restore.", RESTORE_BUCKETS)
        gauge("ready", "1 when restored and serving.").set_function(is_ready)

        self._counted: dict[int, dict[str, int]] = {}
        self._arm_labels: set[str] = set()
        self._watched: dict[tuple[int, str], list[str]] = {}

    def restored(self, partition: int, engine: Engine, seconds: float) -> None:
        self.restore_seconds.observe(seconds)
        self._counted[partition] = dict(engine.counts)
        self._show_state(partition, engine)

    def committed(self, partition: int, engine: Engine, decisions: Iterable[Answer]) -> None:
        before = self._counted.get(partition, {})
        self._counted[partition] = counts = dict(engine.counts)
        for name, count in counts.items():
            kind, _, reason = name.partition(":")
            counter = self.rejections.labels(reason) if reason else self.totals.get(kind)
            if counter:
                counter.inc(count - before.get(name, 0))
        for arm, count in collections.Counter(map(attrgetter("arm"), decisions)).items():
            if len(self._arm_labels) < MAX_ARM_LABELS:
                self._arm_labels.add(arm)
            self.arm_decisions.labels(arm if arm in self._arm_labels else OTHER_ARMS).inc(count)
        self._show_state(partition, engine)

    def dropped(self, partition: int) -> None:
        self._counted.pop(partition, None)
        for gauge in (self.lag, self.keys, self.open_decisions):
            gauge.remove(partition)
        for key in self._watched_keys(partition):
            for arm in self._watched.pop((partition, key)):
                self.probability.remove(key, arm)

    def _watched_keys(self, partition: int) -> list[str]:
        return [key for owner, key in self._watched if owner == partition]

    def _show_state(self, partition: int, engine: Engine) -> None:
        keys = engine.keys()
        self.keys.labels(partition).set(len(keys))
        self.open_decisions.labels(partition).set(engine.open_decisions)
        for key in islice(keys, MAX_WATCHED_KEYS):
            if len(self._watched) < MAX_WATCHED_KEYS:
                self._watched.setdefault((partition, key), [])
        for key in self._watched_keys(partition):
            self._show_policy(partition, key, engine)

    def _show_policy(self, partition: int, key: str, engine: Engine) -> None:
        policy = engine.policy(key)
        ranked = sorted(zip(policy.probabilities, policy.arms, strict=True)) if policy else []
        likeliest = {arm: probability for probability, arm in ranked[-MAX_WATCHED_ARMS:]}
        for arm in self._watched.pop((partition, key)):
            if arm not in likeliest:
                self.probability.remove(key, arm)
        for arm, probability in likeliest.items():
            self.probability.labels(key, arm).set(probability)
        if policy:
            self._watched[partition, key] = list(likeliest)
