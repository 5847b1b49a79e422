import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streambandit import StateError, SwitchingBandit, checkpoint, priors


def saved():
    bandit = SwitchingBandit(["a", 2], prior=priors.MinDwell(2, 0.1), seed=1)
    bandit.play([[0.1, 0.7]] * 10)
    return bandit.to_bytes()


@pytest.mark.parametrize("seed", [None, 1, -(10**30)])
def test_saving_every_100_rounds_with_decisions_open_changes_no_decision(seed):
    unbroken = SwitchingBandit(range(5), min_share=0.01, seed=seed)
    resumed = SwitchingBandit.from_bytes(unbroken.to_bytes())
    rng, waiting = random.Random(1), []
    for t in range(1000):
        waiting.append(unbroken.decide())
        assert (resumed.decide(), resumed.predict_one({})) == (
            waiting[-1],
            unbroken.predict_one({}),
        )
        if t % 100 == 0:
            resumed = SwitchingBandit.from_bytes(resumed.to_bytes())
        late = waiting.pop(rng.randrange(20)) if len(waiting) > 20 else None
        for bandit in (unbroken, resumed):
            bandit.learn_one({}, t % 7)
            if late:
                bandit.learn(late, late.arm)
    assert resumed.to_bytes() == unbroken.to_bytes()
    assert resumed.seed == seed


@given(st.data())
def test_any_flipped_bit_or_cut_is_refused(data):
    whole = saved()
    at = data.draw(st.integers(0, len(whole) - 1))
    flipped = whole[:at] + bytes([whole[at] ^ 1 << data.draw(st.integers(0, 7))]) + whole[at + 1 :]
    for damaged in (flipped, whole[:at], whole + b"\0"):
        with pytest.raises(StateError):
            SwitchingBandit.from_bytes(damaged)


def test_a_newer_format_is_refused_by_name():
    with pytest.raises(StateError, match=r"version 9.*newer release"):
        SwitchingBandit.from_bytes(saved()[:4] + b"\x09\0" + saved()[6:])


def test_state_stays_the_same_size_over_a_million_rounds():
    bandit = SwitchingBandit(["a", "b"], seed=1)
    size = len(bandit.to_bytes())
    bandit.play([[0.1, 0.7]] * 1_000_000)
    assert len(bandit.to_bytes()) == size


def edited(edit):
    """A checkpoint with a valid checksum, after `edit(parts, floats)`."""
    body = checkpoint.unseal(b"SBnd", saved(), list)
    floats = np.frombuffer(body[2]).tolist()
    edit(body[1][-1], floats)
    body[2] = np.array(floats).tobytes()
    return checkpoint.seal(b"SBnd", body)


def test_a_checkpoint_names_its_parts_and_their_versions():
    parts = checkpoint.unseal(b"SBnd", saved(), list)[1][-1]
    names = ["allocation", "feedback", "advice", "shares", "class_weights", "queue", "posterior"]
    assert [part[:2] for part in parts] == [[name, 1] for name in names]


def test_the_order_of_parts_in_memory_is_not_the_format():
    def first_goes_last(parts, floats):
        parts.append(parts.pop(0))
        floats += [floats.pop(0) for _, size in parts[-1][2] for _ in range(size)]

    assert edited(first_goes_last) != saved()
    assert SwitchingBandit.from_bytes(edited(first_goes_last)).to_bytes() == saved()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda parts, floats: parts[1].__setitem__(1, 7), "feedback has version 7.*newer release"),
        (
            lambda parts, floats: parts[0][2][0].__setitem__(0, "x"),
            "lacks 'seed' of its allocation",
        ),
        (lambda parts, floats: floats.pop(), "its parts need"),
        (lambda parts, floats: floats.__setitem__(-1, np.nan), "not finite"),
    ],
)
def test_parts_that_do_not_fit_are_refused_by_name(edit, message):
    with pytest.raises(StateError, match=message):
        SwitchingBandit.from_bytes(edited(edit))
