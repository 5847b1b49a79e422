"""Read the checkpoint topic."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field

from streambandit.errors import StateError

from .interface import Batch, Client, KafkaError, TopicPartition
from .settings import KafkaSettings

PARTITIONS_KEY = b"#partitions"
"""The first record of partition 0. It fixes how keys are shared out, should the topic be grown."""

_FETCH_WAIT = 0.02


@dataclass
class Saved:
    """The live records of one partition, where each lies, and how far the log was read."""

    end: int
    records: dict[str, bytes] = field(default_factory=dict)
    offsets: dict[str, int] = field(default_factory=dict)


def read_to_end(
    client: Client,
    settings: KafkaSettings,
    starts: Mapping[TopicPartition, int],
    on_wait: Callable[[], None] = lambda: None,
) -> Iterator[tuple[TopicPartition, Batch]]:
    """Committed records from `starts` up to the high watermarks.

    The last stable offset would not do: a dead worker's open transaction hides newer state behind
    it. `on_wait` is called between polls, and may raise to give up.
    """
    firsts, ends = client.first_offsets(starts), client.end_offsets(starts)
    starts = {tp: max(start, firsts[tp]) for tp, start in starts.items()}
    unread = {tp: start for tp, start in starts.items() if start < ends[tp]}
    if not unread:
        return
    # Long enough for the broker to time an abandoned transaction out.
    patience = 2 * settings.timeout + 20
    with closing(client.reader(_FETCH_WAIT)) as reader:
        reader.assign(unread)
        last_progress = time.monotonic()
        while unread:
            on_wait()
            for tp, batch in reader.poll(0.2).items():
                if tp in unread:
                    yield tp, batch
                    last_progress = time.monotonic()
                    if batch.next_offset >= ends[tp]:
                        del unread[tp]
            if time.monotonic() - last_progress > patience:
                raise KafkaError(
                    f"could not read {next(iter(unread))} to its end in {patience:g} s: "
                    "its broker is down, or a transaction hangs"
                )


def read_checkpoints(
    client: Client,
    settings: KafkaSettings,
    starts: Mapping[int, int],
    on_wait: Callable[[], None] = lambda: None,
) -> dict[int, Saved]:
    """What each partition holds from the given offset on; give 0 for all of it."""
    saved = {partition: Saved(end=start) for partition, start in starts.items()}
    topic_partitions = {
        TopicPartition(settings.checkpoints_topic, number): at for number, at in starts.items()
    }
    for tp, batch in read_to_end(client, settings, topic_partitions, on_wait):
        found = saved[tp.partition]
        found.end = batch.next_offset
        for offset, key, value in zip(batch.offsets, batch.keys, batch.values, strict=True):
            if key is None or key == PARTITIONS_KEY:
                continue
            name = key.decode(errors="replace")
            if value is None:
                found.records.pop(name, None)
                found.offsets.pop(name, None)
            else:
                found.records[name], found.offsets[name] = value, offset
    return saved


def saved_partitions(client: Client, settings: KafkaSettings) -> int | None:
    """How many partitions share the keys of this name. None before its first start."""
    tp = TopicPartition(settings.checkpoints_topic, 0)
    if not client.partition_counts([tp.topic]):
        return None
    for _, batch in read_to_end(client, settings, {tp: 0}):
        if PARTITIONS_KEY in batch.keys:
            value = batch.values[batch.keys.index(PARTITIONS_KEY)] or b""
            if not value.isdigit():
                raise StateError(f"the partition count in {tp} is damaged: {value[:20]!r}")
            return int(value)
    return None
