"""The peer: Quix Streams, exactly once, with a River policy for each key and the same join.

It is written to be fast. Policies stay in memory, and only the arm that changed is saved. It
checks no input, expires nothing and publishes no policies.
"""

import sys

from quixstreams import Application
from river import bandit, stats

servers, name, folder, listed = sys.argv[1:]
arms = listed.split(",")
policies = {}


def policy_of(key, state):
    if (policy := policies.get(key)) is None:
        policy = policies[key] = bandit.EpsilonGreedy(epsilon=0.1, seed=1)
        if state.get("known"):
            for arm in arms:
                if saved := state.get(f"arm:{arm}"):
                    policy._rewards[arm], policy._counts[arm] = (
                        stats.Mean._from_state(*saved),
                        saved[0],
                    )
        else:
            state.set("known", True)
    return policy


def handle(event, state):
    key, id = event["key"], event["id"]
    policy, known = policy_of(key, state), state.get(id)
    if event["type"] == "request":
        arm = known[0] if known else policy.pull(arms)
        if not known:
            state.set(id, [arm, False])
        return {"type": "decision", "key": key, "id": id, "arm": arm}
    if known and not known[1]:
        arm = known[0]
        policy.update(arm, -event["loss"])
        mean = policy._rewards[arm]
        state.set(id, [arm, True])
        state.set(f"arm:{arm}", [mean.n, mean.get()])


app = Application(
    broker_address=servers,
    consumer_group=name,
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_interval=1.0,
    state_dir=folder,
    loglevel="WARNING",
)
events = app.dataframe(app.topic(f"{name}.events"))
events.apply(handle, stateful=True).filter(bool).to_topic(app.topic(f"{name}.decisions"))
app.run()
