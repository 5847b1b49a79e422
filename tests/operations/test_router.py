import json
import math
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from kafka_rig.cluster import wait_for
from operating import ARMS, fresh_name, prepared, read, wait_for_counts, working, write

from streambandit_connectors.kafka import Router
from streambandit_connectors.kafka.ownership import partition_of
from streambandit_connectors.router import RouterDecision


@pytest.fixture
def kafka(broker):
    return prepared(fresh_name(broker, partitions=2))


def publish(kafka, key, **shares):
    policy = {"key": key, "arms": [*shares], "probabilities": [*shares.values()], "min_share": 0}
    write(kafka, kafka.policies_topic, [(key.encode(), json.dumps(policy).encode())])


def reports(kafka):
    return [event for _, event in read(kafka, kafka.events_topic)]


@pytest.mark.parametrize("client", ["kafka-python", "confluent"])
def test_eight_threads_lose_no_outcome_and_traffic_finds_the_best_arm(broker, client):
    kafka, keys = fresh_name(broker, partitions=2, client=client), ["eu", "us", "asia", "latam"]
    with working(kafka), Router(ARMS, kafka=kafka, wait=60) as router:

        def serve(thread):
            for _ in range(5000):
                decision = router.decide(keys[thread % 4])
                assert router.learn(decision, 10 if decision.arm == "b" else 50)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(serve, range(8)))
        router.flush(60)
        report = wait_for_counts(kafka, losses=40_000)
        wait_for(lambda: all(router.probabilities(key)["b"] > 0.8 for key in keys), "policies")
    assert {name: n for name, n in report["counts"].items() if n} == {"losses": 40_000}
    assert [key["rounds"] for key in report["keys"]] == [10_000] * 4


def test_draws_follow_the_policy_through_changes_and_bad_records(kafka, caplog):
    publish(kafka, "eu", a=0.7, b=0.2, d=0.1)
    with Router(ARMS, kafka=kafka, wait=60, seed=1) as router:
        drawn = Counter((d.arm, d.probability) for d in map(router.decide, ["eu"] * 10_000))
        expected = {("a", 0.7): 7000, ("b", 0.2): 2000, ("d", 0.1): 1000}
        assert drawn == pytest.approx(expected, abs=150)
        # The workers have dropped "c", which the caller still offers.
        among = [router.decide("eu", ["b", "c", "d"]) for _ in range(100)]
        assert {(d.arm, round(d.probability, 3)) for d in among} == {("b", 0.667), ("d", 0.333)}
        assert router.decide("new").probability == pytest.approx(1 / 3)

        write(kafka, kafka.policies_topic, [(b"eu", b"not JSON")])
        wait_for(lambda: "skipped the policy" in caplog.text, "the bad record")
        assert router.probabilities("eu")["a"] == 0.7
        write(kafka, kafka.policies_topic, [(b"eu", None)])
        wait_for(lambda: list(router.probabilities("eu")) == ARMS, "the tombstone")


def test_a_loss_goes_once_to_the_partition_that_owns_its_key(kafka):
    keys = [7, "東京" * 128, *(f"key-{n}" for n in range(10))]
    with Router(ARMS, kafka=kafka, wait=60) as router:
        for key in keys * 500:
            decision = router.decide(key)
            assert router.learn(decision, np.float32(2))
            assert not router.learn(decision, 3.0)
            assert not router.time_out(decision)
    sent = read(kafka, kafka.events_topic)
    assert len({event["id"] for _, event in sent}) == len(sent) == 6000
    assert {(p, e["key"], e["loss"]) for p, e in sent} == {
        (partition_of(str(key), 2), str(key), 2) for key in keys
    }


def test_an_arm_that_swallows_requests_loses_its_traffic(kafka):
    with working(kafka), Router(ARMS, kafka=kafka, wait=60, expire_after=0.3) as router:

        def serve():
            for decision in map(router.decide, ["eu"] * 20):
                if decision.arm != "a":
                    router.learn(decision, 1 + decision.id % 3)
            return router.probabilities("eu")["a"] < 0.05

        wait_for(serve, "traffic to leave")
        assert wait_for_counts(kafka, expiries=1)


def test_without_expiry_any_router_can_report_a_decision(kafka):
    stored = RouterDecision("eu", 5, "a", 0.25)
    with Router(ARMS, kafka=kafka, wait=60, expire_after=None) as router:
        assert router.time_out(stored)
        with pytest.raises(ValueError, match="probability 0"):
            router.learn(RouterDecision("eu", 6, "a", 0), 1)
    event = {"key": "eu", "id": 5, "arm": "a", "probability": 0.25, "timed_out": True}
    assert reports(kafka) == [{"type": "loss", **event}]


def test_bad_calls_are_refused_and_change_nothing(kafka):
    with Router(ARMS, kafka=kafka, wait=60) as router:
        decision = router.decide()
        for loss in (math.nan, math.inf, "3", None):
            with pytest.raises(ValueError, match="not a finite number"):
                router.learn(decision, loss)
        for key in ("", "k" * 257, None, ["a"], "\ud800"):
            with pytest.raises(ValueError, match=r"key|surrogates"):
                router.decide(key)
        for arms, complaint in [(["aa"], "did you mean 'a'"), ([], "empty"), ("ab", "one string")]:
            with pytest.raises(ValueError, match=complaint):
                router.decide("eu", arms)
        assert router.learn(decision, 1)
    with pytest.raises(RuntimeError, match="closed"):
        router.decide()
    assert [event["loss"] for event in reports(kafka)] == [1]


def test_before_any_worker_it_chooses_and_keeps_the_newest_losses(broker):
    kafka = fresh_name(broker)
    with Router(ARMS, kafka=kafka, wait=60, max_unsent=10) as router:
        for loss in range(25):
            router.learn(router.decide(), loss)
        with pytest.raises(TimeoutError, match=r"10 losses are unsent.*no worker named"):
            router.flush(0.1)
        assert (router.unsent, router.dropped) == (10, 15)
        prepared(kafka)
    assert [event["loss"] for event in reports(kafka)] == list(range(15, 25))


PROGRAM = """
import os, sys
from streambandit_connectors.kafka import Router

router = Router(["a", "b"], kafka=sys.argv[1], name=sys.argv[2], wait=60)
print([module for module in ("numpy", "numba", "river") if module in sys.modules], flush=True)
if os.fork() == 0:
    try:
        router.decide()
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
router.learn(router.decide(), 4)
"""


def test_a_program_stays_light_is_told_of_a_fork_and_reports_at_exit(kafka):
    program = [sys.executable, "-c", PROGRAM, kafka.servers, kafka.name]
    heavy, in_child = subprocess.check_output(program, text=True, timeout=120).splitlines()
    assert heavy == "[]"
    assert "make one in each process" in in_child
    assert [event["loss"] for event in reports(kafka)] == [4]
