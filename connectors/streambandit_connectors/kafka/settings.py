"""Where a bandit lives in Kafka, and how to reach it."""

import math
import os
import re
from collections.abc import Iterator
from typing import Any, Literal, get_args

import msgspec

ClientName = Literal["kafka-python", "confluent"]

_ROLES = ("events", "decisions", "rejected", "policies", "checkpoints")
_LEGAL_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")


class KafkaSettings(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """Settings of the Kafka connector.

    Parameters
    ----------
    servers
        Bootstrap brokers, as ``HOST:PORT[,HOST:PORT...]``.
    name
        Workers with one name share the work. It is their group id, and prefixes their topics.
    partitions
        How many workers can share the keys, fixed at the first start. By default the partition
        count of an existing events topic, or else 1.
    replication_factor
        Of the topics that are created. By default the broker's.
    client
        ``"kafka-python"``, or ``"confluent"`` (librdkafka, from the ``confluent`` extra).
    events_topic, decisions_topic, rejected_topic, policies_topic, checkpoints_topic
        By default ``NAME.events`` and so on.
    source_topics
        Existing topics to read events from as well, keyed and partitioned in any way.
    use_record_key
        Take the record's key for an event that names none.
    policies_per_second
        The most policies that a busy worker publishes.
    session_timeout
        Seconds of silence after which a worker's partitions go to the others.
    timeout
        Seconds to wait for the brokers, at the start and at each step of a commit.
    options
        Passed to the client under its own names, such as ``security_protocol`` for kafka-python
        and ``security.protocol`` for confluent. Their values are never shown.
    options_from_env
        Client options whose values are secret: option name to environment variable.

    Examples
    --------
    >>> settings = KafkaSettings(servers="kafka:9092", name="router")
    >>> settings.input_topics
    ('router.events',)
    """

    servers: str
    name: str = "streambandit"
    partitions: int | None = None
    replication_factor: int | None = None
    client: ClientName = "kafka-python"
    events_topic: str = ""
    decisions_topic: str = ""
    rejected_topic: str = ""
    policies_topic: str = ""
    checkpoints_topic: str = ""
    source_topics: tuple[str, ...] = ()
    use_record_key: bool = False
    policies_per_second: float = 2000.0
    session_timeout: float = 8.0
    timeout: float = 15.0
    options: dict[str, Any] = {}
    options_from_env: dict[str, str] = {}

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"\s*[^\s/@]+:\d+\s*", s) for s in self.servers.split(",")):
            raise ValueError("servers must be HOST:PORT, or several with commas between them")
        if self.client not in get_args(ClientName):
            raise ValueError(f"client {self.client!r} is unknown; use kafka-python or confluent")
        if isinstance(self.source_topics, str):
            raise ValueError(f"source_topics is one string; write [{self.source_topics!r}]")
        for number in (
            "partitions",
            "replication_factor",
            "policies_per_second",
            "session_timeout",
            "timeout",
        ):
            value = getattr(self, number)
            if value is not None and not 0 < value < math.inf:
                raise ValueError(f"{number} is {value}; it must be a finite number above 0")
        for role in _ROLES:
            if not getattr(self, f"{role}_topic"):
                setattr(self, f"{role}_topic", f"{self.name}.{role}")
        topics = [*self.own_topics, *self.source_topics]
        for name in (self.name, *topics):
            if not _LEGAL_NAME.fullmatch(name):
                raise ValueError(
                    f"{name!r} cannot name a topic; use 1 to 249 letters, digits, '.', '_' or '-'"
                )
        for topic in topics:
            if topics.count(topic) > 1:
                raise ValueError(f"topic {topic!r} is named twice; give each role its own topic")

    @property
    def own_topics(self) -> tuple[str, ...]:
        """The topics that workers write to, and create when they are missing."""
        return tuple(getattr(self, f"{role}_topic") for role in _ROLES)

    @property
    def input_topics(self) -> tuple[str, ...]:
        """The topics that workers read events from."""
        return (self.events_topic, *self.source_topics)

    def client_options(self) -> dict[str, Any]:
        """The options for the client, secrets included."""
        options = dict(self.options)
        for option, variable in self.options_from_env.items():
            if variable not in os.environ:
                raise ValueError(f"set the environment variable {variable}, for option {option}")
            options[option] = os.environ[variable]
        return options

    def __rich_repr__(self) -> Iterator[tuple[str, Any]]:  # type: ignore[override]
        for field in self.__struct_fields__:
            value = getattr(self, field)
            yield field, dict.fromkeys(value, "...") if field == "options" else value

    def __repr__(self) -> str:
        fields = ", ".join(f"{field}={value!r}" for field, value in self.__rich_repr__())
        return f"KafkaSettings({fields})"
