"""Start a worker, send it events and read its decisions: over pipes, or over Kafka."""

import argparse
import contextlib
import json
import secrets
import subprocess
import sys
import tempfile
import time

RUN = [sys.executable, "-m", "streambandit_connectors", "run"]
PATIENCE = 120


def options(description, steps):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--kafka", metavar="HOST:PORT", help="run on this broker, not embedded")
    parser.add_argument("--steps", type=int, default=steps, help=f"default {steps}")
    return parser.parse_args()


def conversation(flags, kafka):
    """A context that gives `exchange(events, answers)`, which returns that many decisions."""
    return over_kafka(flags, kafka) if kafka else over_pipes(flags)


@contextlib.contextmanager
def over_pipes(flags):
    with tempfile.TemporaryDirectory() as folder:
        command = [*RUN, *flags, "--state", f"{folder}/state.db"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:

            def exchange(events, answers):
                worker.stdin.write("".join(json.dumps(event) + "\n" for event in events).encode())
                worker.stdin.flush()
                return [json.loads(worker.stdout.readline()) for _ in range(answers)]

            yield exchange


@contextlib.contextmanager
def over_kafka(flags, address):
    from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

    # A name of its own lets each run start afresh, and remove its topics afterwards.
    name = f"example-{secrets.token_hex(4)}"
    with contextlib.ExitStack() as cleanup:

        def client(kind, **config):
            opened = kind(bootstrap_servers=address, **config)
            cleanup.callback(opened.close)
            return opened

        def our_topics():
            return [topic for topic in admin.list_topics() if topic.startswith(f"{name}.")]

        def keep_waiting(since):
            if worker.poll() is not None or time.monotonic() > since + PATIENCE:
                sys.exit("the worker has stopped answering")

        admin = client(KafkaAdminClient)
        cleanup.callback(lambda: admin.delete_topics(our_topics()))
        worker = cleanup.enter_context(
            subprocess.Popen([*RUN, *flags, "--kafka", address, "--name", name])
        )
        cleanup.callback(worker.terminate)
        started = time.monotonic()
        while not {f"{name}.events", f"{name}.decisions"} <= set(our_topics()):
            keep_waiting(started)
            time.sleep(0.1)
        producer = client(KafkaProducer)
        # Without read_committed, a reader would also see decisions that a crash took back.
        consumer = client(
            KafkaConsumer, isolation_level="read_committed", auto_offset_reset="earliest"
        )
        consumer.assign([TopicPartition(f"{name}.decisions", 0)])

        def exchange(events, answers):
            producer.send(f"{name}.events", json.dumps(events).encode())
            producer.flush()
            decisions, asked = [], time.monotonic()
            while len(decisions) < answers:
                keep_waiting(asked)
                for records in consumer.poll(timeout_ms=1000).values():
                    decisions += [json.loads(record.value) for record in records]
            return decisions

        yield exchange
