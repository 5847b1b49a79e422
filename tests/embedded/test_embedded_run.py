"""`streambandit run` as a real process, on pipes and files."""

import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest

from streambandit import StateError
from streambandit.stream import transfer
from streambandit_connectors.local.bookmarks import Bookmark
from streambandit_connectors.local.lines import LineReader
from streambandit_connectors.local.store import StateFile

COMMAND = [sys.executable, "-m", "streambandit_connectors"]
RUN = [*COMMAND, "run", "--arms", "a,b,c", "--seed", "1"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*options, stdin=b""):
    return subprocess.run([*RUN, *options], input=stdin, capture_output=True, timeout=100)


@contextmanager
def started(*options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*RUN, *options], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def ask(process, **event):
    process.stdin.write(json.dumps(event).encode() + b"\n")
    return json.loads(process.stdout.readline())


def log(ids):
    pair = '{{"type":"request","id":{0}}}\n{{"type":"loss","id":{0},"loss":{1}}}\n'
    return "".join(pair.format(i, i * i % 17) for i in ids).encode()


def counts(path="streambandit.db"):
    with StateFile(path, readonly=True) as state:
        return transfer.describe(state.read()).counts


def test_a_conversation_killed_at_any_point_goes_on_as_if_unbroken():
    def converse(state, kills):
        event, answers, rng = {"type": "request", "id": "go"}, [], random.Random(1)
        for stop in [*kills, 150]:
            with started("--closed-loop", "--state", state) as process:
                while len(answers) < stop:
                    answers.append(answer := ask(process, **event))
                    loss = (ord(answer["arm"]) + len(answers) // 50) % 3
                    event = {"type": "loss", "id": answer["id"], "loss": loss}
                # The kill comes before, during or after this event's commit.
                process.stdin.write(json.dumps(event).encode() + b"\n")
                time.sleep(rng.random() / 500)
        return answers

    assert converse("killed.db", [1, 40, 90]) == converse("unbroken.db", [])


def test_a_file_killed_between_commit_and_print_loses_no_decision(tmp_path):
    (tmp_path / "events").write_bytes(log(range(150_000)))
    expected, printed = run("--input", "events", "--state", "unbroken.db").stdout.splitlines(), {}
    for lines in (1, 60_000):
        # Output that nobody reads blocks the worker just after a commit.
        with started("--input", "events") as process:
            reader = open(process.stdout.fileno(), "rb", closefd=False)  # noqa: SIM115
            printed |= dict.fromkeys(reader.readline().rstrip() for _ in range(lines))
    printed |= dict.fromkeys(run("--input", "events").stdout.splitlines())
    assert list(printed) == expected
    assert counts() == counts("unbroken.db")
    assert run("--input", "events").stdout == b""


def test_a_growing_file_is_read_once_even_if_a_line_is_half_written(tmp_path):
    whole, events = log(range(6)), tmp_path / "events"
    events.write_bytes(whole[:-100])
    first = run("--input", "events")
    assert b"not whole" in first.stderr
    events.write_bytes(whole)
    second = run("--input", "events")
    assert (first.stdout + second.stdout, second.stderr) == (
        run("--state", "other.db", stdin=whole).stdout,
        b"",
    )


def test_files_are_known_by_their_content(tmp_path):
    positions = {}

    def resumes_at(content):
        (tmp_path / "file").write_bytes(content)
        with (tmp_path / "file").open("rb") as file:
            bookmark = Bookmark(positions, file.fileno(), "file")
            bookmark.move(len(content), 1)
            return bookmark.offset

    monday, tuesday = log(range(200)), log(range(200, 300))
    assert [resumes_at(f) for f in (monday, tuesday, monday + tuesday)] == [0, 0, len(monday)]
    with pytest.raises(ValueError, match="edited or cut short"):
        resumes_at(monday[:5000] + monday[5100:] + tuesday)


def test_a_file_saved_on_windows_gives_the_same_decisions():
    clean = log(range(20))
    saved = b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n\r\n").rstrip()
    result = run(stdin=saved)
    assert (result.stdout, result.stderr) == (run("--state", "clean.db", stdin=clean).stdout, b"")


def test_bad_lines_go_to_standard_error_unchanged_with_their_place():
    result = run(stdin=log([1]) + b"not\tjson \xff\n" + log([2]))
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 2)
    _, place, code, _, event = result.stderr.split(b"\t", 4)
    assert (place, code, event) == (b"line 3", b"malformed", b"not\tjson \xff\n")


def test_an_endless_line_takes_bounded_memory(tmp_path):
    (tmp_path / "file").write_bytes(b"x" * 3_000_000 + b"\nnext\n")
    with (tmp_path / "file").open("rb") as file:
        reader, lines = LineReader(file.fileno(), limit=100), []
        while not reader.ended:
            lines += reader.read()
            assert len(reader.tail) <= 101
    assert (len(lines[0]) > 100, lines[1], reader.offset) == (True, b"next", 3_000_006)


def test_an_idle_worker_expires_decisions_and_stops_cleanly_on_sigterm():
    with started("--closed-loop", "--expire-after", "0.3") as process:
        first = ask(process, type="request", id="go")
        assert json.loads(process.stdout.readline())["id"] != first["id"]
        assert b"in use by another process" in run().stderr
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=20) == 0
    assert counts()["expiries"] >= 1


def test_mismatched_state_is_refused_and_left_as_it_is(tmp_path):
    run(stdin=log(range(5)))
    before = (tmp_path / "streambandit.db").read_bytes()
    result = run("--prior", "Static", stdin=log([9]))
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"streambandit.db: the state was saved with prior FixedShare" in result.stderr
    assert (tmp_path / "streambandit.db").read_bytes() == before


@pytest.mark.parametrize("kind", ["text", "another database", "cut short", "newer"])
def test_a_file_that_is_not_whole_state_is_refused_and_left_as_it_is(tmp_path, kind):
    path = tmp_path / "state"
    if kind == "text":
        path.write_text("precious notes\n" * 50)
    elif kind != "another database":
        with StateFile(path) as state:
            state.write({"record": os.urandom(200_000)})
    if kind == "cut short":
        os.truncate(path, path.stat().st_size // 2)
    elif kind != "text":
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 2" if kind == "newer" else "CREATE TABLE theirs (x)")
    before = path.read_bytes()
    with pytest.raises(StateError), StateFile(path) as state:
        state.read()
    assert path.read_bytes() == before


def test_a_worker_runs_a_users_prior_that_its_settings_name(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from streambandit import priors\n"
        "class Alternate(priors.Prior):\n"
        "    def __init__(self, rate): self.rate = rate\n"
        "    def transitions(self, arm, state, arms, round):\n"
        "        return {(arm, round): 1 - self.rate, (priors.OTHERS, round): self.rate}\n"
    )
    (tmp_path / "s.toml").write_text('[prior]\nkind = "mine:Alternate"\nrate = 0.2\n')
    halves = [run("--config", "s.toml", stdin=log(ids)).stdout for ids in (range(9), range(9, 20))]
    whole = run("--prior", "mine:Alternate(0.2)", "--state", "whole.db", stdin=log(range(20)))
    assert b"".join(halves) == whole.stdout != b""


def test_the_demo_shows_a_restart_doing_better_than_a_cold_start():
    shown = subprocess.run([*COMMAND, "demo"], capture_output=True, text=True, check=True).stdout
    restarted, cold = (line.count("#") for line in shown.splitlines() if "701-720" in line)
    assert restarted > 2 * cold
