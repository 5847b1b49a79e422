"""Checkpoints: nothing depends on batches or restarts, and a commit costs what changed."""

import random

import pytest
from driver import Driver, loss, request
from hypothesis import given, settings
from hypothesis import strategies as st

from streambandit import StateError, priors
from streambandit.stream import journal, pages, transfer


class ByRound(priors.Prior):
    start = 0

    def transitions(self, arm, state, arms, round):
        return {(arm, min(state + 1, 2)): 1 - 0.5 / round, (priors.OTHERS, 0): 0.5 / round}


def random_log(rng, length):
    log, time = [], 0.0
    for i in range(length):
        time += rng.choice([0, 0, 0.1, 1, 4])
        key, earlier = rng.randrange(4 if i < length / 2 else 2), rng.randint(max(0, i - 9), i)
        events = [
            request(i, key=key),
            request(earlier, key=key),
            loss(earlier, rng.random(), key=key),
            loss(f"{key}#{rng.randint(1, 1 + i // 6)}", rng.random(), key=key),
            loss(rng.choice([None, f"x{earlier}"]), 0.5, key=key, arm="a", probability=0.5),
            {"type": "arms", "key": key, "arms": rng.sample("abcd", 3)},
            {"type": "reset", "key": key},
            {"type": "tick", "delivered": rng.randint(0, i)},
            {"type": "tick"},
        ]
        [event] = rng.choices(events, [30, 3, 40, 10, 8, 2, 1, 4, 1])
        log.append(event | {"time": time + (rng.random() < 0.03) * 1e5})
    return log


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.booleans(),
    st.sampled_from([3, 1000]),
    st.sampled_from([None, priors.MinDwell(3, 0.1), ByRound()]),
    st.sampled_from([0, 0.02, 0.5]),
)
def test_batches_and_restarts_change_nothing(seed, closed_loop, remembered, prior, restarts):
    rng = random.Random(seed)
    options = {"closed_loop": closed_loop, "max_remembered": remembered, "prior": prior}
    whole, cut = (Driver(expire_after=20, retire_after=50, **options) for _ in range(2))
    log, decisions = random_log(rng, 400), []
    expected = whole.send(*log).decisions
    with pytest.MonkeyPatch.context() as patch:
        # Small enough that rewrites begin often, span commits, and are cut off by restarts.
        patch.setattr(journal, "SLACK_BYTES", 0)
        patch.setattr(journal, "PAGE_BYTES", 8)
        patch.setattr(journal, "DELETIONS_PER_COMMIT", 0)
        patch.setattr(pages, "PART_BYTES", 700)
        while log:
            size = rng.choice([1, 1, 2, 15])
            decisions += cut.send(*log[:size]).decisions
            del log[:size]
            cut.restart() if rng.random() < restarts else cut.commit()
    assert decisions == expected
    assert cut.saved() == whole.saved()


def test_without_a_seed_one_is_chosen_once_and_kept():
    driver = Driver(seed=None)
    driver.commit()
    twins = [Driver(driver.records, seed=None) for _ in range(2)]
    first, second = (twin.send(*map(request, range(30))).decisions for twin in twins)
    assert first == second != Driver(seed=None).send(*map(request, range(30))).decisions


def test_no_commit_of_a_large_state_costs_much_more_than_it_changed():
    driver = Driver()
    driver.send(*(request(i, key=i % 500) for i in range(5000)))
    whole, order = driver.commit(), random.Random(1).sample(range(5000), 5000)
    sizes = []
    for start in range(0, 5000, 5):
        driver.send(*(loss(i, key=i % 500) for i in order[start : start + 5]))
        sizes.append(driver.commit())
    assert max(sizes) < whole / 20
    assert driver.engine.oldest_record > pages.record_name(0)
    assert sum(map(len, driver.records.values())) < 5 * whole


@pytest.mark.parametrize("restart", [False, True])
def test_endless_updates_to_one_key_keep_the_state_small(restart):
    driver = Driver(max_remembered=100)
    for batch in range(1000):
        ids = range(batch * 10, batch * 10 + 10)
        driver.send(*map(request, ids), *map(loss, ids))
        driver.restart() if restart and batch % 2 else driver.commit()
    assert sum(map(len, driver.records.values())) < 200_000
    assert len(driver.saved()[3]) <= 102


def test_a_learner_above_a_mebibyte_is_cut_into_records_that_kafka_accepts():
    driver = Driver(arms=list(map(str, range(1000))), prior=priors.MinDwell(200, 0.01))
    driver.send(request(1), loss(1))
    before = driver.probabilities()
    assert driver.commit() > 2**20
    assert max(map(len, driver.records.values())) <= 2**19
    driver.restart()
    assert driver.probabilities() == before


@pytest.mark.parametrize("fault", ["flip", "drop", "stranger"])
def test_damaged_records_are_refused(fault):
    driver = Driver()
    for i in range(3):
        driver.send(request(i))
        driver.commit()
    records, name = driver.records, pages.record_name(1)
    if fault == "flip":
        records[name] = records[name][:-1] + bytes([records[name][-1] ^ 1])
    elif fault == "drop":
        del records[name]
    else:
        records["other"] = b"data"
    with pytest.raises(StateError):
        Driver(records)


def test_repartitioned_keys_keep_their_weights_and_their_decisions():
    source = Driver()
    for key in range(6):
        source.train({"a": key, "b": 2.5, "c": 9}, rounds=30, key=key)
    waiting = source.send(*(request("open", key=key) for key in range(6))).decisions
    source.commit()
    split = transfer.repartition([source.records], 4, lambda key: int(key) % 3)
    assert [len(transfer.describe(records).keys) for records in split] == [2, 2, 2, 0]
    [merged] = transfer.repartition(split, 1, lambda key: 0)
    assert transfer.describe(merged) == transfer.describe(source.records)
    events = [e("open", key=key) for e in (request, loss) for key in range(6)]
    events += [loss("t0", key=0), *(request("next", key=key) for key in range(6))]
    out = Driver(merged).send(*events)
    assert (out, out.decisions[:6]) == (source.send(*events), waiting)
