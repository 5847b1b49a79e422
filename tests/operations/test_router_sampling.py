import json
from bisect import bisect

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from operating import encoded

from streambandit.stream import Engine, Settings, feed
from streambandit_connectors.router.sampling import Wheel, read_policy

ARMS = list("abcde")


@given(
    losses=st.lists(st.tuples(st.sampled_from(ARMS), st.integers(0, 100)), min_size=1, max_size=60),
    eligible=st.lists(st.sampled_from(ARMS), min_size=1, unique=True),
    min_share=st.sampled_from([0, 0.01, 0.15]),
)
def test_a_subset_has_the_probabilities_that_a_worker_gives_it(losses, eligible, min_share):
    engine = Engine(Settings(ARMS, seed=1, min_share=min_share))
    events = [{"type": "loss", "arm": a, "probability": 0.2, "loss": loss} for a, loss in losses]
    feed(engine, encoded(events), 0.0)
    for id in range(20):
        _, wheel = read_policy(msgspec.json.encode(engine.policy("default")))
        ours = dict(zip(eligible, wheel.among(eligible).probabilities, strict=True))
        request = {"type": "request", "id": id, "arms": eligible}
        [answer] = feed(engine, encoded([request]), 0.0).decisions
        assert ours[answer.arm] == pytest.approx(answer.probability)


@given(st.lists(st.sampled_from([0, 0, 1e-300, 0.1, 1, 3]), min_size=1).filter(any))
def test_no_draw_lands_on_an_arm_without_probability(weights):
    wheel = Wheel(range(len(weights)), [weight / sum(weights) for weight in weights], 0)
    for draw in (0, *wheel.edges, 1 - 2**-53):
        assert wheel.probabilities[bisect(wheel.edges, draw)] > 0


@pytest.mark.parametrize(
    "fault",
    [
        {"arms": ["a", "a"]},
        {"arms": ["a"]},
        {"arms": [], "probabilities": []},
        {"probabilities": [0.5, 0.4]},
        {"probabilities": [1.5, -0.5]},
        {"min_share": 0.6},
        {"key": None},
        {"fallback": {"leader": "a", "forecasts": [0], "doubts": [1]}},
    ],
)
def test_a_bad_policy_is_refused_and_a_new_field_is_not(fault):
    good = {"key": "k", "arms": ["a", "b"], "probabilities": [1, 0], "min_share": 0, "new": 1}
    assert read_policy(json.dumps(good).encode())[0] == "k"
    with pytest.raises(ValueError, match=r"\w"):
        read_policy(json.dumps(good | fault).encode())
