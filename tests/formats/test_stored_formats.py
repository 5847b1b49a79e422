"""What any release stored must open whole. Never rewrite a sample to make this pass."""

import json
import sqlite3
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import pytest

from streambandit import SwitchingBandit, checkpoint
from streambandit.stream import Engine, Settings, feed
from streambandit_connectors.local.store import StateFile

FIRST_SCHEMA = """
    PRAGMA application_id = 1396862564;
    PRAGMA user_version = 1;
    CREATE TABLE records (name TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE unprinted (decisions BLOB NOT NULL, rejected BLOB NOT NULL);
"""


@pytest.fixture(params=range(1, checkpoint.VERSION + 1))
def samples(request):
    return json.loads(Path(__file__).with_name(f"version_{request.param}.json").read_text())


def test_checkpoint_bytes_open_whole(samples):
    for sample in samples["bandits"]:
        bandit = SwitchingBandit.from_bytes(b64decode(sample["bytes"]))
        assert bandit.probabilities() == pytest.approx(sample["probabilities"])
        assert bandit.decide().arm == sample["next"]
        bandit.learn_one({}, 0.5)
        assert bandit.rounds == 41


def test_an_engines_records_open_whole_from_a_state_file(samples, tmp_path):
    sample = samples["engine"]
    with closing(sqlite3.connect(tmp_path / "state")) as db, db:
        db.executescript(FIRST_SCHEMA)
        rows = [(name, b64decode(data)) for name, data in sample["records"].items()]
        db.executemany("INSERT INTO records VALUES (?, ?)", rows)
    with StateFile(tmp_path / "state") as state:
        engine = Engine(Settings(["a", "b", "c"], seed=1), state.read())
    for key, probabilities in sample["probabilities"].items():
        assert engine.policy(key).probabilities == pytest.approx(probabilities)
    ids = [(i % 2, f"{status}{i}") for i in range(4) for status in ("open", "closed")]
    losses = [{"type": "loss", "key": key, "id": id, "loss": 1} for key, id in ids]
    assert feed(engine, [json.dumps(losses).encode()], 100.0).rejected == []
    assert (engine.counts["losses"], engine.counts["repeats"], engine.open_decisions) == (8, 4, 0)
