"""Write samples of today's stored formats. Run it once for each new version, and keep them all."""

import base64
import json
from pathlib import Path

import numpy as np

from streambandit import SwitchingBandit, checkpoint, priors
from streambandit.stream import Engine, Settings, feed

ARMS = ["a", "b", "c"]
OPTIONS = [
    {"min_share": 0.01},
    {"prior": priors.MinDwell(3, 0.1, {"a": ["b"], "b": ["c"], "c": ["a"]})},
    {"prior": priors.Moving()},
    {"prior": priors.SwitchCount(2), "learning_rate": 0.1},
]


def text(data):
    return base64.b64encode(data).decode()


def bandit_sample(options):
    bandit = SwitchingBandit(ARMS, seed=1, **options)
    bandit.play(np.random.default_rng(1).random((40, 3)) * [1, 0.8, 0.9])
    bandit.predict_one({})
    saved, probabilities = bandit.to_bytes(), bandit.probabilities()
    return {"bytes": text(saved), "probabilities": probabilities, "next": bandit.decide().arm}


def engine_sample():
    engine, records = Engine(Settings(ARMS, seed=1)), {}
    for i in range(4):
        events = [{"type": "request", "key": i % 2, "id": id} for id in (f"open{i}", f"closed{i}")]
        events.append({"type": "loss", "key": i % 2, "id": f"closed{i}", "loss": i})
        feed(engine, [json.dumps(events).encode(), b'{"type": "tick", "delivered": 1}'], 30.0 * i)
        records |= engine.checkpoint()
    return {
        "records": {name: text(data) for name, data in records.items()},
        "probabilities": {key: engine.policy(key).probabilities for key in engine.keys()},  # noqa: SIM118
    }


if __name__ == "__main__":
    samples = {"bandits": list(map(bandit_sample, OPTIONS)), "engine": engine_sample()}
    with Path(__file__).with_name(f"version_{checkpoint.VERSION}.json").open("x") as file:
        print(json.dumps(samples, indent=1), file=file)
