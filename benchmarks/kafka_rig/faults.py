"""Faults to inflict on an app's workers and brokers. Each returns once it has taken effect."""

import signal

from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from streambandit_connectors.kafka.checkpoints import read_to_end
from streambandit_connectors.kafka.interface import TopicPartition

from .cluster import wait_for
from .worker_process import STEPS


def compact_eagerly(app, seconds=1):
    """Have the broker compact the checkpoint topic all the time, markers and tombstones too."""
    eager = {
        "segment.ms": 1000 * seconds,
        "delete.retention.ms": 1000 * seconds,
        "min.cleanable.dirty.ratio": 0,
    }
    entries = [
        ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
        for name, value in eager.items()
    ]
    resource = ConfigResource("topic", app.kafka.checkpoints_topic, incremental_configs=entries)
    app.admin.incremental_alter_configs([resource])[resource].result()


def is_compacted(app):
    """Whether the broker has removed the first record of checkpoint partition 1."""
    log = read_to_end(app.client, app.kafka, {TopicPartition(app.kafka.checkpoints_topic, 1): 0})
    return next((batch.offsets[0] for _, batch in log if batch.offsets), 0) > 0


class Faults:
    """Keeps one to three workers alive. `random` chooses the victims and the moments."""

    def __init__(self, cluster, app, traffic, random):
        self.cluster, self.app, self.traffic, self.random = cluster, app, traffic, random
        self.workers = [app.spawn(), app.spawn()]

    def kill_in_commit(self):
        victim = self._victim()
        victim.trap("SIGKILL", self.random.choice(STEPS))
        assert victim.wait(90) == -signal.SIGKILL, victim.log
        self._replace(victim)

    def kill_at_any_moment(self):
        victim = self.random.choice(self.workers)
        victim.end()
        self._replace(victim)

    def freeze_in_commit(self):
        if len(self.workers) == 1:
            self.workers.append(self.app.spawn())
        victim = self._victim()
        victim.trap("SIGSTOP", self.random.choice(STEPS))
        wait_for(lambda: victim.is_frozen, "the freeze", 120)
        self.traffic.wait_for_answers()
        victim.send_signal(signal.SIGCONT)

    def join_or_leave(self):
        if len(self.workers) == 1 or (len(self.workers) == 2 and self.random.random() < 0.5):
            self.workers.append(self.app.spawn().wait_until_serving())
        else:
            victim = self._victim()
            victim.stop()
            self.workers.remove(victim)

    def kill_a_leader(self):
        """Decisions must flow on two brokers before the third comes back."""
        topic = self.random.choice(self.app.kafka.own_topics)
        node = self.random.choice(self._partitions(topic)).leader
        self.cluster.kill(node)
        self.traffic.wait_for_answers(180)
        self.cluster.start(node)
        wait_for(lambda: all(len(p.isrs) == 3 for p in self._partitions()), "replicas", 180)

    def _partitions(self, topic=None):
        topics = self.app.admin.list_topics(topic, 60).topics.values()
        return [partition for found in topics for partition in found.partitions.values()]

    def _victim(self):
        return self.random.choice(self.workers).wait_until_serving()

    def _replace(self, victim):
        self.workers[self.workers.index(victim)] = self.app.spawn()
