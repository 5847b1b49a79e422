"""A worker in a process of its own, which can be told to die or freeze at a step of a commit.

Its arguments are its stream and Kafka settings as JSON. A line "SIGNAL STEP" on standard input
sets the trap, which springs in the next transaction that carries decisions.
"""

import faulthandler
import json
import logging
import os
import signal
import sys
import threading

from streambandit.stream import Settings
from streambandit_connectors.kafka import KafkaSettings, Worker, session

STEPS = ("begun", "half_sent", "flushed", "offsets_sent", "committing", "committed")


class Trap:
    """Stands between the commit and its writer."""

    def __init__(self):
        self.signal = self.step = self.writer = None

    def listen(self):
        for line in sys.stdin:
            self.signal, self.step = line.split()
        os.kill(os.getpid(), signal.SIGKILL)  # Whoever started us has gone.

    def reach(self, step):
        if step == self.step:
            self.step = None
            logging.info("%s at step %s", self.signal, step)
            signal.raise_signal(signal.Signals[self.signal])

    def begin(self):
        self.writer.begin()
        self.reach("begun")

    def send(self, *arguments):
        self.writer.send(*arguments)
        if self.step == "half_sent":
            self.writer.flush()
            self.reach("half_sent")

    def flush(self):
        self.writer.flush()
        self.reach("flushed")

    def send_offsets(self, *arguments):
        self.writer.send_offsets(*arguments)
        self.reach("offsets_sent")

    def commit(self):
        if self.step == "committing":
            threading.Timer(0.0005, self.reach, ["committing"]).start()
        self.writer.commit()
        self.reach("committed")


def main():
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(name)s %(message)s")
    logging.getLogger("kafka").setLevel("CRITICAL")
    trap, commit = Trap(), session.commit

    def trapped_commit(writer, outputs, kafka, assignment, shards, policy_keys):
        if trap.step and any(shard.decisions for shard in shards):
            trap.writer, writer = writer, trap
        commit(writer, outputs, kafka, assignment, shards, policy_keys)
        trap.writer = None

    session.commit = trapped_commit
    stream, kafka = map(json.loads, sys.argv[1:])
    worker = Worker(Settings(**stream), KafkaSettings(**kafka))
    signal.signal(signal.SIGTERM, lambda *_: worker.stop())
    threading.Thread(target=trap.listen, daemon=True).start()
    worker.run()
    os._exit(0)  # The listener holds standard input, which would trip a normal exit.


if __name__ == "__main__":
    main()
