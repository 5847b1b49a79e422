"""Time each interface beside its peer in the same run, and print the ratios as a Markdown table.

    python benchmarks/speed.py [PART ...]

It needs Linux and an idle machine, and for the parts on Kafka, Java and Maven.
"""

import argparse
from contextlib import ExitStack
from functools import cache

from kafka_rig.cluster import servers_or_new
from timing import embedded, kafka, library, router

PARTS = {
    "library": library.calls,
    "priors": library.other_priors,
    "embedded": embedded.throughput,
    "size": embedded.size,
    "start": embedded.start,
}
KAFKA_PARTS = {"router": router.calls, **kafka.PARTS}

if __name__ == "__main__":
    known = [*PARTS, *KAFKA_PARTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(known)}; all if left out")
    parser.add_argument("--kafka", metavar="HOST:PORT", help="by default, a throwaway broker")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(known):
        parser.error(f"unknown part {unknown.pop()!r}")
    print("| What | Ours | Peer | Result | Target |\n| --- | --: | --: | --: | --: |")
    with ExitStack() as cleanup:
        servers = cache(lambda: cleanup.enter_context(servers_or_new(given.kafka)))
        for part in given.parts or known:
            for row in PARTS[part]() if part in PARTS else KAFKA_PARTS[part](servers()):
                print(row, flush=True)
