"""Open kafka-python's objects with the user's options, and translate its errors."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.net.compat import KafkaNetClient
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport

from ..client_options import checked_options, unreachable
from ..interface import KafkaError
from ..settings import KafkaSettings

_KINDS = (KafkaAdminClient, KafkaConsumer, KafkaProducer)
_REFUSALS = (errors.AuthorizationError, errors.SaslAuthenticationFailedError)

# At debug level the admin client logs its whole configuration, passwords included.
logging.getLogger("kafka.admin.client").addFilter(
    lambda record: "with configuration" not in str(record.msg)
)


def _deliver_last_words(transport: Any) -> None:
    """A reply that is read together with the connection's end is dropped, and a broker refuses a
    password in just that way. The next read meets the end again."""
    receive = transport._sock_recv

    def data_first(self: Any) -> tuple[bytes, Exception | None]:
        data, error = receive(self)
        return data, None if data else error

    transport._sock_recv = data_first


_deliver_last_words(KafkaTCPTransport)
_deliver_last_words(KafkaSSLTransport)


@contextmanager
def translated(action: str) -> Iterator[None]:
    try:
        yield
    except _REFUSALS as error:
        raise PermissionError(f"Kafka does not let us {action}: {error}") from error
    except errors.KafkaError as error:
        raise KafkaError(f"could not {action}: {error}") from error


class _WatchedNetwork:
    """Keeps why connections fail. Bootstrap only logs that, and retries even a wrong password."""

    def __init__(self) -> None:
        self.failures: list[Exception] = []
        self._client: Any = None

    def open(self, **config: Any) -> Any:
        self._client = KafkaNetClient(**config)
        # The option of this name is accepted but not passed on. A deleted topic would come back,
        # with the broker's default retention.
        self._client._manager.cluster.config["allow_auto_create_topics"] = False
        connect = self._client._manager.get_connection

        def watched(*arguments: Any, **options: Any) -> Any:
            if self.failures and isinstance(self.failures[-1], _REFUSALS):
                raise self.failures[-1]
            connection = connect(*arguments, **options)
            connection.init_future.add_errback(self.failures.append)
            return connection

        self._client._manager.get_connection = watched
        return self._client

    def stop_watching(self) -> None:
        if self._client:
            del self._client._manager.get_connection

    def close(self) -> None:
        if self._client:
            self._client.close()


def open_client(kind: Any, settings: KafkaSettings, **config: Any) -> Any:
    """A `KafkaAdminClient`, `KafkaConsumer` or `KafkaProducer`, connected."""
    options = checked_options(settings)
    for name in options:
        if not any(name in known.DEFAULT_CONFIG for known in _KINDS):
            raise ValueError(
                f"kafka-python has no option {name!r}; its names are like security_protocol"
            )
    network = _WatchedNetwork()
    timeout_ms = int(settings.timeout * 1000)
    config = {
        "bootstrap_servers": [server.strip() for server in settings.servers.split(",")],
        "client_id": settings.name,
        "bootstrap_timeout_ms": timeout_ms,
        "request_timeout_ms": max(timeout_ms, 1000),
        "reconnect_backoff_max_ms": 1000,
        "metrics_enabled": False,
        "kafka_client": network.open,
        **config,
        **options,
    }
    try:
        with translated("connect"):
            return kind(**{name: config[name] for name in config.keys() & kind.DEFAULT_CONFIG})
    except BaseException as error:
        # A constructor that fails leaves its I/O thread and sockets behind.
        network.close()
        if isinstance(error.__cause__, errors.KafkaTimeoutError):
            raise KafkaError(unreachable(settings, network.failures)) from error
        raise
    finally:
        network.stop_watching()
