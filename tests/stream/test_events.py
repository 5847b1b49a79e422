"""What each event does, and what bad input gets."""

import json

import msgspec
import pytest
from driver import Driver, loss, request
from hypothesis import given
from hypothesis import strategies as st

from streambandit import StateError, priors
from streambandit.stream import REJECTION_CODES, Settings, feed
from streambandit.stream.decoding import Decoded
from streambandit.stream.events import Request, Unreadable

B_IS_BEST = {"a": 9, "b": 1, "c": 5, "d": 7}


def test_a_decision_has_the_documented_form_and_echoes_meta():
    [answer] = Driver(arms=[7]).send(request(12, key=3, meta={"é": [1.5, None]})).decisions
    assert json.loads(msgspec.json.encode(answer)) == {
        "type": "decision",
        "key": "3",
        "id": "12",
        "arm": "7",
        "probability": 1.0,
        "meta": {"é": [1.5, None]},
    }


def test_each_key_learns_for_itself_whatever_the_others_do():
    both, alone = Driver(), Driver()
    for driver in (both, alone):
        driver.train(B_IS_BEST, key="eu")
    both.train({"a": 0, "b": 1, "c": 1}, key="us")
    assert both.probabilities("eu") == alone.probabilities("eu")
    assert both.probabilities("eu")["b"] > 0.8 < both.probabilities("us")["a"]


def test_repeats_get_the_same_decision_and_are_learned_once():
    driver = Driver()
    first = driver.send(*(request(i) for i in range(20))).decisions
    driver.send(*(loss(i, i) for i in range(10)))
    before = driver.probabilities()
    driver.restart()
    again = driver.send(*(request(i) for i in range(20)), *(loss(i, 99) for i in range(10)))
    assert (again.decisions, again.rejected, driver.probabilities()) == (first, [], before)


def test_a_loss_from_a_routers_own_draw_is_learned_once():
    driver = Driver()
    report = loss("x", 1, arm="a", probability=0.3)
    unnamed = {"type": "loss", "arm": "b", "probability": 0.3, "timed_out": True}
    assert not driver.send(report, report, unnamed, unnamed).rejected
    assert (driver.engine.counts["losses"], driver.expiries) == (1, 2)


def test_a_closed_loop_answers_each_loss_and_repeats_an_answer_on_demand():
    driver = Driver(closed_loop=True)
    [answer], ids = driver.send({"type": "request"}).decisions, set()
    for _ in range(300):
        ids.add(answer.id)
        event = loss(answer.id, B_IS_BEST[answer.arm])
        answer, repeated = driver.send(event, event).decisions
        assert answer == repeated
    assert (len(ids), driver.engine.open_decisions) == (300, 1)
    assert driver.probabilities()["b"] > 0.8


def test_a_request_is_answered_from_its_eligible_arms():
    answers = Driver().send(*(request(i, arms=["c", "a"]) for i in range(50))).decisions
    assert {(answer.arm, answer.probability) for answer in answers} == {("a", 0.5), ("c", 0.5)}


def test_one_record_can_carry_many_events_and_loses_only_the_bad_ones():
    out = Driver().send(request(0), b'[{"type":"request","id":1}, {"type": 5}, []]', b" \r")
    assert [answer.id for answer in out.decisions] == ["0", "1"]
    assert [(bad.index, bad.payload) for bad in out.rejected] == [(1, b'{"type": 5}'), (1, b"[]")]


def test_an_arms_event_changes_one_key_and_late_losses_are_harmless():
    driver = Driver()
    driver.train(B_IS_BEST)
    driver.send(request("late", arms=["c"]), request("other", key="eu"))
    driver.send({"type": "arms", "arms": ["d", "b", "a"]})
    before = driver.probabilities()
    driver.restart()
    out = driver.send(loss("late"), loss("x", arm="c", probability=0.5))
    assert (out.rejected, driver.probabilities()) == ([], before)
    assert before["b"] > before["a"]
    assert list(driver.probabilities("eu")) == ["a", "b", "c"]


