"""Expiry: only the log moves time, and neither downtime nor a wrong clock punishes a decision."""

import json

import pytest
from driver import Driver, loss, request

from streambandit.stream import feed

DAY = 86_400


def served(driver, times, **fields):
    """Background traffic whose losses come at once."""
    for time in times:
        id = f"s{driver.engine.counts['decisions']}"
        assert not driver.send(request(id, **fields), loss(id, **fields), at=time).rejected


def test_a_decision_expires_after_the_window_and_not_before():
    driver = Driver()
    driver.send(request("lost"), at=0)
    served(driver, range(1, 600, 5))
    assert driver.expiries == 0
    served(driver, range(600, 660, 5))
    assert driver.expiries == 1
    assert [bad.code for bad in driver.send(loss("lost")).rejected] == ["expired"]


def test_an_idle_workers_ticks_expire_decisions_and_then_cease():
    driver = Driver()
    driver.send(request("lost"))
    driver.idle(600)
    assert driver.expiries == 0
    driver.idle(90)
    assert driver.expiries == 1
    driver.idle(700)
    assert driver.engine.tick(driver.now) is None


def test_a_users_tick_expires_by_the_requests_own_times():
    driver = Driver()
    driver.send(request("old", time=0), {"type": "tick", "time": 599})
    assert driver.expiries == 0
    driver.send(request("new", time=10_000), {"type": "tick", "time": 10_001})
    assert [bad.code for bad in driver.send(loss("old"), loss("new")).rejected] == ["expired"]


def test_an_arm_that_swallows_requests_loses_its_traffic():
    driver = Driver(expire_after=10)
    arms = []
    for t in range(1500):
        [answer] = driver.send(request(t), at=t).decisions
        arms.append(answer.arm)
        if answer.arm != "a" or t < 500:
            driver.send(loss(t, {"a": 10, "b": 20, "c": 30}[answer.arm] + t % 3))
        driver.tick()
    assert arms[400:500].count("a") > 80
    assert arms[1000:].count("a") < 50


@pytest.mark.parametrize(("outcome", "same_as"), [("bad", 1.0), (0.25, 0.25), ("ignore", None)])
def test_the_outcome_of_an_expiry_is_a_setting(outcome, same_as):
    expired, told = (Driver(learning_rate=0.1, expired_loss=outcome) for _ in range(2))
    expired.send(request(1))
    expired.idle(700)
    told.send(request(1), *([] if same_as is None else [loss(1, same_as)]))
    assert (expired.expiries, expired.probabilities()) == (1, told.probabilities())


def test_a_closed_loop_goes_on_after_an_expiry():
    driver = Driver(closed_loop=True)
    driver.send(request("start"))
    [answer] = driver.idle(700)
    assert driver.send(loss(answer.id)).decisions


def test_downtime_punishes_neither_waiting_losses_nor_decisions_made_from_old_requests():
    driver = Driver()
    driver.send(*(request(f"before{i}") for i in range(10)), at=0)
    driver.idle(60)
    driver.restart()
    for t in range(61, 7200, 10):
        driver.send(request(t), *([loss(f"before{t // 60}")] if t < 600 else []), at=t)
    driver.idle(300)
    assert not driver.send(*(loss(t) for t in range(61, 7200, 10))).rejected
    assert driver.expiries == 1  # The loss of "before0" never came.


@pytest.mark.parametrize(
    "wrong_time",
    [
        lambda t: t + DAY,
        lambda t: t - DAY,
        lambda t: t * 1e6,
        lambda t: 1e300,
        lambda t: int(t) ** 3 % 999_999_937,
    ],
    ids=["ahead", "behind", "other unit", "absurd", "erratic"],
)
@pytest.mark.parametrize(("burst", "first"), [(1, False), (1, True), (20, False)])
def test_one_producers_wrong_clock_expires_nothing_early(wrong_time, burst, first):
    driver = Driver()
    if first:
        served(driver, [0], time=wrong_time(driver.now))
    driver.send(request("waits"), at=0)
    for t in range(1, 2000, 10):
        served(driver, [t])
        for i in range(burst):
            served(driver, [t], time=wrong_time(driver.now + i / 1000))
        driver.tick()
        assert driver.expiries == 0 or t > 440
    assert driver.expiries == 1


def test_a_flood_of_old_events_does_not_move_time():
    driver = Driver()
    driver.send(request("waits"), at=0)
    served(driver, range(1, 30))
    served(driver, range(-7200, 0, 10))
    assert driver.expiries == 0


def test_a_sparse_log_still_expires():
    driver = Driver()
    driver.send(request("lost"), at=0)
    served(driver, range(0, 10 * DAY, DAY))
    assert driver.expiries == 1


def test_records_without_a_trusted_time_move_nothing():
    driver = Driver()
    driver.send(request("waits"), at=0)
    events = [e(t, time=driver.now + t) for t in range(2000) for e in (request, loss)]
    feed(driver.engine, [json.dumps(event).encode() for event in events], None)
    assert driver.expiries == 0


@pytest.mark.parametrize("closed_loop", [False, True])
def test_idle_keys_are_retired_and_busy_ones_kept(closed_loop):
    driver = Driver(retire_after=3600, closed_loop=closed_loop)
    driver.send(request(1, key="idle"))
    for _ in range(12):
        driver.send(loss(None, key="busy", arm="a", probability=0.5))
        driver.idle(600)
    driver.restart()
    assert list(driver.engine.keys()) == ["busy"]
