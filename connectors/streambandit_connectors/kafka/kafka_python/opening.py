"""Open kafka-python's objects with the user's options, and translate its errors."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.net.compat import KafkaNetClient

from ..client import KafkaError
from ..client_options import checked_options, unreachable
from ..settings import KafkaSettings

_KINDS = (KafkaAdminClient, KafkaConsumer, KafkaProducer)
_REFUSALS = (errors.AuthorizationError, errors.SaslAuthenticationFailedError)

# At debug level the admin client logs its whole configuration, passwords included.
logging.getLogger("kafka.admin.client").addFilter(
    lambda record: "with configuration" not in str(record.msg)
)


@contextmanager
def translated(action: str) -> Iterator[None]:
    try:
        yield
    except _REFUSALS as error:
        raise PermissionError(f"Kafka does not let us {action}: {error}") from error
    except errors.KafkaError as error:
        raise KafkaError(f"could not {action}: {error}") from error


def open_client(kind: Any, settings: KafkaSettings, **config: Any) -> Any:
    """A `KafkaAdminClient`, `KafkaConsumer` or `KafkaProducer`, connected."""
    options = checked_options(settings)
    for name in options:
        if not any(name in known.DEFAULT_CONFIG for known in _KINDS):
            raise ValueError(
                f"kafka-python has no option {name!r}; its names are like security_protocol"
            )
    networks = []

    def network(**network_config: Any) -> Any:
        networks.append(KafkaNetClient(**network_config))
        return networks[-1]

    timeout_ms = int(settings.timeout * 1000)
    config = {
        "bootstrap_servers": [server.strip() for server in settings.servers.split(",")],
        "client_id": settings.name,
        "bootstrap_timeout_ms": timeout_ms,
        "request_timeout_ms": max(timeout_ms, 1000),
        "reconnect_backoff_max_ms": 1000,
        "allow_auto_create_topics": False,
        "metrics_enabled": False,
        "kafka_client": network,
        **config,
        **options,
    }
    try:
        with translated("connect"):
            return kind(**{name: config[name] for name in config.keys() & kind.DEFAULT_CONFIG})
    except BaseException as error:
        # A constructor that fails leaves its I/O thread and sockets behind.
        for opened in networks:
            opened.close()
        if isinstance(error.__cause__, errors.KafkaTimeoutError):
            raise KafkaError(unreachable(settings)) from error
        raise
