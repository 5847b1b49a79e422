"""What release 0.1 saves opens whole, under every prior: as bytes, a state file and a topic."""

import json
import pickle
import shutil
import subprocess
from pathlib import Path

import every_prior
import numpy as np
import pytest
from every_prior import ARMS, CASES, go_on, serve
from kafka_rig.app import App

from streambandit import SwitchingBandit
from streambandit.stream import Engine, Settings, feed, transfer
from streambandit_connectors.kafka.checkpoints import read_checkpoints
from streambandit_connectors.kafka.interface import TopicPartition
from streambandit_connectors.local.store import StateFile

every_case = pytest.mark.parametrize("name", CASES)


@pytest.fixture(scope="module")
def folder(release_0_1, tmp_path_factory):
    folder, script = tmp_path_factory.mktemp("saved"), Path(every_prior.__file__)
    python = [word for word in release_0_1.python if word != "-P"]  # It imports itself.
    subprocess.run([*python, script, folder], check=True)
    return folder


@pytest.fixture(scope="module")
def saved(folder):
    return pickle.loads((folder / "saved.pickle").read_bytes())


def records_of(path):
    with StateFile(path, readonly=True) as state:
        return state.read()


def assert_goes_on(name, decisions, in_0_1):
    arms, probabilities = zip(*decisions, strict=True)
    old_arms, old_probabilities = zip(*in_0_1, strict=True)
    if name.endswith("exact"):
        assert arms == old_arms
        assert probabilities == pytest.approx(old_probabilities, rel=1e-12)
    else:
        # A learner that had forgotten would try all arms in its first rounds.
        assert arms[:20].count("b") >= old_arms[:20].count("b") - 2
        assert arms.count("b") >= 0.9 * old_arms.count("b")


@every_case
def test_checkpoint_bytes_go_on(name, saved):
    old, prior = saved[name]["bandit"], CASES[name]["prior"]
    assert old["bytes"][4:6] == b"\1\0"
    bandit = SwitchingBandit.from_bytes(old["bytes"], prior=prior)
    assert bandit.rounds == 300
    assert bandit.probabilities() == pytest.approx(old["probabilities"][0])
    assert bandit.probabilities(["a", "c"]) == pytest.approx(old["probabilities"][1], abs=1e-6)
    assert pickle.loads(old["pickle"]).to_bytes() == bandit.to_bytes()
    saved_again = SwitchingBandit.from_bytes(bandit.to_bytes(), prior=prior)
    assert_goes_on(name, decisions := go_on(bandit), old["goes on"])
    assert go_on(saved_again) == decisions


@every_case
def test_a_bandit_that_had_learned_nothing_starts_well(name, saved):
    bandit = SwitchingBandit.from_bytes(saved[name]["bandit"]["untaught"], CASES[name]["prior"])
    assert np.mean(bandit.play(every_prior.table(400, 3)).arms[200:] == 1) > 0.5


def assert_engine_goes_on(name, records, old):
    """Return the records that it leaves, of both versions."""
    engine = Engine(Settings(ARMS, **CASES[name]), records)

    def send(event):
        output = feed(engine, [json.dumps(event).encode()], 0.0)
        assert output.rejected == []
        return output.decisions

    assert (engine.counts, engine.positions) == (old["counts"], {"events/0": 1202})
    for key, probabilities in old["policies"].items():
        assert engine.policy(key).probabilities == pytest.approx(probabilities)
    assert_goes_on(name, serve(send, 600, 200), old["goes on"])
    for id, arm in old["arms"].items():
        assert send({"type": "request", "key": "eu", "id": id})[0].arm == arm
        send({"type": "loss", "key": "eu", "id": id, "loss": 0.5})
    assert (engine.counts["losses"], engine.counts["repeats"], engine.open_decisions) == (801, 3, 0)
    return engine


@every_case
def test_a_state_file_goes_on(name, saved, folder, tmp_path):
    with StateFile(shutil.copy(folder / name, tmp_path)) as state:
        engine = assert_engine_goes_on(name, state.read(), saved[name]["engine"])
        state.write(engine.checkpoint())
        restarted = Engine(engine.settings, state.read())
    assert [restarted.policy(key) for key in ("eu", "own")] == [
        engine.policy(key) for key in ("eu", "own")
    ]


@every_case
def test_old_state_can_be_inspected_and_moved_without_its_prior(name, saved, folder):
    old, records = saved[name]["engine"], records_of(folder / name)
    [moved] = transfer.repartition([records], 1, lambda key: 0, {0: {"events/0": 1202}})
    for key in transfer.describe(moved).keys:
        assert list(key.probabilities.values()) == pytest.approx(old["policies"][key.key])
        assert (key.rounds, key.decisions) == (300, 300 + key.open)
    assert_engine_goes_on(name, moved, old)


def test_a_checkpoint_topic_goes_on_under_every_prior(saved, folder, broker):
    with App(broker, partitions=len(CASES)).prepare() as app:
        topic, writer = app.kafka.checkpoints_topic, app.client.writer()
        app.callback(writer.close)
        for partition, name in enumerate(CASES):
            records = [(key.encode(), data) for key, data in records_of(folder / name).items()]
            writer.send(TopicPartition(topic, partition), records)
        writer.flush()
        found = read_checkpoints(app.client, app.kafka, dict.fromkeys(range(len(CASES)), 0))
    for partition, name in enumerate(CASES):
        assert_engine_goes_on(name, found[partition].records, saved[name]["engine"])
