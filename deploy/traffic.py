"""Sample traffic: three regions call three backends, and the quickest changes every minute.

Run: python deploy/traffic.py HOST:PORT [SECONDS]
"""

import math
import random
import sys
import time
from collections import Counter

from streambandit_connectors.kafka import Router

BACKENDS = ["north", "south", "west"]
REGIONS = ["eu", "us", "asia"]
REPORT_EVERY = 5.0


def main(address: str, seconds: float) -> None:
    start = reported = time.monotonic()
    calls: Counter[str] = Counter()
    with Router(BACKENDS, kafka=address, name="router") as router:
        while (now := time.monotonic()) < start + seconds:
            for shift, region in enumerate(REGIONS):
                quickest = BACKENDS[(int(now - start) // 60 + shift) % len(BACKENDS)]
                decision = router.decide(region)
                typical_ms = 40 if decision.arm == quickest else 70
                router.learn(decision, typical_ms * random.lognormvariate(0, 0.3))
                calls["quickest" if decision.arm == quickest else "other"] += 1
            if now > reported + REPORT_EVERY:
                share = calls["quickest"] / calls.total()
                print(f"{share:.0%} of {calls.total()} calls took the quickest backend", flush=True)
                calls.clear()
                reported = now
            time.sleep(0.01)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]) if len(sys.argv) > 2 else math.inf)