def test_changed_settings_change_the_arms_at_a_restart():
    driver = Driver()
    driver.train(B_IS_BEST)
    driver.send({"type": "arms", "key": "own", "arms": ["a", "c", "z"]})
    driver.restart(arms=["d", "b", "a"], min_share=0.01)
    driver.restart()
    assert list(driver.probabilities()) == ["d", "b", "a"]
    assert driver.probabilities()["b"] > 5 * driver.probabilities()["a"] >= 0.05
    assert list(driver.probabilities("own")) == ["a", "z"]


@pytest.mark.parametrize("changed", [{"prior": priors.Static()}, {"learning_rate": 0.1}])
def test_state_from_other_settings_is_refused_by_name(changed):
    driver = Driver()
    driver.send(request(1))
    with pytest.raises(StateError, match=f"saved with {next(iter(changed))}"):
        driver.restart(**changed)


def test_a_reset_forgets_the_weights_but_not_the_ids():
    driver = Driver()
    driver.train(B_IS_BEST)
    first = driver.send(request("r")).decisions
    assert driver.send({"type": "reset"}, request("r")).decisions == first
    assert driver.probabilities()["b"] == pytest.approx(1 / 3)


def test_the_records_key_stands_in_and_travels_with_a_foreign_event():
    driver = Driver(owns=lambda key: key == "eu")
    payloads = [json.dumps(e).encode() for e in (request(1), request(2), loss(3, key="us"))]
    out = feed(driver.engine, payloads, 1.0, keys=[b"eu", b"us", None])
    assert [answer.key for answer in out.decisions] == ["eu"]
    assert [json.loads(event) for _, event in out.foreign] == [
        request(2, key="us"),
        loss(3, key="us"),
    ]


class Words:
    """Another format: each word of a record asks for a decision for that key."""

    def decode(self, payloads):
        found = [(i, word) for i, payload in enumerate(payloads) for word in payload.split()]
        events = [
            Request(key=word.decode(), id=i)
            if word.isalpha()
            else Unreadable(code="malformed", reason="not a word")
            for i, word in found
        ]
        return Decoded(events, *zip(*found, strict=True))


def test_another_decoder_can_stand_in_for_json():
    engine = Driver(owns=lambda key: key != "us", max_keys=1).engine
    out = feed(engine, [b"eu us", b"", b"asia 42"], 1.0, decoder=Words())
    assert [(answer.key, answer.id) for answer in out.decisions] == [("eu", "0")]
    assert [(key, json.loads(event)) for key, event in out.foreign] == [
        ("us", request(0, key="us"))
    ]
    assert [(bad.index, bad.payload, bad.code) for bad in out.rejected] == [
        (2, b"asia", "too_many_keys"),
        (2, b"42", "malformed"),
    ]
    assert engine.counts["rejected:malformed"] == 1


def test_rejections_keep_their_order_and_records_whichever_layer_refuses():
    unknown = json.dumps(loss("unknown")).encode()
    out = Driver().send(unknown, b" ", b"[1,%b,[]]" % unknown, request(1), b"junk")
    assert [(bad.index, bad.payload, bad.code) for bad in out.rejected] == [
        (0, unknown, "unknown_id"),
        (2, b"1", "malformed"),
        (2, unknown, "unknown_id"),
        (2, b"[]", "malformed"),
        (4, b"junk", "malformed"),
    ]


