"""One name on a broker, seen from outside: its workers, its producers and its readers."""

import contextlib
import json
import signal
import subprocess
import sys
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
from confluent_kafka import Consumer, KafkaError, Producer
from confluent_kafka import TopicPartition as ConfluentPartition
from confluent_kafka.admin import AdminClient

from streambandit.stream import Settings
from streambandit_connectors.kafka import KafkaSettings, Worker
from streambandit_connectors.kafka.checkpoints import read_checkpoints
from streambandit_connectors.kafka.client import connect
from streambandit_connectors.kafka.interface import TopicPartition
from streambandit_connectors.kafka.topics import prepare_topics

from .cluster import wait_for

CLIENTS = ("kafka-python", "confluent")
QUIET = {"log_level": 0, "reconnect.backoff.max.ms": 500}


class WorkerProcess(subprocess.Popen):
    def __init__(self, command, log):
        self._log = log
        with open(log, "w") as output:
            super().__init__(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output, text=True
            )

    @property
    def log(self):
        return self._log.read_text()

    @property
    def is_frozen(self):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(self.pid)], capture_output=True)
        return state.stdout.strip().startswith(b"T")

    def wait_until_serving(self):
        wait_for(lambda: self.poll() is not None or "serving partitions" in self.log, "a worker")
        assert self.poll() is None, self.log
        return self

    def trap(self, signal_name, step):
        print(signal_name, step, file=self.stdin, flush=True)

    def stop(self):
        self.send_signal(signal.SIGTERM)
        assert self.wait(90) == 0, self.log

    def end(self):
        self.kill()
        self.wait()
        with contextlib.suppress(BrokenPipeError):
            self.stdin.close()


class Tail:
    """Reads a topic `read_committed` from its start, with none of the product's code."""

    def __init__(self, servers, topic, partitions):
        self._consumer = Consumer(
            {
                "bootstrap.servers": servers,
                "group.id": "tail",
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "auto.offset.reset": "earliest",
                "fetch.wait.max.ms": 100,
                "fetch.error.backoff.ms": 50,
                "fetch.queue.backoff.ms": 10,
                **QUIET,
            }
        )
        self._consumer.list_topics(topic, 30)
        self._consumer.assign(
            [ConfluentPartition(topic, number, 0) for number in range(partitions)]
        )
        self.finished = set()

    def poll(self, timeout=0.05):
        if (first := self._consumer.poll(timeout)) is None:
            return []
        messages = [first, *self._consumer.consume(10_000, 0)]
        for message in filter(lambda message: message.error(), messages):
            if message.error().code() == KafkaError._PARTITION_EOF:
                self.finished.add(message.partition())
        return [message for message in messages if not message.error()]

    def close(self):
        self._consumer.close()


class App(contextlib.ExitStack):
    """`stream` and `kafka` are the fields of the workers' two settings."""

    def __init__(self, servers, stream=(), **kafka):
        super().__init__()
        self.stream = {"arms": ["a", "b", "c"], "seed": 1, **dict(stream)}
        self.kafka = KafkaSettings(servers=servers, name=f"t{uuid.uuid4().hex[:10]}", **kafka)
        self.admin = AdminClient({"bootstrap.servers": servers, **QUIET})
        self.producer = self.new_producer()
        self.client = self.enter_context(contextlib.closing(connect(self.kafka)))
        self.workers = []
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))

    @property
    def settings(self):
        return Settings(**self.stream)

    def prepare(self):
        self.layout = prepare_topics(self.client, self.kafka)
        return self

    def new_producer(self, **config):
        """By default it partitions as librdkafka does, which is not as the workers do."""
        base = {"enable.idempotence": True, "queue.buffering.max.messages": 0, "linger.ms": 2}
        return Producer({"bootstrap.servers": self.kafka.servers, **QUIET, **base, **config})

    def send(self, events, topic=None, producer=None, **placing):
        """Each event is bytes, None for a tombstone, or a dict whose key is also the record's."""
        producer = self.producer if producer is None else producer
        topic = topic or self.kafka.events_topic
        producer.list_topics(topic, 30)
        failures = []
        for event in events:
            record = {"value": event, **placing}
            if isinstance(event, dict):
                record = {"key": event.get("key"), **record, "value": msgspec.json.encode(event)}
            producer.produce(topic, on_delivery=lambda e, _: e and failures.append(e), **record)
        assert producer.flush(90) == 0
        assert not failures, failures[0]

    def spawn(self, command=None):
        """Start a worker process."""
        if command is None:
            script = Path(__file__).with_name("worker_process.py")
            kafka = msgspec.json.encode(self.kafka).decode()
            command = [sys.executable, "-P", script, json.dumps(self.stream), kafka]
        self.workers.append(WorkerProcess(command, self.folder / f"{len(self.workers)}.log"))
        self.callback(self.workers[-1].end)
        return self.workers[-1]

    def spawn_cli(self, *flags, python=(sys.executable,)):
        """Start `streambandit run`, which gets only the arms, seed, name and client from here."""
        where = ["--kafka", self.kafka.servers, "--name", self.kafka.name]
        _, *arguments = self.run_command
        return self.spawn([*python, *arguments, *where, "--client", self.kafka.client, *flags])

    @property
    def run_command(self):
        what = ["--arms", ",".join(self.stream["arms"]), "--seed", str(self.stream["seed"])]
        return [sys.executable, "-m", "streambandit_connectors", "run", *what]

    @contextlib.contextmanager
    def running(self, monitor=None):
        """Run a worker in a thread. It must stop cleanly."""
        worker = Worker(self.settings, self.kafka, monitor)
        with ThreadPoolExecutor(1) as pool:
            outcome = pool.submit(worker.run)
            try:
                yield worker
            finally:
                worker.stop()
                outcome.result(90)

    def topic_partitions(self, *topics):
        counts = self.client.partition_counts(topics)
        return [
            TopicPartition(topic, number) for topic in topics for number in range(counts[topic])
        ]

    def tail(self, topic):
        return Tail(self.kafka.servers, topic, len(self.topic_partitions(topic)))

    def read(self, topic):
        """All committed records of a topic, in order within each partition."""
        count, messages = len(self.topic_partitions(topic)), []
        with contextlib.closing(self.tail(topic)) as tail:
            wait_for(lambda: messages.extend(tail.poll()) or len(tail.finished) == count, topic)
        return messages

    def decisions(self):
        return [json.loads(message.value()) for message in self.read(self.kafka.decisions_topic)]

    def policies(self):
        latest = {m.key().decode(): m.value() for m in self.read(self.kafka.policies_topic)}
        return {key: json.loads(value) for key, value in latest.items() if value is not None}

    def lag(self):
        topic_partitions = self.topic_partitions(*self.kafka.input_topics)
        committed = self.client.committed(topic_partitions)
        ends = self.client.end_offsets(topic_partitions)
        return sum(end - (committed[p].offset if p in committed else 0) for p, end in ends.items())

    def settle(self, seconds=90):
        """Wait until the workers have committed all input, forwarded events included."""
        wait_for(lambda: self.lag() == 0, "the workers to catch up", seconds)

    def saved(self):
        """The checkpoint records of each partition."""
        starts = dict.fromkeys(range(self.layout.partitions), 0)
        return [
            saved.records for saved in read_checkpoints(self.client, self.kafka, starts).values()
        ]
