"""Exactly once under faults, with traffic flowing. benchmarks/faults.py is the long version."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from kafka_rig.app import CLIENTS, App
from kafka_rig.cluster import Cluster, wait_for
from kafka_rig.faults import compact_eagerly, is_compacted
from kafka_rig.traffic import Traffic, audit
from kafka_rig.worker_process import STEPS

RATE = 200


def on_both_clients(make_app, scenario):
    """Side by side, since most of a scenario is waiting for time-outs."""
    stream = {"max_remembered": 100}  # A small state, whose old records soon die.
    apps = [make_app(stream, client=c, partitions=3, session_timeout=2).prepare() for c in CLIENTS]
    with ThreadPoolExecutor() as pool:
        list(pool.map(scenario, apps))


def test_a_kill_at_each_step_of_the_commit_loses_and_doubles_nothing(new_app):
    def scenario(app):
        compact_eagerly(app)
        with Traffic(app, RATE) as traffic:
            worker = app.spawn()
            wait_for(lambda: is_compacted(app), "compaction")
            for step in STEPS:
                traffic.wait_for_answers()
                worker.trap("SIGKILL", step)
                assert worker.wait(90) == -signal.SIGKILL
                worker = app.spawn()
            traffic.wait_for_answers()
        audit(app, traffic)

    on_both_clients(new_app, scenario)


def test_a_worker_frozen_past_its_session_commits_nothing_when_it_wakes(new_app):
    def scenario(app):
        workers = [app.spawn(), app.spawn()]
        with Traffic(app, RATE) as traffic:
            for step in ("begun", "flushed", "offsets_sent"):
                wait_for(lambda: app.client.member_count() == 2, "both workers")
                traffic.wait_for_answers()
                frozen = workers[0].wait_until_serving()
                frozen.trap("SIGSTOP", step)
                wait_for(lambda frozen=frozen: frozen.is_frozen, "the freeze")
                traffic.wait_for_answers()
                failures = frozen.log.count("starting again")
                frozen.send_signal(signal.SIGCONT)
                wait_for(lambda w=frozen, n=failures: w.log.count("starting again") > n, "fencing")
                workers.reverse()
        audit(app, traffic)

    on_both_clients(new_app, scenario)


def test_workers_that_join_and_leave_hand_over_weights_and_open_decisions(new_app):
    def scenario(app):
        with Traffic(app, RATE) as traffic:
            first = app.spawn()
            traffic.wait_for_answers()
            second = app.spawn().wait_until_serving()
            traffic.wait_for_answers()
            app.kafka.client = next(other for other in CLIENTS if other != app.kafka.client)
            app.spawn().wait_until_serving()
            for worker in (first, second):
                worker.stop()
                traffic.wait_for_answers()
        audit(app, traffic)

    on_both_clients(new_app, scenario)


def test_workers_outlast_a_broker_restart(java):
    with Cluster() as cluster, ExitStack() as stack:
        apps = [App(cluster.servers, client=c, partitions=2, timeout=3) for c in CLIENTS]
        for app in apps:
            stack.enter_context(app).prepare().spawn()
        with Traffic(apps[0], RATE) as first, Traffic(apps[1], RATE) as second:
            for traffic in (first, second):
                traffic.wait_for_answers()
            cluster.kill(1)
            time.sleep(3)  # Longer than `timeout`, with the restart.
            cluster.start(1)
            for traffic in (first, second):
                traffic.wait_for_answers()
        audit(apps[0], first)
        audit(apps[1], second)
