"""The paper's brute force: exponential weights over every sequence of arms (Eq. 4 to 8).

It shares no code with the product. A weight assignment here is a function of a whole sequence.
"""

import math
from itertools import groupby, product


def stepwise(arms, switch_weight, permitted=None):
    """An assignment from the weight of a switch after a history, spread over permitted arms."""

    def weight(sequence):
        total = 1 / len(arms)
        for t in range(1, len(sequence)):
            last = sequence[t - 1]
            others = [a for a in arms if a != last and (not permitted or a in permitted[last])]
            switch = switch_weight(sequence[:t]) if others else 0
            if sequence[t] == last:
                total *= 1 - switch
            else:
                total *= switch / len(others) if sequence[t] in others else 0
        return total

    return weight


def segments(history):
    return [len(list(run)) for _, run in groupby(history)]


def hidden_paths(arms, start, successors):
    """An assignment that sums over paths of (arm, state), for states that arms do not reveal."""

    def weight(sequence):
        def onward(t, state):
            if t == len(sequence):
                return 1.0
            moves = successors(sequence[t - 1], state, t).items()
            return sum(w * onward(t + 1, after) for (arm, after), w in moves if arm == sequence[t])

        return onward(1, start) / len(arms)

    return weight


def mixture(arms, weight, learning_rate, history):
    """The next probabilities, after a history of (arm, its probability, loss)."""
    totals = dict.fromkeys(arms, 0.0)
    for sequence in product(arms, repeat=len(history) + 1):
        pairs = zip(sequence, history, strict=False)
        estimate = sum(loss / p for own, (arm, p, loss) in pairs if own == arm)
        totals[sequence[-1]] += weight(sequence) * math.exp(-learning_rate * estimate)
    return {arm: total / sum(totals.values()) for arm, total in totals.items()}
