"""The parts keep to themselves, run without the compiler, and are safe among threads."""

import ast
import copy
import json
import os
import pickle
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from test_prior_contract import PRIORS, LastSwitchTime

from streambandit import Decision, SwitchingBandit, SwitchingPolicy, core
from streambandit.core import steps
from streambandit.core.advisers import ADVISERS
from streambandit.core.allocation.draws import Allocation
from streambandit.core.feedback import Feedback
from streambandit.core.weights.classes import ClassWeights


def exercise():
    """The decisions of all kinds of call, under every prior and both updates."""
    table, made = np.random.default_rng(1).random((30, 3)), []
    for prior in PRIORS.values():
        for rate in (None, 0.2):
            bandit = SwitchingBandit(list("abc"), prior=prior, learning_rate=rate, seed=1)
            made += bandit.play(table, delay=2).arms.tolist()
            bandit.expire(bandit.decide(["a", "c"]))
            bandit.set_arms(list("cabd"))
            made += bandit.predict_many(4).tolist()
            bandit.learn_many(None, [0.1, 0.9, 0.3, 0.5])
            bandit = SwitchingBandit.from_bytes(bandit.to_bytes(), prior=prior)
            made.append(bandit.predict_one({}))
            for loss in [0.5] if rate else [1e308, -1e308, 5e-324]:
                bandit.learn_one({}, loss, arm="a")
            assert sum(bandit.probabilities(["b", "d"]).values()) == pytest.approx(1)
    return made


def test_it_decides_alike_without_the_compiler():
    code = "import json, test_core; print(json.dumps(test_core.exercise()))"
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code]
    printed = subprocess.check_output(command, cwd=Path(__file__).parent, env=environment)
    assert json.loads(printed) == exercise()


@pytest.mark.skipif(not os.environ.get("NUMBA_BOUNDSCHECK"), reason="run by make test-bounds")
def test_bounds_are_really_checked_when_asked():
    bandit = SwitchingBandit(range(3))
    with pytest.raises(IndexError):
        steps.fill_probabilities(bandit.state, np.array([3]), np.empty(3))
    with pytest.raises(IndexError):
        steps.draw(bandit.state[:8])


def test_no_code_outside_a_part_touches_its_fields():
    def fields_of(state):
        for name, field in state.fields.items():
            yield from [name, *fields_of(field.kind)] if field.nested else [name]

    private = {name for part in (Allocation, Feedback, ClassWeights) for name in fields_of(part)}
    private.update(*map(fields_of, ADVISERS))
    messages = {"advice", "outcome", "traffic"}
    touched = []
    for path in Path(core.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        methods = [node.func for node in nodes if isinstance(node, ast.Call)]
        for node in nodes:
            if isinstance(node, ast.Attribute) and node.attr in private and node not in methods:
                owner = ast.unparse(node.value)
                if owner.partition(".")[0] != "self" and owner.rpartition(".")[2] not in messages:
                    touched.append(f"{path.name}: {ast.unparse(node)}")
    assert len(private) > 40
    assert touched == []


@pytest.fixture
def restless_threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.usefixtures("restless_threads")
@pytest.mark.parametrize("name", ["default", "min dwell", "moving", "own, fixed"])
def test_threads_lose_nothing_while_arms_change(name):
    bandit, done = SwitchingBandit(list("abc"), prior=PRIORS[name], seed=1), threading.Event()
    most = 12 if name.startswith("own") else 700

    def change():
        rng, changes = random.Random(1), 0
        while not done.is_set():
            bandit.set_arms([*range(rng.choice([0, 1, most])), *rng.sample("abc", 3)])
            changes += 1
        return changes

    def play(_):
        for t in range(2000):
            decision = bandit.decide(iter("ab") if t % 2 else None)
            assert t % 2 == 0 or decision.arm in "ab"
            bandit.learn(Decision("abc"[t % 3], decision.probability), t % 7)

    with ThreadPoolExecutor(4) as pool:
        changing = pool.submit(change)
        try:
            list(pool.map(play, range(3)))
        finally:
            done.set()
        assert changing.result() > 0
    assert (bandit.rounds, bandit.decisions) == (6000, 6000)


@pytest.mark.usefixtures("restless_threads")
@pytest.mark.parametrize("prior", [None, LastSwitchTime()], ids=["default", "by round"])
def test_any_calls_from_any_threads_leave_a_sound_state(prior):
    bandit, count = SwitchingBandit(range(3), prior=prior, seed=1), 40 if prior else 1500
    calls = [
        lambda rng: bandit.set_arms(range(rng.choice([1, 3, 5 if prior else 900]))),
        lambda rng: bandit.predict_one({}),
        lambda rng: bandit.learn_one({}, rng.random()),
        lambda rng: bandit.learn_one({}, rng.random(), arm=2),
        lambda rng: bandit.predict_many(3),
        lambda rng: bandit.learn_many(None, [1, 2, 3]),
        lambda rng: bandit.expire(bandit.decide([0, 2])),
        lambda rng: bandit.play(np.ones((2, len(bandit.arms)))),
        lambda rng: bandit.probabilities([0, 2]),
        lambda rng: bandit.class_weights,
    ]

    def call(seed):
        rng = random.Random(seed)
        for t in range(count):
            with suppress(ValueError):  # Another thread has closed the prediction, or moved arms.
                rng.choice(calls)(rng)
            if t % 20 == 0:
                restored = SwitchingBandit.from_bytes(bandit.to_bytes(), prior=prior)
                assert sum(restored.probabilities().values()) == pytest.approx(1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, range(4)))
    assert bandit.rounds > count / 4


@pytest.mark.parametrize("kind", [np.uint8, np.int8, np.uint64])
def test_a_delay_of_any_integer_type_plays_every_round(kind):
    table = np.random.default_rng(1).random((250, 3))
    played, expected = (
        SwitchingBandit(range(3), seed=1).play(table, delay=delay) for delay in (kind(100), 100)
    )
    assert played.arms.tolist() == expected.arms.tolist()


def test_a_policy_is_copied_and_pickled_with_what_it_knows():
    policy = SwitchingPolicy(seed=1)
    for _ in range(100):
        policy.update(arm := policy.pull(["a", "b"]), float(arm == "b"))
    copies = [copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))]
    assert [each.ranking for each in copies] == [["b", "a"]] * 2
