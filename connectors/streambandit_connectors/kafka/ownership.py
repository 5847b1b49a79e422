"""Which partition owns a key, and which input partitions it reads."""

from collections.abc import Mapping
from functools import lru_cache

from kafka.partitioner.default import murmur2

from .interface import TopicPartition


@lru_cache(maxsize=1 << 17)
def _hash(key: str) -> int:
    return int(murmur2(key.encode())) & 0x7FFFFFFF


def partition_of(key: str, partitions: int) -> int:
    """Where Java's producer and kafka-python put a record with this key.

    >>> partition_of("eu", 8)
    2
    """
    return _hash(key) % partitions if partitions > 1 else 0


def inputs_of(
    partition: int, partitions: int, input_counts: Mapping[str, int]
) -> list[TopicPartition]:
    """The input partitions that one owner reads. Growing a topic moves none of them.

    >>> [str(tp) for tp in inputs_of(1, 2, {"events": 2, "losses": 4})]
    ['events/1', 'losses/1', 'losses/3']
    """
    return [
        TopicPartition(topic, number)
        for topic, count in input_counts.items()
        for number in range(partition, count, partitions)
    ]
