from contextlib import closing

import pytest
from kafka import KafkaAdminClient
from kafka_rig.cluster import wait_for
from msgspec.structs import replace
from operating import (
    ARMS,
    command,
    encoded,
    fresh_name,
    history,
    inspected,
    on,
    read,
    send,
    wait_for_counts,
    working,
)

from streambandit import priors
from streambandit.stream import Engine, Settings, feed
from streambandit_connectors.kafka import Router
from streambandit_connectors.local.store import StateFile

KEYS = [f"key-{n}" for n in range(12)]


def saved(path, events, **settings):
    with StateFile(path) as file:
        engine = Engine(Settings(ARMS, seed=1, **settings), file.read())
        assert feed(engine, encoded(events), 0.0).rejected == []
        file.write(engine.checkpoint())
    return path


def closing_losses(keys):
    return [{"type": "loss", "key": key, "id": "open", "loss": 1} for key in keys]


@pytest.fixture
def state(tmp_path):
    return saved(tmp_path / "router.db", history(KEYS))


def test_inspect_reads_a_file_that_a_worker_holds(state):
    with StateFile(state):
        report, table = inspected("--state", state), command("inspect", "--state", state)
        with pytest.raises(OSError, match="in use"):
            command("reset", "key-0", "--state", state)
    first = report["keys"][0]
    assert (first["key"], first["decisions"], first["rounds"], first["open"]) == ("key-0", 1, 60, 1)
    assert first["probabilities"]["b"] > 0.5
    assert f"b {first['probabilities']['b']:.1%}" in table
    assert report["counts"]["losses"] == 720


def test_the_table_is_short_and_shows_names_as_text(tmp_path):
    odd = "[bold]\x1b[2J"
    state = saved(tmp_path / "s.db", history([odd], rounds=2) + history(range(100), rounds=1))
    table = command("inspect", "--state", state)
    assert r"[bold]\x1b[2J" in table
    assert "61 quieter keys" in table
    assert "99: 1 decisions, 3 rounds, 1 open" in command("inspect", "--state", state, "--key", 99)


def test_reset_touches_one_key_and_keeps_the_saved_settings(tmp_path):
    settings = {"prior": priors.MinDwell(rounds=3, rate=0.1), "min_share": 0.1}
    state = saved(tmp_path / "s.db", history(["eu", "us"]), **settings)
    before = inspected("--state", state)["keys"]
    command("reset", "eu", "--state", state)
    eu, us = inspected("--state", state)["keys"]
    assert list(eu["probabilities"].values()) == pytest.approx([1 / 3] * 3)
    assert (eu["rounds"], eu["open"], us) == (0, 1, before[1])
    saved(state, closing_losses(["eu"]), **settings)


class Stays(priors.Prior):
    def transitions(self, arm, state, arms, round):
        return {(arm, None): 1}


def test_reset_asks_for_a_prior_that_it_cannot_build(tmp_path):
    state = saved(tmp_path / "s.db", history(["eu"]), prior=Stays())
    with pytest.raises(ValueError, match="--prior"):
        command("reset", "eu", "--state", state)
    command("reset", "eu", "--state", state, "--prior", f"{__name__}:Stays")
    assert inspected("--state", state)["keys"][0]["rounds"] == 0


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("inspect --state none.db", "no state file"),
        ("reset eu --state none.db", "no state file"),
        ("reset eu --state router.db", "no key 'eu'"),
        ("inspect --state router.db --key eu", "no key 'eu'"),
        ("inspect --state router.db --kafka 127.0.0.1:1", "give one"),
        ("export --state none.db", "give --kafka"),
    ],
)
def test_a_mistake_is_named_and_creates_nothing(state, monkeypatch, words, complaint):
    monkeypatch.chdir(state.parent)
    with pytest.raises((ValueError, OSError), match=complaint):
        command(*words.split())
    assert not list(state.parent.glob("none*"))


def test_state_goes_to_kafka_and_back_as_if_it_had_never_moved(broker, state, tmp_path):
    kafka, copy = fresh_name(broker), tmp_path / "copy.db"
    with pytest.raises(ValueError, match="check --name"):
        command("inspect", *on(kafka))
    command("import", "--state", state, *on(kafka), "--partitions", 3)
    assert inspected(*on(kafka)) == inspected("--state", state)
    with pytest.raises(ValueError, match="never overwrites"):
        command("import", "--state", state, *on(kafka))
    with pytest.raises(FileExistsError):
        command("export", "--state", state, *on(kafka))

    later = closing_losses(KEYS) + [{"type": "request", "key": key, "id": "next"} for key in KEYS]
    with working(kafka):
        send(kafka, later)
        wait_for_counts(kafka, decisions=24)
        assert "workers are running" in command("export", "--state", copy, *on(kafka))
        command("reset", "key-3", *on(kafka))
        wait_for(lambda: not inspected(*on(kafka), "--key", "key-3")["keys"][0]["rounds"], "reset")
        with pytest.raises(ValueError, match="no key 'eu'"):
            command("reset", "eu", *on(kafka))
    assert inspected("--state", copy) == inspected("--state", saved(state, later))


@pytest.fixture
def stopped(broker, tmp_path):
    """A name that has learned a history, and was exported with more events waiting."""
    kafka, file = fresh_name(broker, partitions=2), tmp_path / "moved.db"
    with working(kafka):
        send(kafka, history(KEYS))
        wait_for_counts(kafka, losses=720, decisions=12)
    send(kafka, closing_losses(KEYS))
    assert "no worker has read" in command("export", "--state", file, *on(kafka))
    return kafka, file


def assert_goes_on_exactly(kafka, tmp_path):
    with working(kafka):
        report = wait_for_counts(kafka, losses=732)
    unmoved = saved(tmp_path / "unmoved.db", history(KEYS) + closing_losses(KEYS))
    assert report == inspected(*on(kafka)) == inspected("--state", unmoved)


def test_a_new_name_with_fewer_partitions_neither_relearns_nor_skips(stopped, tmp_path):
    old, file = stopped
    new = fresh_name(old.servers, source_topics=(old.events_topic,))
    with pytest.raises(ValueError, match=f"{old.events_topic} has events.*source_topics"):
        command("import", "--state", file, *on(new))
    (config := tmp_path / "new.toml").write_text(f'[kafka]\nsource_topics = ["{old.events_topic}"]')
    command("import", "--state", file, "--config", config, *on(new))
    assert_goes_on_exactly(new, tmp_path)
    assert read(new, new.decisions_topic) == []


def test_the_same_name_can_be_given_more_partitions_under_a_running_router(stopped, tmp_path):
    kafka, file = stopped
    router = Router(ARMS, kafka=kafka, wait=60)
    with closing(KafkaAdminClient(bootstrap_servers=kafka.servers)) as admin:
        admin.delete_topics([kafka.checkpoints_topic, kafka.policies_topic])
        wait_for(lambda: kafka.checkpoints_topic not in admin.list_topics(), "the deletion")
        admin.create_partitions({kafka.events_topic: 5})
        wait_for(
            lambda: len(admin.describe_topics([kafka.events_topic])[0]["partitions"]) == 5, "growth"
        )
    command("import", "--state", file, *on(kafka), "--partitions", 5)
    with router:
        assert router.probabilities("key-0")["b"] > 0.5
    assert_goes_on_exactly(replace(kafka, partitions=5), tmp_path)
    assert len(read(kafka, kafka.decisions_topic)) == 12
