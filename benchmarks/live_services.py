"""Simulated services for the live benchmark. Each makes a `Scene` from a `random.Random`.

Constants may be tuned on `FITTED`, and never on `HELD_OUT`. All times are in seconds.
"""

import math

from live_backends import (
    Capped,
    Pool,
    SharedCores,
    TokenBucket,
    answers,
    fails,
    hangs,
    lognormal,
    pareto,
    refuses,
    sometimes,
)
from live_simulation import Scene

# Fixed, so that the picture can mark them.
BROWNOUTS = (100, 180), (280, 320)


def steady(rate):
    return lambda now: rate


def wave(low, high, period, phase=0.0):
    middle, reach = (low + high) / 2, (high - low) / 2
    return lambda now: middle - reach * math.cos(math.tau * (now / period + phase))


def spells(rng, usual, unusual, every, lasting):
    """`unusual` for `lasting` seconds, at a random place in each stretch of `every` seconds."""
    starts = [rng.uniform(0, every - lasting) for _ in range(101)]

    def value(now):
        stretch, offset = divmod(now, every)
        return unusual if 0 <= offset - starts[int(stretch) % len(starts)] < lasting else usual

    return value


def steps(rng, low, high, every):
    """A level that is drawn again every so often, out of step with any other."""
    levels, offset = [rng.uniform(low, high) for _ in range(101)], rng.random()
    return lambda now: levels[int(now / every + offset) % len(levels)]


def heavy_tails(rng):
    """Five search APIs, whose quickest answers say little about their tails."""
    floors = 0.03, 0.04, 0.055, 0.07, 0.09
    backends = [answers(pareto(floor, steps(rng, 1.05, 2.6, 250))) for floor in floors]
    return Scene(backends, timeout=3, failure=3, rate=steady(50))


def brownouts(rng):
    """Three regions, of which the nearest twice becomes five times slower."""

    def nearest(now):
        return 1.5 if any(start <= now < end for start, end in BROWNOUTS) else 0.3

    backends = [answers(lognormal(median, 0.6)) for median in (nearest, 0.5, 0.8)]
    return Scene(backends, timeout=8, failure=8, rate=steady(100))


def slow_declines(rng):
    """Four acquirers with drifting approval rates. A decline takes ten times as long."""
    approve, decline = answers(lognormal(0.7)), fails(lognormal(7))
    backends = [sometimes(wave(0.05, 0.25, 1300, rng.random()), decline, approve) for _ in range(4)]
    return Scene(backends, timeout=40, failure=1, per_second=0, rate=steady(20))


def quick_errors(rng):
    """Twelve caches, with about one call in flight. A bad release fails half its calls at once."""
    backends = [
        sometimes(spells(rng, 0.002, 0.5, 400, 90), refuses, answers(lognormal(0.02 * 1.15**rank)))
        for rank in range(12)
    ]
    return Scene(backends, timeout=1, failure=0.5, rate=steady(35))


def silences(rng):
    """The best of three webhook relays goes wholly silent, and the next drops a third of calls."""
    drops = spells(rng, 0, 1, 330, 70), spells(rng, 0.001, 0.33, 250, 80), 0.001
    backends = [
        sometimes(chance, hangs, answers(lognormal(median, 0.5)))
        for chance, median in zip(drops, (0.4, 0.7, 1.3), strict=True)
    ]
    return Scene(backends, timeout=20, failure=20, rate=steady(40), expires=True)


def shared_cores(rng):
    """Eight hosts of 2 to 16 cores at two thirds of capacity, each with a noisy neighbour."""
    backends = [
        Capped(25 * cores, SharedCores(cores, lognormal(spells(rng, 0.2, 0.5, 150, 30), 0.7)))
        for cores in (2, 2, 4, 4, 4, 8, 8, 16)
    ]
    return Scene(backends, timeout=10, failure=10, rate=steady(110))


def daily_pools(rng):
    """Four worker pools. The fastest can carry the night alone, and noon needs them all."""
    sizes = (6, 0.15), (10, 0.3), (20, 0.5), (40, 0.9)
    backends = [Capped(10 * workers, Pool(workers, lognormal(s, 0.5))) for workers, s in sizes]
    return Scene(backends, timeout=12, failure=12, rate=wave(15, 115, 300))


def rate_limits(rng):
    """Three geocoders. The two quicker ones refuse calls beyond a quota a second."""
    backends = [
        TokenBucket(steps(rng, 15, 50, 200), answers(lognormal(0.05))),
        TokenBucket(30, answers(lognormal(0.11))),
        answers(lognormal(0.3)),
    ]
    return Scene(backends, timeout=2, failure=1, rate=steady(70))


