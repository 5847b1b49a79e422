"""What the self-tuning update knows of each arm, on the scale of `units`.

An arm has a *level* and a *doubt*, which are the mean and variance of a Kalman filter; a doubt of 0
marks an arm not yet tried. Its *swing* and *trend* are a quick and a slow fading mean of the
filter's errors. Either one, when too large for noise, is a *jump*, and raises the doubt. A swing
also enters the arm's *forecast*, as far as swings have been seen to persist. Its *habit* is a
fading mean of its losses, to which a level that has jumped up is expected to return.
"""

import math

from . import units
from .jit import compiled, view
from .layout import ARMS, HEADER, STATISTICS, Floats

LEVEL, DOUBT, SWING, TREND, HABIT = range(STATISTICS)
SEEN, USUAL, NOISE, DISPERSION, ECHO = range(units.NEXT_SLOT, units.NEXT_SLOT + 5)
SWINGS, PERSISTENCE, JUMPS, CAUTION, NEXT_SLOT = range(units.NEXT_SLOT + 5, units.NEXT_SLOT + 10)

# docs/self-tuning.md says what each of these trades.
FIRST_DOUBT = 0.09
EDGE_NOISE = 0.14
NOISE_MEMORY = 8000.0
SWING_RATE, SWING_ALARM, SWING_FADING = 0.09, 26.0, 0.006
TREND_RATE, TREND_ALARM = 0.01, 18.0
JUMP_DOUBT = 0.4
JUMP_MEMORY, FIRST_JUMPS, FIRST_ROUNDS = 3500.0, 0.17, 35.0
ECHO_RATE, ECHO_TRUST = 0.00025, 0.75
HABIT_RATE = 0.015
PULL_TO_USUAL, PULL_PER_NOISE, PULL_TO_HABIT = 0.01, 0.06, 0.11
STEADY_DOUBT, DISTANT_DOUBT = 0.00025, 1.4

# Keeps variances above zero, and fading means out of the slow subnormal numbers.
TINY = 1e-14
# A range that narrows this many times over was of another regime, or of an outlier.
NEW_REGIME = 8.0


@compiled
def slot(state: Floats, statistic: int, arm: int) -> int:
    return HEADER + (1 + statistic) * int(state[ARMS]) + arm


@view
def of_all(state: Floats, statistic: int) -> Floats:
    """One statistic of every arm. Loops over these vectorise, and loops over slots do not."""
    start = slot(state, statistic, 0)
    return state[start : start + int(state[ARMS])]


@compiled
def fade(state: Floats, at: int, value: float, rate: float) -> None:
    state[at] += rate * (value + TINY * TINY - state[at])


@compiled
def spread_at(level: float) -> float:
    """Noise is smaller near the ends of the range, as with coin flips and with latencies."""
    return max(level * (1.0 - level), 0.0) + EDGE_NOISE


@compiled
def expect(level: float, swing: float, doubt: float, persistence: float, caution: float) -> float:
    """The loss to expect, plus `caution` times its standard error."""
    return level + persistence * swing + caution * math.sqrt(doubt)


@compiled
def forecast(state: Floats, arm: int) -> float:
    level, swing = state[slot(state, LEVEL, arm)], state[slot(state, SWING, arm)]
    return expect(level, swing, state[slot(state, DOUBT, arm)], state[PERSISTENCE], state[CAUTION])


@compiled
def forget(state: Floats) -> None:
    """Know nothing: at the start, and when losses first differ and so first have a scale."""
    for at in range(slot(state, LEVEL, 0), slot(state, STATISTICS, 0)):
        state[at] = 0.0
    state[SEEN] = state[ECHO] = state[SWINGS] = 0.0
    state[USUAL], state[NOISE], state[JUMPS] = 0.5, 0.25, FIRST_JUMPS / FIRST_ROUNDS


@compiled
def rescale(state: Floats, old_low: float, old_high: float) -> None:
    """Carry everything over from a former range to the present one."""
    stretch = min((old_high - old_low) / (state[units.HIGH] - state[units.LOW]), 1e6)
    for arm in range(int(state[ARMS])):
        units.carry(state, slot(state, LEVEL, arm), old_low, old_high)
        units.carry(state, slot(state, HABIT, arm), old_low, old_high)
        doubt = slot(state, DOUBT, arm)
        if state[doubt] > 0.0:
            state[doubt] = min(state[doubt] * stretch**2 + TINY, 1.0)
    for at in range(slot(state, SWING, 0), slot(state, TREND + 1, 0)):
        state[at] = min(max(state[at] * stretch, -1.0), 1.0)
    units.carry(state, USUAL, old_low, old_high)
    state[NOISE] = min(state[NOISE] * stretch**2, 0.25)
    state[ECHO] *= stretch**2
    state[SWINGS] *= stretch**2
    if stretch > NEW_REGIME:
        state[SEEN], state[ECHO], state[SWINGS] = min(state[SEEN], FIRST_ROUNDS), 0.0, 0.0


