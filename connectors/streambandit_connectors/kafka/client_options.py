"""Users' client options may add to ours, but not undo what the guarantees rest on."""

from collections.abc import Sequence
from typing import Any

from .settings import KafkaSettings

BATCH_BYTES = 256 * 1024
"""A producer's batch: large enough to spread a request's cost, well under the broker's limit."""

RECORD_BYTES = 8 * 1024 * 1024
"""The producer's own limit, set high so that the topic's `max.message.bytes` decides."""

HEARTBEAT_MS = 500
"""How soon a worker hears that another has joined or left."""

_RESERVED = {
    "acks",
    "allow_auto_create_topics",
    "auto_offset_reset",
    "bootstrap_servers",
    "enable_auto_commit",
    "enable_idempotence",
    "enable_partition_eof",
    "group_id",
    "group_protocol",
    "isolation_level",
    "key_deserializer",
    "key_serializer",
    "partition_assignment_strategy",
    "request_required_acks",
    "transactional_id",
    "value_deserializer",
    "value_serializer",
}


def checked_options(settings: KafkaSettings) -> dict[str, Any]:
    options = settings.client_options()
    for name in options:
        if name.replace(".", "_") in _RESERVED:
            raise ValueError(f"client option {name} is set by streambandit itself; leave it out")
    return options


def unreachable(settings: KafkaSettings, causes: Sequence[object]) -> str:
    cause = f" ({causes[-1]})" if causes else ""
    return (
        f"cannot reach Kafka at {settings.servers} within {settings.timeout:g} s{cause}; "
        "check the address, and any TLS and SASL options"
    )
