"""Which keys' policies to publish, and when.

A policy costs about as much as a decision, so with many keys they go out at a limited rate, the
longest waiting first. The queue lives in memory: after a restore, every key is queued again.
"""

import time
from collections import OrderedDict
from collections.abc import Collection, Iterable, Mapping

from .shard import Shard

# A busy key's policy goes out this often at most.
ROUND_SECONDS = 0.1
# What a worker with no input publishes in one transaction. An event may wait behind it.
IDLE_ROUND = 1000

_Queue = OrderedDict[tuple[int, str], None]


class PolicyQueue:
    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._changed: _Queue = OrderedDict()
        self._restored: _Queue = OrderedDict()
        self._last_round = 0.0

    def __bool__(self) -> bool:
        return bool(self._changed or self._restored)

    def add_restored(self, shard: Shard) -> None:
        self._restored.update(_entries(shard.partition, shard.engine.keys()))

    def add_changed(self, shard: Shard) -> list[str]:
        """Return the keys that went. No restore would find them, so they cannot wait."""
        changed, live = shard.engine.changed_keys, shard.engine.keys()
        self._changed.update(_entries(shard.partition, changed))
        return [key for key in changed if key not in live]

    def take(self, shards: Collection[int], idle: bool) -> Mapping[int, list[str]]:
        """The keys whose turn it is, by partition."""
        now = time.monotonic()
        waited = now - self._last_round
        allowed = int(self._per_second * min(waited, max(1.0, 1 / self._per_second)))
        if idle and len(self._changed) + len(self._restored) > allowed:
            allowed = max(allowed, IDLE_ROUND)
        elif waited < ROUND_SECONDS or not allowed or not self:
            return {}
        self._last_round = now
        # Half each, so that neither queue starves the other.
        restored = min(len(self._restored), max(allowed // 2, allowed - len(self._changed)))
        changed = min(len(self._changed), allowed - restored)
        taken: dict[int, list[str]] = {}
        for queue, count in ((self._restored, restored), (self._changed, changed)):
            for _ in range(count):
                (partition, key), _ = queue.popitem(last=False)
                if partition in shards:
                    taken.setdefault(partition, []).append(key)
        return taken


def _entries(partition: int, keys: Iterable[str]) -> dict[tuple[int, str], None]:
    return {(partition, key): None for key in keys}
