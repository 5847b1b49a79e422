"""Read a name's state from Kafka, and give a name its first state.

Input positions travel inside the state, so that after a move no event is learned twice or missed.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from typing import TypeVar

from streambandit.errors import StateError
from streambandit.stream import pages
from streambandit.stream.events import Reset
from streambandit.stream.json_events import encode
from streambandit.stream.transfer import repartition

from .checkpoints import PARTITIONS_KEY, read_checkpoints, read_to_end, saved_partitions
from .client import connect
from .interface import Client, TopicPartition
from .ownership import partition_of
from .settings import KafkaSettings
from .topics import prepare_topics

Records = dict[str, bytes]
Digest = TypeVar("Digest")

_TOPIC_PARTITION = re.compile(r"([A-Za-z0-9._-]+)/(\d+)")
_WORKERS_TICK = re.compile(rb'\[?\{"type":"tick","time":[^,]+,"delivered":\d+\}')
# A reading can end in the middle of a running worker's commit, which then looks damaged.
_READINGS = 5


def read_partitions(
    settings: KafkaSettings, digest: Callable[[Records], Digest], key: str | None = None
) -> list[Digest]:
    """`digest` of each partition's records, or of those of the one that owns `key`."""
    with closing(connect(settings)) as client:
        count = _partitions(client, settings)
        wanted = range(count) if key is None else [partition_of(key, count)]
        return [_read(client, settings, partition, digest) for partition in wanted]


def export_state(settings: KafkaSettings) -> tuple[Records, list[str]]:
    """All partitions as one engine's records, and what the operator should know."""
    with closing(connect(settings)) as client:
        count = _partitions(client, settings)
        running = client.member_count()
        parts = [_read(client, settings, p, _with_positions) for p in range(count)]
        positions = {name: at for _, found in parts for name, at in found.items()}
        [merged] = repartition([records for records, _ in parts], 1, lambda _: 0, {0: positions})
        if running:
            return merged, ["Its workers are running, so the file is a backup, and already behind."]
        unread = _unread_topics(client, settings, _valid_offsets(client, positions))
        return merged, [f"Topic {topic} has events that no worker has read." for topic in unread]


def import_state(settings: KafkaSettings, records: Records, leave_unread: bool) -> list[str]:
    """Deal the records out to the name's partitions, in one transaction. Returns notes."""
    if (saved := pages.read(records)) is None:
        raise StateError("the state file is empty, so there is nothing to import")
    with closing(connect(settings)) as client:
        _check_vacant(client, settings)
        topic_partitions = _valid_offsets(client, saved.head.positions)
        left = {
            tp: at for tp, at in topic_partitions.items() if tp.topic not in settings.input_topics
        }
        if not leave_unread and (unread := _unread_topics(client, settings, left)):
            raise ValueError(
                f"{', '.join(unread)} has events that this state has not learned, and that "
                f"{settings.name} would never read; add it to source_topics, or pass --leave-unread"
            )
        count = prepare_topics(client, settings).partitions
        positions: dict[int, dict[str, float]] = defaultdict(dict)
        # A file's bookmarks are kept, for a later export.
        positions[0] = {
            n: at for n, at in saved.head.positions.items() if not _TOPIC_PARTITION.fullmatch(n)
        }
        for tp, offset in topic_partitions.items():
            positions[tp.partition % count][str(tp)] = offset
        parts = repartition([records], count, lambda key: partition_of(key, count), positions)
        # Partition 0's id: a worker that starts from here on fences us, or is seen by a check.
        with closing(client.writer(f"{settings.name}-0")) as writer:
            _check_vacant(client, settings)
            writer.begin()
            for partition, part in enumerate(parts):
                tp = TopicPartition(settings.checkpoints_topic, partition)
                for name, value in part.items():
                    writer.send(tp, [(name.encode(), value)])
                writer.flush()
            if client.member_count():
                raise ValueError(f"a worker of {settings.name} has started; nothing was imported")
            writer.commit()
    continued = sorted({tp.topic for tp in topic_partitions.keys() - left.keys()})
    return [
        f"Keys: {len(saved.keys):,}. Open decisions: {len(saved.open):,}. Partitions: {count}.",
        *(f"Workers will go on in {topic} from where this state got to." for topic in continued),
    ]


