import http.client
import socket
import time

import pytest
from kafka_rig.cluster import wait_for
from operating import ARMS, encoded, history
from prometheus_client.parser import text_string_to_metric_families

from streambandit.stream import Engine, Settings, feed
from streambandit_connectors.monitor import Monitor, MonitorSettings, metrics


def get(monitor, path):
    connection = http.client.HTTPConnection("127.0.0.1", monitor.port, timeout=30)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def series(monitor, name):
    families = text_string_to_metric_families(get(monitor, "/metrics")[1])
    samples = [s for f in families for s in f.samples if s.name == f"streambandit_{name}"]
    return {tuple(value for _, value in sorted(s.labels.items())): s.value for s in samples}


def commit(monitor, engine, events):
    monitor.committed(0, engine, feed(engine, encoded(events), 0.0).decisions)


@pytest.fixture
def monitor():
    with Monitor(MonitorSettings(port=0)) as monitor:
        yield monitor


def test_nothing_listens_unless_asked_and_then_only_on_loopback():
    with Monitor() as monitor:
        commit(monitor, Engine(Settings(ARMS)), history(["eu"]))
        assert monitor.port is None
    assert MonitorSettings(port=9464).host == "127.0.0.1"


def test_work_that_is_thrown_away_and_done_again_counts_once(monitor):
    engine = Engine(Settings(ARMS))
    monitor.restored(0, engine, 0.1)
    commit(monitor, engine, history(["eu"]))
    saved, second = engine.checkpoint(), [*history(["us"]), {"type": "nonsense"}]
    feed(engine, encoded(second), 0.0)
    monitor.dropped(0)
    assert series(monitor, "losses_total") == {(): 60}

    engine = Engine(Settings(ARMS), saved)
    monitor.restored(0, engine, 0.1)
    commit(monitor, engine, second)
    assert series(monitor, "losses_total") == {(): 120}
    assert series(monitor, "decisions_total") == {(): 2}
    assert sum(series(monitor, "arm_decisions_total").values()) == 2
    assert series(monitor, "open_decisions") == {("0",): 2}
    rejections = series(monitor, "rejections_total")
    assert (rejections["malformed",], rejections["unknown_id",]) == (1, 0)
    assert series(monitor, "arm_probability")["b", "eu"] == engine.policy("eu").probabilities[1]


def test_events_cannot_cause_unbounded_series(monitor):
    engine = Engine(Settings(ARMS))
    for key in range(300):
        arms = {"type": "arms", "key": key, "arms": [f"{key}-{n}" for n in range(50)]}
        commit(monitor, engine, [arms, {"type": "request", "key": key, "id": 1}])
    by_arm = series(monitor, "arm_decisions_total")
    assert (len(by_arm), sum(by_arm.values())) == (metrics.MAX_ARM_LABELS + 1, 300)
    shown = metrics.MAX_WATCHED_KEYS * metrics.MAX_WATCHED_ARMS
    assert len(series(monitor, "arm_probability")) == shown


def test_a_name_stays_text_and_leaves_with_its_partition(monitor):
    key = 'e"u\\}\n# 東京'
    commit(monitor, Engine(Settings(ARMS)), history([key]))
    monitor.lag(0, 7)
    assert set(series(monitor, "arm_probability")) == {(arm, key) for arm in ARMS}
    assert series(monitor, "lag_records") == {("0",): 7}
    monitor.dropped(0)
    assert series(monitor, "arm_probability") == series(monitor, "lag_records") == {}


def test_readiness_follows_the_connector(monitor):
    assert [get(monitor, path)[0] for path in ("/live", "/ready", "/")] == [200, 503, 404]
    monitor.set_ready(True)
    assert (get(monitor, "/ready")[0], series(monitor, "ready")) == (200, {(): 1})


def test_a_stalled_loop_is_neither_live_nor_ready():
    with Monitor(MonitorSettings(port=0, stalled_after=0.2)) as monitor:
        monitor.set_ready(True)
        time.sleep(0.3)
        assert get(monitor, "/live")[0] == get(monitor, "/ready")[0] == 503
        wait_for(lambda: monitor.heartbeat() or get(monitor, "/live")[0] == 200, "a heartbeat")


def test_a_silent_client_holds_nobody_up(monitor):
    with socket.create_connection(("127.0.0.1", monitor.port)):
        assert get(monitor, "/live")[0] == 200


def test_a_port_in_use_is_named(monitor):
    with pytest.raises(OSError, match=f"port {monitor.port}.*--metrics-port"):
        Monitor(MonitorSettings(port=monitor.port)).__enter__()