def model_vendors(rng):
    """Six vendors of a language model, with a thousand calls in flight. The loss is in cents."""
    offers = (200, 5), (300, 8), (250, 7), (500, 12), (600, 9), (3000, 14)
    backends = [
        sometimes(
            spells(rng, 0.005, 0.3, 250, 40), refuses, Capped(cap, answers(lognormal(median, 0.6)))
        )
        for cap, median in offers
    ]
    prices = 0.4, 0.3, 0.9, 0.35, 1.2, 1.5
    return Scene(backends, timeout=90, failure=8, per_second=0.08, prices=prices, rate=steady(100))


def batch_clients(rng):
    """Forty clients, each of which calls again at once, on two databases that take turns to lag."""
    backends = [
        SharedCores(cores, lognormal(spells(rng, 0.25, 0.9, 130, 35), 0.5)) for cores in (32, 12)
    ]
    return Scene(backends, timeout=15, failure=15, clients=40)


def two_mirrors(rng):
    """One client that fetches files in turn, from two mirrors with long tails."""
    backends = [answers(pareto(steps(rng, 0.05, 0.15, 700), shape)) for shape in (1.4, 1.9)]
    return Scene(backends, timeout=6, failure=6, clients=1)


def twenty_replicas(rng):
    """150 clients on twenty replicas of three generations, which now and then nearly stall."""
    backends = [
        SharedCores(6, lognormal(spells(rng, work, 6 * work, 120, 12), 0.6))
        for work in [0.4] * 5 + [0.7] * 8 + [1.2] * 7
    ]
    return Scene(backends, timeout=25, failure=25, clients=150)


def bursty_pools(rng):
    """Six render farms, whose traffic leaps fivefold for a few seconds at a time."""
    backends = [
        Capped(15 * workers, Pool(workers, lognormal(steps(rng, 0.3, 1.1, 280), 0.8)))
        for workers in (4, 8, 8, 16, 24, 32)
    ]
    return Scene(backends, timeout=20, failure=20, rate=spells(rng, 28, 140, 45, 7))


def text_routes(rng):
    """Ten priced text-message routes. Receipts are slow, and a lost message never has one."""
    backends = [
        sometimes(steps(rng, 0.01, 0.3, 500), hangs, answers(lognormal(rng.uniform(8, 25), 0.7)))
        for _ in range(10)
    ]
    prices = [rng.uniform(0.5, 1.5) for _ in backends]
    return Scene(
        backends,
        timeout=150,
        failure=10,
        per_second=0,
        prices=prices,
        rate=steady(32),
        expires=True,
    )


def card_outages(rng):
    """Three acquirers through the day. The best goes silent, and the next has quick errors."""
    best, second, third = (
        sometimes(declined, fails(lognormal(2.5)), answers(lognormal(1.2)))
        for declined in (0.06, 0.11, 0.17)
    )
    backends = [
        sometimes(spells(rng, 0, 1, 1500, 300), hangs, best),
        sometimes(spells(rng, 0, 0.7, 1100, 250), refuses, second),
        third,
    ]
    return Scene(
        backends, timeout=45, failure=1, per_second=0, rate=wave(2, 14, 2500), expires=True
    )


def priced_quotas(rng):
    """Five translation APIs under bursts. The cheaper the plan, the lower its quota a second."""
    backends = [
        TokenBucket(quota, answers(lognormal(steps(rng, 0.2, 0.6, 350))), burst=3)
        for quota in (6, 12, 20, 35, 200)
    ]
    prices, rate = (0.1, 0.3, 0.5, 0.9, 1.8), spells(rng, 25, 85, 120, 30)
    return Scene(backends, timeout=5, failure=6, prices=prices, rate=rate)


def connection_caps(rng):
    """Seven proxies with caps on connections, which other tenants take and give back."""
    backends = [
        Capped(steps(rng, 8 + 8 * rank, 30 + 16 * rank, 110), answers(lognormal(0.6 * 1.3**rank)))
        for rank in range(7)
    ]
    return Scene(backends, timeout=10, failure=7, rate=steady(90))


def creeping_edges(rng):
    """Fourteen edge sites that slow down and recover gradually, and rarely lose a request."""
    backends = [
        sometimes(
            rng.uniform(0, 0.008),
            hangs,
            answers(lognormal(wave(rng.uniform(0.04, 0.12), 0.4, 600, rng.random()), 0.7)),
        )
        for _ in range(14)
    ]
    return Scene(backends, timeout=4, failure=4, rate=steady(60))


def _by_name(*scenes):
    return {scene.__name__: scene for scene in scenes}


FITTED = _by_name(
    heavy_tails,
    brownouts,
    slow_declines,
    quick_errors,
    silences,
    shared_cores,
    daily_pools,
    rate_limits,
    model_vendors,
    batch_clients,
)
HELD_OUT = _by_name(
    two_mirrors,
    twenty_replicas,
    bursty_pools,
    text_routes,
    card_outages,
    priced_quotas,
    connection_caps,
    creeping_edges,
)
