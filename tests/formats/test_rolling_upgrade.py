"""A group of release 0.1's workers is replaced one at a time, under traffic, and loses nothing."""

import subprocess
from collections import Counter
from itertools import cycle

import pytest
from kafka_rig.app import CLIENTS, App
from kafka_rig.cluster import wait_for
from kafka_rig.traffic import Traffic, counts_of

from streambandit_connectors.kafka.ownership import partition_of

# With three, a rebalance can hand an old worker a partition that a new one has written.
WORKERS = PARTITIONS = 3
# They learn under 0.1 alone, so only carried-over state can know that "c" is their best arm.
QUIET_KEYS = [f"quiet{number}" for number in range(8)]
ROUTER = """
import select, sys
from streambandit_connectors.kafka import KafkaSettings, Router

kafka, reports = KafkaSettings(**dict(zip(("servers", "name", "client"), sys.argv[1:]))), 0
with Router(["a", "b", "c"], kafka=kafka, wait=60) as router:
    while not select.select([sys.stdin], [], [], 0.02)[0]:
        decision = router.decide("routed")
        reports += router.learn(decision, float(decision.arm != "b"))
    router.flush(60)
    chances = router.probabilities("routed")
print(reports, max(chances, key=chances.get))
"""


class Deployment:
    """As an orchestrator would, it restarts an old worker that exits, until its turn comes."""

    def __init__(self, app, release):
        self.app, self.release = app, release
        self._clients = cycle(CLIENTS)  # One group may mix them, so one run covers both.
        self.old, self.new = [self._start_old() for _ in range(WORKERS)], []

    def replace_one(self):
        leaving = self.old.pop()
        leaving.terminate()
        leaving.wait(90)
        self.new.append(self.app.spawn_cli("--client", next(self._clients)))
        self.wait_for(lambda: "serving partitions" in self.new[-1].log, "the new worker")

    def wait_for_answers(self, traffic):
        wanted = traffic.sent["request"] + 1
        self.wait_for(lambda: traffic.answered >= wanted, "decisions to flow")

    def wait_for(self, condition, what):
        wait_for(lambda: self._supervise() or condition(), what, 120)

    def _supervise(self):
        for worker in self.new:
            assert worker.poll() is None, worker.log
        for slot, worker in enumerate(self.old):
            if worker.poll() is not None:
                assert "needs a newer release" in worker.log, worker.log
                self.old[slot] = self._start_old()

    def _start_old(self):
        return self.app.spawn_cli("--client", next(self._clients), python=self.release.python)


def to_quiet_keys(**event):
    return [{"key": key, **event} for key in QUIET_KEYS]


def teach_quiet_keys(app):
    """Leave each with a leader, a closed decision and an open one. Return how many losses."""
    lessons = [
        event
        for arm in "abc" * 30
        for event in to_quiet_keys(type="loss", arm=arm, probability=1 / 3, loss=float(arm != "c"))
    ]
    app.send(lessons)
    app.send(to_quiet_keys(type="request", id="closed", arms=["c"]))
    app.send(to_quiet_keys(type="loss", id="closed", loss=0.0))
    app.send(to_quiet_keys(type="request", id="open", arms=["b", "c"]))
    return len(lessons) + len(QUIET_KEYS)


def quiet_answers(app):
    return Counter(tuple(d.items()) for d in app.decisions() if d["key"] in QUIET_KEYS)


@pytest.fixture
def app(broker):
    with App(broker, partitions=PARTITIONS) as app:
        yield app.prepare()
        print(*(worker.log for worker in app.workers), sep="\n")


def test_a_rolling_upgrade_from_0_1_loses_and_doubles_nothing(app, release_0_1):
    assert len({partition_of(key, PARTITIONS) for key in QUIET_KEYS}) == PARTITIONS
    kafka, quiet = app.kafka, len(QUIET_KEYS)
    taught = teach_quiet_keys(app)
    group = Deployment(app, release_0_1)
    command = [*release_0_1.python, "-c", ROUTER, kafka.servers, kafka.name, kafka.client]
    router = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    app.enter_context(router)
    app.callback(router.kill)
    with Traffic(app, rate=100) as traffic:
        group.wait_for(lambda: app.client.member_count() == WORKERS, "the old workers")
        group.wait_for_answers(traffic)
        group.wait_for(lambda: quiet_answers(app).total() == 2 * quiet, "the open decisions")
        before = quiet_answers(app)
        while group.old:
            group.replace_one()
            group.wait_for_answers(traffic)
    reports, routers_leader = router.communicate(timeout=90)[0].split()
    app.settle()
    assert all(app.policies()[key]["rounds"] == taught / quiet for key in QUIET_KEYS)

    for id in ("open", "closed"):
        app.send(to_quiet_keys(type="request", id=id))
        app.send(to_quiet_keys(type="loss", id=id, loss=0.5))
    app.settle()

    def leaders():
        policies = [policy for key, policy in app.policies().items() if key in QUIET_KEYS]
        if all(policy["rounds"] == taught / quiet + 1 for policy in policies):
            return {max(zip(p["probabilities"], p["arms"], strict=True))[1] for p in policies}

    assert wait_for(leaders, "the new workers' policies") == {"c"}
    for worker in group.new:
        worker.stop()

    sent = traffic.sent
    answered = Counter(d["id"] for d in app.decisions() if d["key"] not in QUIET_KEYS)
    assert answered == Counter(f"r{n}" for n in range(sent["request"]))
    assert quiet_answers(app) == before + before
    assert routers_leader == "b"
    assert counts_of(app) == {
        "decisions": sent["request"] + 2 * quiet,
        "losses": sent["loss"] + int(reports) + taught + quiet,
        "repeats": 3 * quiet,  # Both requests, and the closed decision's loss.
        "rejected:bad_loss": sent["bad"],
    }
