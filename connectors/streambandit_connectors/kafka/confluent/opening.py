"""Open confluent-kafka's objects with the user's options, and translate its errors."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import confluent_kafka
from confluent_kafka import KafkaException

from ..client_options import checked_options
from ..interface import KafkaError
from ..settings import KafkaSettings

_REFUSALS = ("AUTHORIZATION_FAILED", "AUTHENTICATION_FAILED", "_AUTHENTICATION")
_CLOSE_SECONDS = 2.0


def translate(action: str, error: confluent_kafka.KafkaError) -> OSError:
    if error.name().endswith(_REFUSALS):
        return PermissionError(f"Kafka does not let us {action}: {error.str()}")
    return KafkaError(f"could not {action}: {error.str()}")


@contextmanager
def translated(action: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise translate(action, error.args[0]) from error
    except SystemError as error:
        # After a fatal error, such as being fenced, the binding may still run other callbacks.
        # Python then wraps the real exception in this one.
        raise KafkaError(f"could not {action}: {error.__cause__ or error}") from error


def close_within_limit(close: Callable[[], None]) -> None:
    """Closing has no time limit of its own, and waits for brokers that may have died."""

    def quietly() -> None:
        with suppress(KafkaException):
            close()

    thread = threading.Thread(target=quietly, name="librdkafka-close", daemon=True)
    thread.start()
    thread.join(_CLOSE_SECONDS)


def call_within_limit(seconds: float, call: Callable[..., Any], *arguments: Any) -> None:
    """For a transactional call, which may ignore its timeout when its coordinator has died."""
    raised: list[BaseException] = []

    def run() -> None:
        try:
            call(*arguments, seconds)
        except BaseException as error:
            raised.append(error.with_traceback(None))

    thread = threading.Thread(target=run, name="librdkafka-call", daemon=True)
    thread.start()
    thread.join(seconds + 1)
    if thread.is_alive():
        raise KafkaException(confluent_kafka.KafkaError(confluent_kafka.KafkaError._TIMED_OUT))
    if raised:
        raise raised.pop()


def open_client(kind: Any, settings: KafkaSettings, config: dict[str, Any]) -> Any:
    """An `AdminClient`, `Consumer` or `Producer`. It connects in the background."""
    common = {
        "bootstrap.servers": settings.servers,
        "client.id": settings.name,
        "reconnect.backoff.max.ms": 1000,
        "allow.auto.create.topics": False,
        "logger": logging.getLogger("librdkafka"),
    }
    options = checked_options(settings)
    try:
        return kind({**common, **config, **options})
    except KafkaException as error:
        reason = error.args[0].str()
        for value in options.values():
            reason = reason.replace(f'"{value}"', '"..."')
        raise ValueError(f"confluent-kafka refuses its options: {reason}") from None