BAD = [
    (b"not json", "malformed", "JSON"),
    (b'{"type":"loss","id":"open","loss":NaN}', "bad_loss", "not a finite number"),
    (b'  "type": "request",', "malformed", "not one whole JSON event"),
    (b'{"type":"loss","id":"open","loss":1e999}', "bad_loss", "range"),
    (b'{"type":"request","id":"\xff"}', "malformed", "UTF-8"),
    (b'{"type":"request","id":"x","meta":"\xff"}', "malformed", "UTF-8"),
    (json.dumps(request("x")).encode("utf-16"), "malformed", "UTF-8"),
    (b'{"type":"request","id":1,"meta":' + b"[" * 65 + b"]" * 65 + b"}", "too_large", "nested"),
    (b'{"type":"request","id":1,"meta":' + b"[" * 200_000, "too_large", "nested"),
    (request("x", meta="m" * 600_000), "too_large", "longer than"),
    (b"17", "malformed", "Expected"),
    ({"id": "x"}, "malformed", "type"),
    ({"type": "Request", "id": "x"}, "malformed", "did you mean 'request'"),
    (request("x", arm=["a"]), "malformed", "did you mean 'arms'"),
    (request("x", **{"new\nline": 1}), "malformed", "unknown field"),
    ({"type": "request"}, "malformed", "needs an id"),
    (request("x", key="k" * 300), "malformed", "256"),
    (request("x", key=10**300), "malformed", "256"),
    (request("x", key="new", arms=["z"]), "unknown_arm", "'z'"),
    (request("x", arms=[]), "unknown_arm", "no arm is eligible"),
    (request("x", arms=list(range(11))), "too_large", "max_arms"),
    (loss("nobody", time=2e6), "unknown_id", "no decision 'nobody'"),
    (loss("open", key="new"), "unknown_id", "key 'new'"),
    (loss("open", "0.5"), "bad_loss", "Expected"),
    (loss("open", True), "bad_loss", "Expected"),
    (loss("open", None), "bad_loss", "needs either"),
    (loss("open", 11), "bad_loss", "outside loss_range"),
    (loss("open", arm="z"), "unknown_arm", "chose"),
    (loss("x", key="new", arm="z", probability=0.5), "unknown_arm", "'z'"),
    (loss("x", arm="a", probability=0), "malformed", "probability"),
    ({"type": "arms", "key": "new", "arms": []}, "bad_arms", "at least one"),
    ({"type": "arms", "arms": [1, "1"]}, "bad_arms", "twice"),
    ({"type": "reset", "key": "new"}, "unknown_key", "no key"),
]


@pytest.mark.parametrize(("event", "code", "reason"), BAD, ids=range(len(BAD)))
def test_a_bad_event_is_set_aside_unchanged_and_changes_nothing(event, code, reason):
    driver = Driver(loss_range=(0, 10), max_arms=10)
    driver.train(B_IS_BEST, rounds=5)
    driver.send(request("open"))
    head, *before = driver.saved()
    payload = event if isinstance(event, bytes) else json.dumps(event).encode()
    [bad] = driver.send(payload, at=100).rejected
    assert (bad.payload, bad.code) == (payload, code)
    assert reason in bad.reason
    assert bad.reason.isprintable()
    head.counts[f"rejected:{code}"] = 1
    assert driver.saved() == (head, *before)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["a", "1", "", "é"]),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)
FIELDS = st.sampled_from(
    ["key", "id", "arm", "arms", "loss", "probability", "time", "meta", "timed_out", "delivered"]
)
TYPES = st.sampled_from(["request", "loss", "arms", "reset", "tick"])


@given(st.lists(st.tuples(TYPES, st.dictionaries(FIELDS, VALUES, max_size=4)), max_size=30))
def test_no_event_stops_the_stream(events):
    driver = Driver(closed_loop=True)
    out = driver.send(request("1"), *({"type": kind, **fields} for kind, fields in events))
    assert {bad.code for bad in out.rejected} <= set(REJECTION_CODES)
    driver.restart()
    assert len(driver.send(request("last", key="last")).decisions) >= 1


def test_unknown_fields_can_be_ignored():
    assert Driver(ignore_unknown_fields=True).send(request(1, trace="t")).decisions


def test_limits_on_keys_and_open_decisions_refuse_only_the_excess():
    driver = Driver(max_keys=2, max_open=3)
    out = driver.send(*(request(i, key=key) for i, key in enumerate("abcaa")))
    assert [(bad.index, bad.code) for bad in out.rejected] == [
        (2, "too_many_keys"),
        (4, "too_many_open"),
    ]
    assert driver.send(loss(0, key="a"), request(4, key="a")).decisions


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"arms": ["a", ""]}, "1 to 256"),
        ({"arms": [1, "1"]}, "twice"),
        ({"expire_after": 0}, "above 0"),
        ({"expired_loss": "worst"}, "'bad', 'ignore' or a number"),
        ({"expired_loss": 5, "learning_rate": 0.1}, "expired_loss: loss 5 is outside"),
        ({"min_share": 0.6}, "the most is 0.5"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        Settings(**{"arms": ["a", "b"], **settings})
