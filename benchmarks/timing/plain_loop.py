"""The peer of `streambandit run`: json and River, with nothing saved and nothing checked."""

import json
import sys
from collections import defaultdict

from river import bandit

arms = sys.argv[1].split(",")
policies = defaultdict(lambda: bandit.EpsilonGreedy(0.1, seed=1))
waiting = {}
with open(sys.stdout.fileno(), "w", closefd=False) as output:
    for line in sys.stdin:
        event = json.loads(line)
        key, id = event["key"], event["id"]
        if event["type"] == "request":
            arm = waiting[key, id] = policies[key].pull(arms)
            output.write(json.dumps({"type": "decision", "key": key, "id": id, "arm": arm}) + "\n")
        else:
            policies[key].update(waiting.pop((key, id)), -event["loss"])
