"""Each fault of kafka-python that the wrapper works round: first shown bare, then avoided.

When one of the bare checks fails, the library has been mended and its way round can go.
"""

import random
import threading
import time
from contextlib import closing

import pytest
from confluent_kafka.admin import NewTopic
from kafka import (
    ConsumerRebalanceListener,
    KafkaConsumer,
    KafkaProducer,
    OffsetAndMetadata,
    errors,
)
from kafka import TopicPartition as KafkaPythonPartition
from kafka.structs import ConsumerGroupMetadata
from kafka_rig.app import CLIENTS, App
from kafka_rig.cluster import Cluster, wait_for

from streambandit_connectors.kafka.checkpoints import read_to_end
from streambandit_connectors.kafka.interface import Committed, KafkaError, TopicPartition


def bare_producer(app, **config):
    producer = KafkaProducer(
        bootstrap_servers=app.kafka.servers, transactional_id=f"bare-{app.kafka.name}", **config
    )
    app.callback(producer.close, timeout=0.5)
    producer.init_transactions()
    producer.begin_transaction()
    return producer


def bare_consumer(app, **config):
    return app.enter_context(KafkaConsumer(bootstrap_servers=app.kafka.servers, **config))


def values(app, tp):
    return [v for _, batch in read_to_end(app.client, app.kafka, {tp: 0}) for v in batch.values]


def test_a_commit_fails_if_a_record_was_dropped(new_app, client_name):
    app = new_app(client=client_name).prepare()
    tp = TopicPartition(app.kafka.decisions_topic, 0)
    with closing(app.client.writer(app.kafka.name)) as writer:
        writer.begin()
        writer.send(tp, [(None, b"small"), (None, bytes(2_000_000))])
        with pytest.raises(KafkaError):
            writer.commit()
    app.client.writer(app.kafka.name).close()
    assert values(app, tp) == []


def test_a_fenced_writer_fails_with_an_error_that_the_worker_recovers_from(new_app, client_name):
    app = new_app(client=client_name).prepare()
    with closing(app.client.writer(app.kafka.name)) as writer:
        writer.begin()
        app.client.writer(app.kafka.name).close()
        writer.send(TopicPartition(app.kafka.events_topic, 0), [(None, b"late")] * 3)
        time.sleep(0.3)  # So that the error and the failed deliveries wait in one queue.
        with pytest.raises(KafkaError):
            writer.commit()


def test_records_written_in_bulk_arrive_as_they_were_sent(new_app):
    app, draw = new_app().prepare(), random.Random(1)
    sizes = [None, 0, 1, 63, 64, 3990, 7999, 8000, 8001]
    mixed = [(draw.choice(sizes), draw.choice(sizes[1:])) for _ in range(1000)]
    shapes = [*mixed, *[(1, None)] * 20_000, (1, 300_000), (2, 2)]
    records = [tuple(n if n is None else draw.randbytes(n) for n in shape) for shape in shapes]
    with closing(app.client.writer()) as writer:
        for start in range(0, len(records), 9000):
            writer.send(TopicPartition(app.kafka.events_topic, 0), records[start : start + 9000])
        writer.flush()
    arrived = app.read(app.kafka.events_topic)
    assert [(message.key(), message.value()) for message in arrived] == records
    assert [message.offset() for message in arrived] == list(range(len(records)))


def test_a_batch_that_is_too_large_for_its_topic_fails_the_flush(new_app):
    app = new_app()
    app.client.create_topic(app.kafka.name, 1, {"max.message.bytes": "1000"})
    with closing(app.client.writer()) as writer:
        writer.send(
            TopicPartition(app.kafka.name, 0), [(None, b"1"), (None, b"2"), (None, bytes(2000))]
        )
        with pytest.raises(KafkaError, match="TooLarge"):
            writer.flush()


def test_reading_a_missing_topic_does_not_create_it(new_app):
    app = new_app()
    ours, bare = f"{app.kafka.name}.ours", f"{app.kafka.name}.bare"
    consumer = bare_consumer(app, allow_auto_create_topics=False)
    with closing(app.client.reader()) as reader:
        reader.assign({TopicPartition(ours, 0): 0})
        reader.poll(0.5)
        consumer.assign([KafkaPythonPartition(bare, 0)])
        wait_for(lambda: consumer.poll(100) or app.client.partition_counts([bare]), "the topic")
    assert not app.client.partition_counts([ours])


def test_bare_offsets_of_an_aborted_transaction_leak_into_the_next(new_app):
    """The worker avoids this by never using a writer again after a failure."""
    app = new_app(partitions=2).prepare()
    first, second = (
        KafkaPythonPartition(*tp) for tp in app.topic_partitions(app.kafka.events_topic)
    )
    producer, offset = bare_producer(app), OffsetAndMetadata(7, "", -1)
    evicted = ConsumerGroupMetadata(app.kafka.name, 5, "evicted")
    with pytest.raises(errors.KafkaError):
        producer.send_offsets_to_transaction({first: offset}, evicted)
    producer.abort_transaction()
    producer.begin_transaction()
    producer.send_offsets_to_transaction({second: offset}, app.kafka.name)
    producer.commit_transaction()
    assert wait_for(lambda: app.client.committed([TopicPartition(*first)]), "the leak")


