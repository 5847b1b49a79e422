"""The thread that reads the workers' policies."""

import logging
import threading
import time
from contextlib import closing

from ..kafka.interface import Client, TopicPartition
from ..kafka.settings import KafkaSettings
from .kafka_thread import KafkaThread
from .sampling import Wheel, read_policy

log = logging.getLogger(__name__)

_TOPIC_CHECK_INTERVAL = 60.0


class Follower(KafkaThread):
    """Keeps `wheels` up with the policies topic."""

    def __init__(self, settings: KafkaSettings, stop: threading.Event) -> None:
        super().__init__("reading policies", settings, stop)
        self.wheels: dict[str, Wheel] = {}

    def serve(self, client: Client) -> None:
        topic = self.settings.policies_topic
        if not (count := client.partition_counts([topic]).get(topic)):
            raise self.no_workers_yet()
        topic_partitions = [TopicPartition(topic, number) for number in range(count)]
        firsts, ends = client.first_offsets(topic_partitions), client.end_offsets(topic_partitions)
        behind = {tp for tp in topic_partitions if firsts[tp] < ends[tp]}
        # On a second reading, old records must not replace the policies in use on the way.
        reread, latest = bool(self.wheels), dict[bytes | None, bytes | None]()
        with closing(client.reader()) as reader:
            reader.assign(firsts)
            checked = time.monotonic()
            while not self.stop.is_set():
                if time.monotonic() > checked + _TOPIC_CHECK_INTERVAL:
                    if client.partition_counts([topic]).get(topic) != count:
                        return
                    checked = time.monotonic()
                if not (behind and reread):
                    while latest:
                        _apply(*latest.popitem(), self.wheels)
                if not behind:
                    self.succeeded()
                for tp, batch in reader.poll(0.2).items():
                    latest.update(zip(batch.keys, batch.values, strict=True))
                    if batch.next_offset >= ends[tp]:
                        behind.discard(tp)


def _apply(record_key: bytes | None, value: bytes | None, wheels: dict[str, Wheel]) -> None:
    try:
        if value is None:
            wheels.pop((record_key or b"").decode(), None)
        else:
            key, wheel = read_policy(value)
            wheels[key] = wheel
    except ValueError as error:
        log.warning("skipped the policy record of %.100r: %s", record_key, error)
