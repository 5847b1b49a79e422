"""Create the topics of a name, and refuse ones that would lose data."""

import time
from contextlib import closing
from typing import NamedTuple

from .checkpoints import PARTITIONS_KEY, saved_partitions
from .interface import Client, KafkaError, TopicPartition
from .settings import KafkaSettings

# Small segments roll soon, and only rolled segments are compacted.
_COMPACTED = {"cleanup.policy": "compact", "segment.bytes": str(32 * 1024 * 1024)}
_LEAST_MESSAGE_BYTES = 1_000_000
# Room for the largest record that a default topic takes, and our headers.
_REJECTED = {"cleanup.policy": "delete", "max.message.bytes": str(1024 * 1024 + 16 * 1024)}


class Layout(NamedTuple):
    """How many partitions share the keys, each topic's own count, and its largest record."""

    partitions: int
    counts: dict[str, int]
    message_bytes: dict[str, int]


def prepare_topics(client: Client, settings: KafkaSettings) -> Layout:
    """Safe to call from several workers at once."""
    names = (*settings.own_topics, *settings.source_topics)
    counts = client.partition_counts(names)
    for topic in settings.source_topics:
        if topic not in counts:
            raise ValueError(f"source topic {topic!r} does not exist; create it, or fix its name")
    message_bytes = {t: _check(client, settings, t) for t in settings.own_topics if t in counts}
    saved = saved_partitions(client, settings)
    existing = counts.get(settings.checkpoints_topic) or counts.get(settings.events_topic)
    partitions = saved or settings.partitions or existing or 1
    _check_counts(settings, partitions, counts)

    missing = [topic for topic in settings.own_topics if topic not in counts]
    for topic in missing:
        client.create_topic(topic, partitions, _config_for(settings, topic))
    deadline = time.monotonic() + settings.timeout
    while len(counts) < len(names):
        if time.monotonic() > deadline:
            raise KafkaError(f"topics {missing} were created, but the brokers do not list them")
        time.sleep(0.02)
        counts = client.partition_counts(names)
    message_bytes |= {topic: _check(client, settings, topic) for topic in missing}
    _check_counts(settings, partitions, counts)

    if saved is None:
        with closing(client.writer()) as writer:
            record = (PARTITIONS_KEY, b"%d" % partitions)
            writer.send(TopicPartition(settings.checkpoints_topic, 0), [record])
            writer.flush()
    return Layout(partitions, counts, message_bytes)


def _config_for(settings: KafkaSettings, topic: str) -> dict[str, str]:
    if topic in (settings.checkpoints_topic, settings.policies_topic):
        return _COMPACTED
    return _REJECTED if topic == settings.rejected_topic else {"cleanup.policy": "delete"}


def _check(client: Client, settings: KafkaSettings, topic: str) -> int:
    """Refuse a topic whose settings would lose records. Return its largest record's size."""
    config = client.topic_config(topic)
    policy, needed = config["cleanup.policy"], _config_for(settings, topic)["cleanup.policy"]
    if policy != needed:
        raise ValueError(
            f"topic {topic} has cleanup.policy={policy}, under which Kafka would drop records "
            f"that are still needed; set cleanup.policy={needed}"
        )
    limit = int(config["max.message.bytes"])
    if limit < _LEAST_MESSAGE_BYTES:
        raise ValueError(
            f"topic {topic} has max.message.bytes={limit}, too small for our records; "
            f"set it to {_LEAST_MESSAGE_BYTES} or more"
        )
    return limit


def _check_counts(settings: KafkaSettings, partitions: int, counts: dict[str, int]) -> None:
    if settings.partitions not in (None, partitions):
        raise ValueError(
            f"{settings.name} keeps its keys in {partitions} partitions, not "
            f"{settings.partitions}; leave partitions out, or export the state and import it "
            "under a new name"
        )
    for topic in (settings.events_topic, settings.checkpoints_topic):
        if counts.get(topic, partitions) < partitions:
            raise ValueError(
                f"topic {topic} has {counts[topic]} partitions, fewer than the {partitions} "
                "that share the keys; add partitions to it"
            )
