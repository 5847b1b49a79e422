"""All that the connector needs of a Kafka client. `client.connect` gives an implementation.

Every call returns or fails in bounded time. It fails with `PermissionError` when the brokers
refuse our credentials or rights, and otherwise with `KafkaError`. After a failure, close the
object and make another.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

Headers = Sequence[tuple[str, bytes]]
Record = tuple[bytes | None, bytes | None]
"""A key and a value."""


class KafkaError(ConnectionError):
    """A call to Kafka failed or timed out. A later one may succeed."""


class TopicPartition(NamedTuple):
    """One partition of one topic."""

    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}/{self.partition}"


class Batch(NamedTuple):
    """Committed records of one partition, as parallel lists.

    `next_offset` also passes transaction markers and aborted records, so a batch may be empty.
    """

    offsets: list[int]
    keys: list[bytes | None]
    values: list[bytes | None]
    next_offset: int


class Committed(NamedTuple):
    """A group's next offset in a partition, and the text kept beside it.

    The metadata may come back with stray characters after it, so it must mark its own end.
    """

    offset: int
    metadata: str = ""


class Assignment(NamedTuple):
    """A member's partitions in one generation of its group, and the client's record of that."""

    partitions: frozenset[int]
    group_metadata: Any


class Reader(Protocol):
    """A `read_committed` consumer outside any group."""

    def assign(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Read just these partitions, from these offsets. `poll` fails on one that has aged out."""

    def poll(self, timeout: float) -> dict[TopicPartition, Batch]:
        """Return as soon as there is something, or empty after `timeout` seconds."""

    def close(self) -> None: ...


class Writer(Protocol):
    """An idempotent producer. `begin` and `commit` need a transactional id."""

    def send(self, tp: TopicPartition, records: Iterable[Record], headers: Headers = ()) -> None:
        """Queue records, each with these headers."""

    def flush(self) -> None:
        """Wait until all that was sent is stored, and fail if any record is not."""

    def begin(self) -> None: ...

    def send_offsets(
        self, offsets: Mapping[TopicPartition, Committed], assignment: Assignment
    ) -> None:
        """Add offsets to the transaction. Fails if the group has moved on from `assignment`."""

    def commit(self) -> None:
        """Flush, and commit the transaction."""

    def close(self) -> None:
        """Drop whatever is not flushed. An open transaction is never committed."""


class Member(Protocol):
    """A member of the workers' group, which shares out one topic's partitions but reads none."""

    def poll(self) -> Assignment | None:
        """Take part in any rebalance. None while one is under way: call again at once."""

    def close(self) -> None:
        """Leave the group."""


class Client(Protocol):
    """One cluster: its topics and offsets, and a source of readers, writers and members."""

    def partition_counts(self, topics: Collection[str]) -> dict[str, int]:
        """Of those topics that exist."""

    def create_topic(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        """Do nothing if it exists. Other brokers may take a moment to learn of it."""

    def topic_config(self, topic: str) -> dict[str, str]:
        """The settings in force, defaults included."""

    def first_offsets(
        self, topic_partitions: Collection[TopicPartition]
    ) -> dict[TopicPartition, int]: ...

    def end_offsets(
        self, topic_partitions: Collection[TopicPartition]
    ) -> dict[TopicPartition, int]:
        """High watermarks, which lie beyond any open transaction."""

    def committed(
        self, topic_partitions: Collection[TopicPartition]
    ) -> dict[TopicPartition, Committed]:
        """The offsets of the workers' group, where it has any."""

    def set_committed(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Move the group's offsets. Fails while it has members."""

    def member_count(self) -> int:
        """How many workers are in the group."""

    def reader(self, wait: float = 0.5) -> Reader:
        """An idle reader asks the broker every `wait` seconds; `assign` may take as long."""

    def writer(self, transactional_id: str | None = None) -> Writer:
        """Taking a transactional id fences its last holder, and ends that one's transaction."""

    def member(self, topic: str) -> Member: ...

    def close(self) -> None: ...
