"""A background thread that keeps its own connection to Kafka."""

import logging
import threading
from contextlib import closing

from ..kafka.client import connect
from ..kafka.interface import Client, KafkaError
from ..kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

_RETRY_INTERVAL = 0.5


class KafkaThread(threading.Thread):
    """Connects and serves until stopped, and after any failure starts again."""

    def __init__(self, purpose: str, settings: KafkaSettings, stop: threading.Event) -> None:
        super().__init__(name=f"{settings.name}: {purpose}", daemon=True)
        self.settings, self.stop = settings, stop
        self.error: Exception | None = None
        self.connected = False
        self.tried = threading.Event()

    def run(self) -> None:
        while not self.stop.is_set():
            try:
                with closing(connect(self.settings)) as client:
                    self.serve(client)
            except Exception as error:  # If this thread ended, nobody would notice.
                if type(error) is not type(self.error):
                    log.warning("%s failed, and will be retried: %s", self.name, error)
                self.connected, self.error = False, error
                self.tried.set()
                self.stop.wait(_RETRY_INTERVAL)

    def serve(self, client: Client) -> None:
        raise NotImplementedError

    def succeeded(self) -> None:
        if not self.connected:
            if self.error:
                log.info("%s works again", self.name)
            self.connected, self.error = True, None
            self.tried.set()

    def no_workers_yet(self) -> KafkaError:
        return KafkaError(f"no worker named {self.settings.name!r} has made its topics yet")
