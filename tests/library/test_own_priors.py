"""A user's prior: its faults are named, and it survives a checkpoint without being imported."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

import pytest

from streambandit import PriorError, StateError, SwitchingBandit, priors


class Given(priors.Prior):
    def __init__(self, rule, start=None):
        self.rule, self.start = rule, start

    def transitions(self, arm, state, arms, round):
        return self.rule(arm, state, round)


class Sticky(priors.Prior):
    def __init__(self, rate):
        self.rate = rate

    def transitions(self, arm, state, arms, round):
        return {(arm, None): 1 - self.rate, (priors.OTHERS, None): self.rate}


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (
            lambda arm, state, t: {(arm, None): 0.9 if arm == "b" else 1},
            r"arm 'b'.*sum to 0.9.*Eq. 8",
        ),
        (lambda arm, state, t: {(arm, None): 1.5, (arm, 1): -0.5}, "below 0"),
        (lambda arm, state, t: {(arm, None): float("nan")}, "nan"),
        (lambda arm, state, t: {("z", None): 1}, "'z', which is not an arm"),
        (lambda arm, state, t: {arm: 1}, "gave no"),
        (lambda arm, state, t: 1 / 0, r"arm 'a'.*ZeroDivisionError"),
        (lambda arm, state, t: {(arm, object()): 1}, "cannot be saved"),
    ],
)
def test_a_faulty_prior_is_refused_by_name(rule, message):
    with pytest.raises(PriorError, match=message):
        SwitchingBandit(["a", "b"], prior=Given(rule))


def test_a_fault_in_a_later_round_changes_nothing():
    bandit = SwitchingBandit(["a", "b"], prior=Given(lambda a, s, t: {(a, s): 1 if t < 3 else 2}))
    bandit.predict_many(5)
    before = bandit.to_bytes()
    with pytest.raises(PriorError, match="after round 3"):
        bandit.learn_many(None, [1, 2, 3, 4, 5])
    assert bandit.to_bytes() == before


def test_a_state_without_bound_is_refused():
    prior = Given(lambda arm, age, t: {(arm, age + 1): 1}, start=0)
    prior.depends_on_round = False
    with pytest.raises(PriorError, match="cap its state"):
        SwitchingBandit(range(1000), prior=prior)


class Phase(enum.Enum):
    CALM, WILD = "calm", "wild"


class Pair(NamedTuple):
    age: int


@dataclass(frozen=True)
class Box:
    age: int


@pytest.mark.parametrize(
    ("start", "advance"),
    [
        ((0, ("x", None)), lambda state: (state[0] + 1, state[1])),
        (Phase.CALM, lambda state: Phase[state.name].WILD),
        (Pair(0), lambda state: Pair(state.age + 1)),
        (Box(0), lambda state: Box(state.age + 1)),
        (frozenset(), lambda state: state | {len(state)}),
    ],
)
def test_structured_states_survive_a_checkpoint(start, advance):
    prior = Given(lambda arm, s, t: {(arm, advance(s)): 0.9, (priors.OTHERS, start): 0.1}, start)
    bandit = SwitchingBandit(["a", "b"], prior=prior, seed=1)
    bandit.play([[0.1, 0.9]] * 5)
    restored = SwitchingBandit.from_bytes(bandit.to_bytes(), prior=prior)
    for each in (bandit, restored):
        each.play([[0.9, 0.1]] * 5)
    assert restored.probabilities() == bandit.probabilities()


def test_loading_asks_for_the_prior_instead_of_importing_it():
    saved = SwitchingBandit(["a", "b"], prior=Sticky(0.1)).to_bytes()
    with pytest.raises(StateError, match=r"Sticky\(rate=0.1\).*prior="):
        SwitchingBandit.from_bytes(saved)
    for other in (Sticky(0.2), priors.FixedShare(0.1)):
        with pytest.raises(StateError, match="saved with prior"):
            SwitchingBandit.from_bytes(saved, prior=other)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: priors.FixedShare(1.5), "from 0 to 1"),
        (lambda: priors.MinDwell(0, 0.1), "1 or more"),
        (lambda: priors.LastSwitch([]), "at least one"),
        (lambda: priors.Graph({"a": ["bb"], "b": []}, 0.1), "'bb' follows 'a'"),
        (lambda: SwitchingBandit(["a", "bee"], prior=priors.Graph({"a": [], "be": []}, 0)), "bee"),
        (lambda: priors.from_spec("MinDwel", {}), "did you mean 'MinDwell'"),
        (lambda: priors.from_spec("FixedShare", {"rat": 1}), "did you mean 'rate'"),
    ],
)
def test_bad_parameters_are_named(make, message):
    with pytest.raises(PriorError, match=message):
        make()
