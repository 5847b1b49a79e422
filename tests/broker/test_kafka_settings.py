"""What needs no broker: settings, and the small pure parts of the connector."""

import json
import logging
import socket
import subprocess
import sys

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka.record import MemoryRecords, MemoryRecordsBuilder
from rich.pretty import pretty_repr

from streambandit.stream import Settings
from streambandit_connectors.kafka import KafkaSettings, Worker
from streambandit_connectors.kafka.client import connect
from streambandit_connectors.kafka.kafka_python.fetched import FetchedBatch
from streambandit_connectors.kafka.outputs import pack
from streambandit_connectors.kafka.ownership import inputs_of


@pytest.fixture
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"servers": "kafka"}, "HOST:PORT"),
        ({"name": "my router"}, "cannot name a topic"),
        ({"partitions": 0}, "partitions is 0"),
        ({"client": "java"}, "java"),
        ({"source_topics": ["streambandit.decisions"]}, "named twice"),
        ({"event_topic": "x"}, "unknown field"),
    ],
)
def test_bad_settings_are_refused_by_name(fields, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        msgspec.convert({"servers": "kafka:9092", **fields}, KafkaSettings)


def test_secrets_come_from_the_environment_and_are_never_shown(monkeypatch):
    settings = KafkaSettings(
        servers="kafka:9092", options={"ssl_password": "hunter2"}, options_from_env={"b": "SECRET"}
    )
    assert "hunter2" not in repr(settings) + str(settings) + pretty_repr(settings)
    monkeypatch.delenv("SECRET", raising=False)
    with pytest.raises(ValueError, match="SECRET"):
        settings.client_options()
    monkeypatch.setenv("SECRET", "s")
    assert settings.client_options() == {"ssl_password": "hunter2", "b": "s"}


@pytest.mark.parametrize("option", ["isolation_level", "isolation.level", "no_such_option"])
def test_unsafe_and_unknown_client_options_are_refused(client_name, closed_port, option):
    settings = KafkaSettings(servers=closed_port, client=client_name, options={option: "hunter2"})
    with pytest.raises(ValueError, match=option) as refusal:
        connect(settings)
    assert "hunter2" not in str(refusal.value)


def test_an_unreachable_broker_is_named_and_no_secret_is_logged(client_name, closed_port, caplog):
    secret = "sasl.password" if client_name == "confluent" else "sasl_plain_password"
    kafka = KafkaSettings(
        servers=closed_port, client=client_name, timeout=0.5, options={secret: "hunter2"}
    )
    caplog.set_level(logging.DEBUG)
    with pytest.raises(ConnectionError, match=f"cannot reach Kafka at {closed_port} within 0.5 s"):
        Worker(Settings(arms=["a", "b"]), kafka).run()
    assert "hunter2" not in caplog.text


def test_settings_import_no_client_and_no_learner():
    code = (
        "import sys; from streambandit_connectors.kafka import KafkaSettings;"
        "assert not {'kafka', 'confluent_kafka', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@given(st.integers(1, 9), st.integers(1, 30))
def test_every_input_partition_has_one_reader(partitions, count):
    read = [p.partition for n in range(partitions) for p in inputs_of(n, partitions, {"t": count})]
    assert sorted(read) == list(range(count))


@given(st.lists(st.text(max_size=12)), st.integers(1, 60))
def test_packing_keeps_events_in_order_and_arrays_within_the_limit(texts, limit):
    events = []
    for record in pack([json.dumps(text).encode() for text in texts], limit):
        is_array = record.startswith(b"[")
        assert not is_array or len(record) <= limit
        events += json.loads(record) if is_array else [json.loads(record)]
    assert events == texts


FIELDS = st.none() | st.sampled_from([0, 1, 63, 64, 65, 8191, 8192, 8193]).map(lambda n: b"x" * n)


@given(
    st.lists(st.tuples(st.sampled_from([0, 62, 9000]), FIELDS, FIELDS), min_size=1, max_size=8),
    st.integers(0, 70),
    st.integers(0, 4),
)
def test_our_record_reader_gives_back_what_kafka_python_packed(rows, start, codec):
    builder, expected = MemoryRecordsBuilder(2, codec, 1 << 20), []
    for gap, key, value in rows:
        builder.skip(gap)
        offset = builder.append(gap**3, key, value, [("header", b"h")] * (gap % 3)).offset
        expected += [(offset, key, value)] * (offset >= start)
    builder.close()
    records = MemoryRecords(bytes(builder.buffer()))
    taken = FetchedBatch(start, "t", records, aborted_transactions=None).take(1)
    assert [row for batch in taken for row in zip(*batch[:3], strict=True)] == expected
