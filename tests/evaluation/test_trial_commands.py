"""`streambandit replay` and `streambandit evaluate`."""

import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from streambandit.evaluation import compare
from streambandit_connectors.cli.app import app

ARMS = ["[bold]a[/]", "$b$", "東京\x1b[2J"]
VALUES = np.repeat([[30.0, 60, 70], [80, 60, 20]], 500, axis=0)
VALUES += np.random.default_rng(0).normal(0, 5, VALUES.shape)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    header = ",".join(ARMS)
    np.savetxt("table.csv.gz", VALUES, delimiter=",", header=header, comments="", encoding="utf-8")
    played = np.random.default_rng(1).choice(3, len(VALUES), p=[0.49, 0.02, 0.49])
    rows = [f"{'abc'[a]},{0.02 if a == 1 else 0.49},{VALUES[t, a]}" for t, a in enumerate(played)]
    (tmp_path / "log.csv").write_text("\n".join(["arm,probability,loss", *rows]))


def command(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("higher", [False, True])
def test_replay_prints_the_librarys_figures_in_the_tables_units(higher):
    flags = ["--higher-is-better"] * higher
    report = json.loads(command("replay", "table.csv.gz", "--seed", "1", "--json", *flags))
    expected = compare(VALUES, seed=1, higher_is_better=higher, river=False)
    assert (report["rounds"], report["arms"], report["arm_names"]) == (1000, 3, ARMS)
    assert report["mean_loss"] == expected["default"].mean
    assert report["uniform"]["mean_loss"] == pytest.approx(VALUES.mean())
    assert report["best_fixed_arm"]["arm"] == ARMS[1 if higher else 2]
    assert (report["mean_loss"] > report["best_fixed_arm"]["mean_loss"]) == higher


def test_replay_with_waits_gives_the_librarys_figure_and_says_how_losses_arrived():
    options = "replay", "table.csv.gz", "--no-river", "--rate", "2000", "--wait"
    report = json.loads(command(*options, "ms", "--json"))
    expected = compare(VALUES, rate=2000, wait="ms", river=False)["default"].mean
    assert (report["rate"], report["wait"], report["mean_loss"]) == (2000, "ms", expected)
    text = command(*options, "ms")
    assert f"{2 * expected:.1f} in flight" in " ".join(text.split())
    assert "check --wait" not in text
    assert "check --wait" in command(*options, "s")


def test_replay_shows_names_as_text_and_draws(tmp_path):
    options = ["--prior", "Static", "--learning-rate", "0.01", "--higher-is-better"]
    output = command("replay", "table.csv.gz", "--no-river", "--plot", "out.svg", *options)
    assert "[bold]a[/]" in output
    assert "\x1b" not in output
    assert "Static, learning_rate=0.01" in output
    assert "better than the best fixed arm" in output
    assert "<svg" in (tmp_path / "out.svg").read_text()


def test_a_plot_that_cannot_be_written_is_refused_before_the_work():
    with pytest.raises(ValueError, match="no folder"):
        command("replay", "missing.csv", "--plot", "nowhere/out.png")


def test_evaluate_says_which_rows_the_log_cannot_support():
    output = command("evaluate", "log.csv")
    assert "too thin to tell" in output
    assert "always b *" in output
    assert "always a *" not in output


def test_evaluate_takes_shares():
    report = json.loads(command("evaluate", "log.csv", "--policy", "a=1, c=3", "--json"))
    bandit, mix = report["policies"]
    truth = VALUES.mean(axis=0) @ [0.25, 0, 0.75]
    assert mix["self_normalised"]["low"] < truth < mix["self_normalised"]["high"]
    assert bandit["self_normalised"]["value"] < truth
    with pytest.raises(ValueError, match="unknown logged arm 'd'"):
        command("evaluate", "log.csv", "--policy", "d")


def test_run_goes_on_from_a_warm_start():
    command("evaluate", "log.csv", "--warm-start", "router.db", "--seed", "1")
    with pytest.raises(ValueError, match="already holds learning"):
        command("evaluate", "log.csv", "--warm-start", "router.db")
    main = "from streambandit_connectors.cli.app import main; main()"
    run = [sys.executable, "-c", main, "run", "--arms", "a,b,c", "--state", "router.db"]
    requests = "".join(f'{{"type": "request", "id": {id}}}\n' for id in range(100))
    output = subprocess.run(run, input=requests, text=True, capture_output=True, check=True).stdout
    assert [json.loads(line)["arm"] for line in output.splitlines()].count("c") > 80


def test_a_log_that_does_not_fit_writes_no_state(tmp_path):
    with pytest.raises(ValueError, match="nothing was written"):
        command("evaluate", "log.csv", "--warm-start", "router.db", "--arms", "a,b")
    assert not (tmp_path / "router.db").exists()


def test_a_warm_start_can_be_printed_as_events():
    lines = command("evaluate", "log.csv", "--warm-start", "-").splitlines()
    assert len(lines) == len(VALUES)
    assert json.loads(lines[0]).keys() == {"type", "key", "arm", "probability", "loss"}
