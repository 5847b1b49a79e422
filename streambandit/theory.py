"""Theorem 1 as a tool: a strategy's complexity, the regret bounds, and the best learning rate.

They hold under the paper's conditions: each loss comes before the next decision, the arms are fixed
and all eligible, and there is no `min_share`. Regret is in units of the width of `loss_range`.
"""

import math
from collections.abc import Iterable

import numpy as np

from .arms import Arm, checked_arms
from .core.parts import with_rows
from .core.steps import step_for
from .core.weights.classes import advised_rates
from .model import Model
from .options import Options, is_finite
from .priors import FixedShare, Prior
from .priors.base import checked_count


def complexity(sequence: Iterable[Arm], arms: Iterable[Arm], prior: Prior | None = None) -> float:
    """ln W of a sequence of arms: minus the logarithm of the weight that the prior gives it.

    It is infinite for a sequence that the prior rules out.

    >>> from streambandit import priors
    >>> round(complexity("aab", ["a", "b"], priors.FixedShare(0.1)), 3)  # −ln(0.5 · 0.9 · 0.1)
    3.101
    """
    model = Model(Options.checked(prior, 1.0, None, 0.0), arms)
    positions = np.array([model.position(arm) for arm in sequence], np.int64)
    state, step = model.first_state(), step_for(model.adviser, model.glides)
    if model.program is not None:
        return step.complexity(state, model.program, positions)
    total = 0.0
    for t in range(len(positions)):
        program, rows, model = model.next_round(t + 1)
        state = with_rows(model.adviser, state, rows)
        total += step.complexity(state, program, positions[t : t + 1])
        state = with_rows(model.adviser, state, len(model.states))
    return total


def regret_bound(complexity: float, arms: int, rounds: int, learning_rate: float) -> float:
    """The exact update's most expected regret against such a strategy: η·M·T/2 + ln W/η.

    >>> regret_bound(complexity=10, arms=2, rounds=1000, learning_rate=0.1)
    200.0
    """
    if not is_finite(learning_rate) or learning_rate <= 0:
        raise ValueError(f"learning_rate must be a number above 0, not {learning_rate!r}")
    if not complexity >= 0:
        raise ValueError(f"complexity must be 0 or more, not {complexity!r}")
    arms, rounds = checked_count("arms", arms, 1), checked_count("rounds", rounds, 1)
    return learning_rate * arms * rounds / 2 + complexity / learning_rate


def default_regret_bound(arms: int, rounds: int, switches: int = 0) -> float:
    """The most expected regret of a self-tuning bandit, against any sequence of arms.

    That is ¾·η·(M + 1)·T + ln W/η, for a sequence with that many switches, under any prior. In the
    long run it is under 3% of the loss range in each round.

    >>> round(default_regret_bound(arms=3, rounds=10**7, switches=5) / 10**7, 3)
    0.033
    """
    arms, rounds = checked_count("arms", arms, 1), checked_count("rounds", rounds, 1)
    rate, to_arm, to_follow = advised_rates(arms)
    entering = (checked_count("switches", switches, 0) + 1) * math.log(to_arm)
    staying = rounds * math.log1p(-to_follow - arms * to_arm)
    return 0.75 * rate * (arms + 1) * rounds - (entering + staying) / rate


def best_learning_rate(
    arms: int | Iterable[Arm], rounds: int, switches: int, prior: Prior | None = None
) -> float:
    """The η that minimises the bound against a strategy with that many switches: √(2 ln W / (M·T)).

    `arms` is their number, or the arms themselves. The switches are taken as evenly spaced, each to
    the nearest later arm that the prior permits. For another pattern, use its `complexity`.

    >>> from streambandit import priors
    >>> round(best_learning_rate(3, 10_000, 4, priors.FixedShare(4 / 10_000)), 4)
    0.0511
    """
    names = checked_arms(range(arms) if isinstance(arms, int) else arms)
    rounds, switches = checked_count("rounds", rounds, 1), checked_count("switches", switches, 0)
    if len(names) < 2 or switches >= rounds:
        raise ValueError("a learning rate needs two arms or more, and fewer switches than rounds")
    prior = FixedShare() if prior is None else prior
    routes = (_route(names, first, switches, prior) for first in range(len(names)))
    route = next((route for route in routes if len(route) > switches), None)
    segments = (np.arange(rounds) * (switches + 1) // rounds).tolist()
    ln_w = math.inf if route is None else complexity([route[s] for s in segments], names, prior)
    if ln_w == math.inf:
        raise ValueError(
            f"{prior!r} rules out {switches} evenly spaced switches in {rounds} rounds"
        )
    return math.sqrt(2 * ln_w / (len(names) * rounds))


def _route(arms: tuple[Arm, ...], first: int, switches: int, prior: Prior) -> list[Arm]:
    """Visit the arms in order, as far as the prior's graph lets a strategy go."""
    graph = getattr(prior, "successors", None) or {}
    at, route = first, [arms[first]]
    for _ in range(switches):
        later = ((at + ahead) % len(arms) for ahead in range(1, len(arms)))
        permitted = (to for to in later if arms[to] in graph.get(arms[at], [arms[to]]))
        if (at := next(permitted, -1)) < 0:
            break
        route.append(arms[at])
    return route
