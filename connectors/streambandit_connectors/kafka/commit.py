"""The one transaction that holds a batch's outputs, state and input offsets."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from .interface import Assignment, Client, TopicPartition, Writer
from .outputs import Outputs
from .settings import KafkaSettings
from .shard import Shard


def take_writer(client: Client, kafka: KafkaSettings, partitions: Collection[int]) -> Writer:
    """A transactional writer for the owner of these partitions.

    A worker writes under the id of its lowest partition, and first takes the ids of all its others.
    So whatever a dead worker left open is aborted as soon as its partitions have owners, where
    otherwise every reader would wait for the transaction to time out.
    """
    lowest, *others = (f"{kafka.name}-{partition}" for partition in sorted(partitions))
    with ThreadPoolExecutor(max_workers=8) as pool:
        list(pool.map(lambda other: client.writer(other).close(), others))
    return client.writer(lowest)


def commit(
    writer: Writer,
    outputs: Outputs,
    kafka: KafkaSettings,
    assignment: Assignment,
    shards: Collection[Shard],
    policy_keys: Mapping[int, Sequence[str]],
) -> None:
    """After a failure at any step, the writer and the shards must be thrown away."""
    # 1. Send.
    writer.begin()
    for shard in shards:
        outputs.send_decisions(writer, shard)
        outputs.send_rejected(writer, shard)
        outputs.send_events(writer, shard)
        outputs.send_policies(writer, shard, policy_keys.get(shard.partition, ()))
        if shard.moved:
            writer.send(
                TopicPartition(kafka.checkpoints_topic, shard.partition), shard.checkpoint()
            )
    # 2. Flush. From here on, a new owner's restore waits to see how this transaction ends.
    writer.flush()
    # 3. Send offsets. The broker refuses them if the partitions may already have a new owner.
    offsets = {tp: at for shard in shards for tp, at in shard.offsets().items()}
    writer.send_offsets(offsets, assignment)
    # 4. Commit.
    writer.commit()