@compiled
def summarise(state: Floats) -> None:
    """Work out the ratios that change too slowly to be worth a division in every round."""
    state[DISPERSION] = state[NOISE] / spread_at(state[USUAL]) + 1e-6
    state[PERSISTENCE] = min(max(ECHO_TRUST * state[ECHO] / (state[SWINGS] + TINY), 0.0), 1.0)


@compiled
def stands_out(state: Floats, level: float, error: float, rate: float, alarm: float) -> bool:
    """Whether a fading mean of errors is `alarm` times the variance that noise would give it."""
    noise = state[DISPERSION] * spread_at(level + error) * (1.0 + state[CAUTION])
    return bool(error * error > alarm * rate / (2.0 - rate) * noise)


@compiled
def observe(state: Floats, arm: int, loss: float) -> bool:
    """Learn an arm's loss, and say whether its level has jumped."""
    level, doubt = state[slot(state, LEVEL, arm)], state[slot(state, DOUBT, arm)]
    swing, trend = state[slot(state, SWING, arm)], state[slot(state, TREND, arm)]
    if doubt == 0.0:
        level, doubt, swing, trend = state[USUAL], FIRST_DOUBT, 0.0, 0.0
        state[slot(state, HABIT, arm)] = level
    fade(state, slot(state, HABIT, arm), loss, HABIT_RATE)
    noise, error = state[DISPERSION] * spread_at(level), loss - level
    kept = noise / (noise + doubt)
    level, doubt = loss - kept * error, kept * doubt

    state[SEEN] += 1.0
    rate = 1.0 / min(state[SEEN] + 1.0, NOISE_MEMORY)
    fade(state, NOISE, kept * (error - state[PERSISTENCE] * swing) ** 2, rate)
    fade(state, USUAL, level, rate)
    fade(state, ECHO, kept * error * swing, ECHO_RATE)
    fade(state, SWINGS, kept * swing * swing, ECHO_RATE)

    swing += SWING_RATE * (kept * error + TINY * TINY - swing)
    trend += TREND_RATE * (kept * error + TINY * TINY - trend)
    jump = 0.0
    if stands_out(state, level, swing, SWING_RATE, SWING_ALARM):
        jump = swing
    elif stands_out(state, level, trend, TREND_RATE, TREND_ALARM):
        jump = trend
    if jump != 0.0:
        doubt, swing, trend = doubt + JUMP_DOUBT * jump * jump, 0.0, 0.0
    fade(state, JUMPS, 1.0 if jump else 0.0, 1.0 / min(state[SEEN] + FIRST_ROUNDS, JUMP_MEMORY))

    state[slot(state, LEVEL, arm)], state[slot(state, DOUBT, arm)] = level, doubt
    state[slot(state, SWING, arm)], state[slot(state, TREND, arm)] = swing, trend
    return jump != 0.0


@compiled
def age(state: Floats, rounds: float, pace: float) -> None:
    """Let time pass: levels drift back, doubts grow, and swings die down."""
    to_usual = min(rounds * pace * (PULL_TO_USUAL + PULL_PER_NOISE * state[NOISE]), 0.5)
    to_habit = min(rounds * pace * PULL_TO_HABIT, 0.5)
    lasting = 1.0 / (1.0 + rounds * SWING_FADING)
    usual, habits, swings = state[USUAL], of_all(state, HABIT), of_all(state, SWING)
    levels, doubts = of_all(state, LEVEL), of_all(state, DOUBT)
    for arm in range(len(levels)):
        level, doubt = levels[arm], doubts[arm]
        distance, excess = usual - level, max(level - habits[arm], 0.0)
        growth = to_usual * (STEADY_DOUBT + DISTANT_DOUBT * distance * distance)
        # An arm that has not been tried has no doubt, and nothing to age.
        doubts[arm] = min(doubt + growth, 1.0) if doubt > 0.0 else 0.0
        levels[arm] = level + (to_usual * distance - to_habit * excess if doubt > 0.0 else 0.0)
        swings[arm] *= lasting
