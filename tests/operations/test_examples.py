import runpy
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def run(example, *options):
    command = [sys.executable, EXAMPLES / f"{example}.py", *options]
    _, *rows = subprocess.check_output(command, text=True, timeout=200).splitlines()
    rows = map(str.split, rows)
    return {name: [float(cell.rstrip("%")) for cell in cells] for name, *cells in rows}


def test_payments_leave_an_acquirer_that_is_down_and_return():
    shares = run("payment_routing")
    before, outage, after = (shares[phase][0] for phase in ("before", "outage", "after"))
    assert before > 70
    assert outage < 15
    assert after > 50
    assert shares["outage"][-1] > 70


def test_scheduled_beams_beat_the_best_fixed_beam():
    radios = run("beam_scheduling").values()
    assert [scheduled > max(best_fixed, 0.7) for scheduled, best_fixed, _ in radios] == [True] * 4


def test_the_gateway_counts_refusals_and_hangs_as_failures_and_leaves_a_server_that_refuses():
    phases = run("gateway")
    assert list(phases) == ["calm", "cheap_slows", "backup_refuses", "cheap_hangs", "recovered"]
    assert [sum(row[:3]) for row in phases.values()] == pytest.approx([100] * 5, abs=2)
    _, refusing, _, failed, *_ = phases["backup_refuses"]
    assert failed >= refusing
    assert refusing < 50
    hanging, _, _, failed, *_ = phases["cheap_hangs"]
    assert failed >= hanging


def test_the_gateways_quickest_error_costs_more_than_its_slowest_answer(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    gateway = runpy.run_path(str(EXAMPLES / "gateway.py"))
    loss, servers, timeout = gateway["loss"], gateway["PRICE"], gateway["TIMEOUT"]
    errors = [loss(server, 0.0, answered=False) for server in servers]
    assert min(errors) > max(loss(server, timeout, answered=True) for server in servers)


@pytest.mark.parametrize("example", ["payment_routing", "beam_scheduling"])
def test_one_more_option_gives_the_same_result_on_kafka(example, broker):
    embedded = run(example, "--steps", "30")
    assert embedded
    assert run(example, "--steps", "30", "--kafka", broker) == embedded
