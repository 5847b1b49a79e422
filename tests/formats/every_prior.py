"""Save state under every prior and both updates, and note what it goes on to do.

Release 0.1 runs this file, with a folder as its argument. The tests import it too, so it uses only
what both releases have.
"""

import json
import pickle
import sys
from itertools import product
from pathlib import Path

import numpy as np

from streambandit import SwitchingBandit, priors
from streambandit.stream import Engine, Settings
from streambandit_connectors.local.store import StateFile

ARMS = ["a", "b", "c", "d"]
LOSSES = {"a": 0.8, "b": 0.2, "c": 0.6, "d": 0.9}
RING = {"a": ["b"], "b": ["c"], "c": ["d"], "d": ["a"]}


class Reluctant(priors.Prior):
    start, depends_on_round = 1, False

    def transitions(self, arm, age, arms, round):
        rate = 0.01 if age == 3 else 0
        return {(arm, min(age + 1, 3)): 1 - rate, (priors.OTHERS, 1): rate}


class Settling(priors.Prior):
    start = "fresh"

    def transitions(self, arm, state, arms, round):
        rate = 0 if state == "fresh" else 1 / (round + 50)
        return {(arm, "settled"): 1 - rate, (priors.OTHERS, "fresh"): rate}


PRIORS = {
    "default": priors.FixedShare(),
    "static": priors.Static(),
    "fixed-share": priors.FixedShare(0.003),
    "last-switch": priors.LastSwitch([0.02, 0, 0.003]),
    "min-dwell": priors.MinDwell(20, 0.003, RING, buckets=True),
    "switch-count": priors.SwitchCount(2),
    "graph": priors.Graph(RING, 0.003),
    "moving": priors.Moving(),
    "ring": priors.Moving(ring=True),
    "own": Reluctant(),
    "own-by-round": Settling(),
}
CASES = {
    f"{name}-{update}": {"prior": prior, "learning_rate": rate, "min_share": 0.001, "seed": 1}
    for (name, prior), (update, rate) in product(PRIORS.items(), [("tuned", None), ("exact", 0.2)])
}


def table(rounds, seed, arms=ARMS):
    noise = np.random.default_rng(seed).uniform(-0.1, 0.1, (rounds, len(arms)))
    return noise + np.array([LOSSES[arm] for arm in arms])


def go_on(bandit):
    """Close the open prediction, play, and change the arms."""
    bandit.learn_one({}, 0.2)
    decisions = []
    for arms in (ARMS, ["c", "b", "a"]):
        bandit.set_arms(arms)
        for row in table(100, 2, arms).tolist():
            decisions.append(bandit.decide(arms[:2] if len(decisions) % 10 == 0 else None))
            bandit.learn(decisions[-1], row[arms.index(decisions[-1].arm)])
    return [(decision.arm, decision.probability) for decision in decisions]


def serve(feed, first, count):
    """Requests to two keys, each answered with its loss. Return the decisions."""
    decisions = []
    for id, row in enumerate(table(count, first).tolist(), first):
        event = {"key": ["eu", "own"][id % 2], "id": id}
        [decision] = feed({"type": "request", **event})
        feed({"type": "loss", **event, "loss": row[ARMS.index(decision.arm)]})
        decisions.append((decision.arm, decision.probability))
    return decisions


def save_bandit(options):
    bandit = SwitchingBandit(ARMS, **options)
    untaught = bandit.to_bytes()
    bandit.play(table(300, 1))
    bandit.predict_one({})
    return {
        "untaught": untaught,
        "bytes": bandit.to_bytes(),
        "pickle": pickle.dumps(bandit),
        "probabilities": [bandit.probabilities(), bandit.probabilities(["a", "c"])],
        "goes on": go_on(bandit),
    }


def save_engine(options, path):
    engine = Engine(Settings(ARMS, **options))

    def feed(event):
        return engine.feed([json.dumps(event).encode()], 0.0).decisions

    feed({"type": "arms", "key": "own", "arms": ["a", "b", "c"]})
    with StateFile(path) as state:
        decisions = []
        for first in range(0, 600, 150):
            decisions += serve(feed, first, 150)
            state.write(engine.checkpoint())
        [left_open] = feed({"type": "request", "key": "eu", "id": "open"})
        engine.positions["events/0"] = 1202
        state.write(engine.checkpoint())
    return {
        "policies": {key: engine.policy(key).probabilities for key in ("eu", "own")},
        "arms": {"open": left_open.arm, 0: decisions[0][0]},
        "counts": dict(engine.counts),
        "goes on": serve(feed, 600, 200),
    }


if __name__ == "__main__":
    import every_prior  # So that pickles name the priors as the tests know them.

    folder = Path(sys.argv[1])
    saved = {
        name: {"bandit": save_bandit(options), "engine": save_engine(options, folder / name)}
        for name, options in every_prior.CASES.items()
    }
    (folder / "saved.pickle").write_bytes(pickle.dumps(saved))