def request_reset(settings: KafkaSettings, key: str) -> None:
    """Append a reset event for a key that has saved state."""
    with closing(connect(settings)) as client:
        partition = partition_of(key, _partitions(client, settings))
        saved = _read(client, settings, partition, pages.read)
        if saved is None or key not in saved.keys:
            raise ValueError(f"{settings.name} has no key {key!r}; inspect lists those that it has")
        with closing(client.writer()) as writer:
            event = key.encode(), encode(Reset(key))
            writer.send(TopicPartition(settings.events_topic, partition), [event])
            writer.flush()


def _partitions(client: Client, settings: KafkaSettings) -> int:
    if (count := saved_partitions(client, settings)) is None:
        raise ValueError(
            f"{settings.servers} has no state in {settings.checkpoints_topic}; check --name"
        )
    return count


def _read(
    client: Client, settings: KafkaSettings, partition: int, digest: Callable[[Records], Digest]
) -> Digest:
    for _ in range(_READINGS):
        try:
            return digest(read_checkpoints(client, settings, {partition: 0})[partition].records)
        except StateError as error:
            damage = error
    raise StateError(
        f"{TopicPartition(settings.checkpoints_topic, partition)}: {damage}"
    ) from damage


def _with_positions(records: Records) -> tuple[Records, dict[str, float]]:
    saved = pages.read(records)
    return records, saved.head.positions if saved else {}


def _partitions_of(client: Client, topics: Iterable[str]) -> list[TopicPartition]:
    counts = client.partition_counts(names) if (names := set(topics)) else {}
    return [
        TopicPartition(topic, number) for topic, count in counts.items() for number in range(count)
    ]


def _valid_offsets(client: Client, positions: Mapping[str, float]) -> dict[TopicPartition, int]:
    """Saved offsets, less those of a topic that is absent, or shorter and so another one."""
    saved = {
        TopicPartition(match[1], int(match[2])): int(offset)
        for name, offset in positions.items()
        if (match := _TOPIC_PARTITION.fullmatch(name))
    }
    existing = _partitions_of(client, (tp.topic for tp in saved))
    ends = client.end_offsets(existing) if existing else {}
    others = {tp.topic for tp, offset in saved.items() if offset > ends.get(tp, -1)}
    return {tp: offset for tp, offset in saved.items() if tp.topic not in others}


def _unread_topics(
    client: Client, settings: KafkaSettings, positions: Mapping[TopicPartition, int]
) -> list[str]:
    def has_unread(topic: str) -> bool:
        starts = {tp: positions.get(tp, 0) for tp in _partitions_of(client, [topic])}
        values = (v for _, batch in read_to_end(client, settings, starts) for v in batch.values)
        return any(value and not _WORKERS_TICK.match(value) for value in values)

    return list(filter(has_unread, sorted({tp.topic for tp in positions})))


def _check_vacant(client: Client, settings: KafkaSettings) -> None:
    # An old policy in a partition that no longer owns its key would never be replaced.
    for topic in (settings.checkpoints_topic, settings.policies_topic):
        starts = dict.fromkeys(_partitions_of(client, [topic]), 0)
        batches = read_to_end(client, settings, starts) if starts else ()
        if any(key != PARTITIONS_KEY for _, batch in batches for key in batch.keys):
            raise ValueError(
                f"{topic} already holds state, which import never overwrites; choose another "
                "--name, or export it and delete the checkpoints and policies topics first"
            )
    if client.member_count():
        raise ValueError(f"workers of {settings.name} are running; stop them first")
