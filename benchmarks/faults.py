"""The long fault run: seeded faults on three real brokers under traffic, and then an audit.

    python benchmarks/faults.py [--faults 100] [--events 1000000] [--seed 1]

Each new worker takes one of the two clients at random. The checkpoint topic is compacted all the
time, and ticks flow. It fails if anything was lost or doubled, or differs from an unbroken run.
"""

import argparse
import random
import signal
import time
from collections import Counter

from kafka_rig.app import CLIENTS, App
from kafka_rig.cluster import Cluster, wait_for
from kafka_rig.faults import Faults, compact_eagerly, is_compacted
from kafka_rig.traffic import Traffic, audit

# Of every twenty faults.
MIX = {
    Faults.kill_in_commit: 8,
    Faults.kill_at_any_moment: 3,
    Faults.freeze_in_commit: 4,
    Faults.join_or_leave: 4,
    Faults.kill_a_leader: 1,
}
# A window that no fault outlasts, so every loss must be learned.
STREAM = {"expire_after": 300, "max_remembered": 5000}


def inflict(faults, count, clients):
    deck, done = [], Counter()
    for number in range(1, count + 1):
        deck = deck or faults.random.sample(list(MIX), counts=MIX.values(), k=sum(MIX.values()))
        fault, began = deck.pop(), time.monotonic()
        faults.app.kafka.client = faults.random.choice(clients)
        fault(faults)
        faults.traffic.wait_for_answers(180)
        done[fault.__name__] += 1
        seconds, events = time.monotonic() - began, faults.traffic.sent.total()
        print(f"{number:4} {fault.__name__:20} {seconds:5.1f} s {events:12,} events", flush=True)
    return done


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--events", type=int, default=1_000_000, help="at least")
    parser.add_argument("--rate", type=int, default=600, help="requests a second")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--client", choices=CLIENTS, help="only this one")
    given = parser.parse_args()
    clients = [given.client] if given.client else CLIENTS
    with (
        Cluster(nodes=3) as cluster,
        App(cluster.servers, STREAM, client=clients[0], partitions=6, session_timeout=3) as app,
    ):
        compact_eagerly(app.prepare(), seconds=10)
        try:
            with Traffic(app, given.rate, keys=500, seed=given.seed) as traffic:
                faults = Faults(cluster, app, traffic, random.Random(given.seed))
                traffic.wait_for_answers()
                done = inflict(faults, given.faults, clients)
                wait_for(lambda: traffic.sent.total() >= given.events, "enough events", 3600)
            audit(app, traffic)
            assert is_compacted(app), "the run was too short for compaction"
        except BaseException:
            for worker in app.workers[-4:]:
                worker.send_signal(signal.SIGUSR1)  # It logs where its threads are.
                time.sleep(0.2)
                print(f"--- worker {worker.pid}, status {worker.poll()}\n{worker.log[-6000:]}")
            raise
    print(f"faults: {dict(done)}\nevents: {dict(traffic.sent)}")
    print(f"{done.total()} faults, {traffic.sent.total():,} events: nothing lost or doubled")


if __name__ == "__main__":
    main()
