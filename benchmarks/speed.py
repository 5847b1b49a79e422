"""Time each interface beside its peer in the same run, and print the ratios as a Markdown table.

    python benchmarks/speed.py [PART ...]

Run it on an idle machine.
"""

import argparse

from timing import embedded, library

PARTS = {
    "library": library.calls,
    "priors": library.other_priors,
    "embedded": embedded.throughput,
    "size": embedded.size,
    "start": embedded.start,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all if left out")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()!r}")
    print("| What | Ours | Peer | Result | Target |\n| --- | --: | --: | --: | --: |")
    for part in parts:
        for row in PARTS[part]():
            print(row, flush=True)