def test_offsets_from_an_earlier_generation_are_refused(new_app, client_name):
    app = new_app(client=client_name).prepare()
    with closing(app.client.member(app.kafka.checkpoints_topic)) as member:
        assignment = wait_for(member.poll, "an assignment")
    with closing(app.client.writer(app.kafka.name)) as writer:
        writer.begin()
        with pytest.raises(KafkaError):
            writer.send_offsets(
                {TopicPartition(app.kafka.events_topic, 0): Committed(1)}, assignment
            )


def test_reading_passes_aborted_records_and_the_empty_marker_that_compaction_leaves(new_app):
    app = new_app()
    topic = KafkaPythonPartition(app.kafka.name, 0)
    eager = {"segment.ms": "50", "delete.retention.ms": "0", "min.cleanable.dirty.ratio": "0"}
    created = NewTopic(topic.topic, 1, config={"cleanup.policy": "compact", **eager})
    app.admin.create_topics([created])[topic.topic].result()
    producer = bare_producer(app)
    producer.send(topic.topic, b"aborted", b"key").get()
    bare_producer(app)  # Fences the first, as a new owner does. That marker is kept, emptied.
    app.send([b"old"], topic.topic, key="key")
    assert values(app, TopicPartition(*topic)) == [b"old"]
    consumer = bare_consumer(app, isolation_level="read_committed", fetch_max_wait_ms=20)
    consumer.assign([topic])

    def bare_read_fails():
        app.send([b"new"], topic.topic, key="key")
        consumer.seek(topic, 0)
        try:
            consumer.poll(300)
        except RuntimeError:
            return True

    wait_for(bare_read_fails, "compaction to empty a marker")
    for client in CLIENTS:
        assert set(values(new_app(client=client), TopicPartition(*topic))) == {b"new"}


def test_a_header_name_that_is_not_text_does_not_stop_reading(new_app, client_name):
    class NotText(str):
        def encode(self, *_):
            return b"\xff"

    app = new_app(client=client_name).prepare()
    tp = TopicPartition(app.kafka.events_topic, 0)
    producer = bare_producer(app)
    producer.send(tp.topic, b"event", headers=[(NotText("x"), b"")]).get()
    producer.commit_transaction()
    consumer = bare_consumer(app, auto_offset_reset="earliest")
    consumer.assign([KafkaPythonPartition(*tp)])
    with pytest.raises(errors.CorruptRecordError):
        consumer.poll(30_000)
    assert values(app, tp) == [b"event"]


def test_a_join_between_polls_is_thrown_away_but_ours_is_kept(new_app):
    class Listener(ConsumerRebalanceListener):
        threads = ()

        def on_partitions_revoked(self, _):
            pass

        def on_partitions_assigned(self, _):
            self.threads += (threading.current_thread(),)

    app, listener = new_app().prepare(), Listener()
    consumer = bare_consumer(app, group_id=f"bare-{app.kafka.name}")
    consumer.subscribe([app.kafka.events_topic], listener=listener)
    consumer._coordinator.ensure_coordinator_ready()

    def has_joined_unseen():
        consumer.poll(0)
        time.sleep(0.1)
        return consumer.group_metadata().generation_id > 0 and not consumer.assignment()

    wait_for(has_joined_unseen, "a join to finish between polls")
    finished = consumer._coordinator._join_task
    wait_for(lambda: finished.is_done, "the join")
    consumer.poll(0)
    assert consumer._coordinator._join_task is not finished
    wait_for(lambda: consumer.poll(500) or listener.threads, "an assignment")
    assert threading.current_thread() not in listener.threads

    with closing(app.client.member(app.kafka.checkpoints_topic)) as member:
        assert wait_for(member.poll, "an assignment").partitions == {0}


def test_while_the_broker_is_silent_bare_commits_hang_or_lie_and_ours_fail(java):
    with Cluster() as cluster, App(cluster.servers) as app:
        tp = TopicPartition(app.prepare().kafka.events_topic, 0)
        hanging = bare_producer(app)
        hanging.send(tp.topic, b"waits").get()
        other = app.enter_context(App(cluster.servers))
        lying = bare_producer(other, delivery_timeout_ms=1500, request_timeout_ms=1000)
        lying.send(tp.topic, b"arrives").get()
        writers = []
        for client in CLIENTS:
            ours = app.enter_context(App(cluster.servers, client=client, timeout=3))
            writers.append(app.enter_context(closing(ours.client.writer(ours.kafka.name))))
            writers[-1].begin()
            writers[-1].send(tp, [(None, b"ours")])
            writers[-1].flush()

        commit = threading.Thread(target=hanging.commit_transaction, daemon=True)
        with cluster.frozen(1):
            commit.start()
            dropped = lying.send(tp.topic, b"expires")
            for writer in writers:
                with pytest.raises(KafkaError, match="could not commit"):
                    writer.commit()
            assert commit.is_alive()
            wait_for(dropped.failed, "the record to expire")
        lying.flush()
        lying.commit_transaction()
        commit.join(60)
