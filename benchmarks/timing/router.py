"""A `Router`'s decide and learn, with the CPU time of its background threads counted in."""

from time import process_time

from kafka_rig.app import App
from kafka_rig.cluster import wait_for

from streambandit_connectors.kafka import Router

from . import faster
from .library import epsilon_greedy, problem, side_by_side


def calls(servers):
    arms, table = [str(arm) for arm in range(10)], problem(100_000, 10)
    with App(servers, {"arms": arms}).prepare() as app, Router(arms, kafka=app.kafka) as router:
        worker = app.spawn_cli()
        router.learn(router.decide(), 0.5)
        router.learn(router.decide(), 0.9)
        wait_for(app.policies, "a policy")
        worker.stop()  # It would compete for the processor.

        def ours(table):
            rows, column = [memoryview(row) for row in table], {arm: int(arm) for arm in arms}
            started = process_time()
            for row in rows:
                decision = router.decide()
                router.learn(decision, row[column[decision.arm]])
            router.flush()
            return (process_time() - started) / len(rows)

        costs = side_by_side((ours, table), (epsilon_greedy, table))
    yield faster("`Router`, sending included, 10 arms", *costs, 2)
