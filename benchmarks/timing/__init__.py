"""The parts of `speed.py`. Each yields rows that set a measured figure beside its target."""

from dataclasses import dataclass


@dataclass
class Row:
    what: str
    ours: str
    peer: str
    figure: str
    target: str
    met: bool

    def __str__(self):
        verdict = "" if self.met else " (missed)"
        return (
            f"| {self.what} | {self.ours} | {self.peer} | {self.figure} | {self.target}{verdict} |"
        )


def faster(what, ours, peer, target):
    """A row for two costs in seconds, of which ours should be `target` times smaller."""
    costs = (f"{cost * 1e6:,.2f} µs" for cost in (ours, peer))
    return Row(what, *costs, f"{peer / ours:,.1f}×", f"{target}×", peer / ours >= target)


def at_most(what, figure, target, unit):
    return Row(what, "", "", f"{figure:,.2f}{unit}", f"{target}{unit}", figure <= target)
