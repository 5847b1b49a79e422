"""deploy/ agrees with the program. Its own formats are checked by deploy/check."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client import generate_latest
from typer.main import get_command

from streambandit_connectors.cli.app import app
from streambandit_connectors.cli.config import load_config
from streambandit_connectors.monitor.metrics import Metrics

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
ALERTS = (DEPLOY / "prometheus" / "alerts.yaml").read_text()
MANUAL = (DEPLOY.parent / "docs" / "operations.md").read_text()


def test_alerts_use_metrics_that_exist_and_the_manual_explains_them_all():
    exposed = generate_latest(Metrics(lambda: True).registry).decode()
    names = set(re.findall(r"# TYPE (streambandit_\w+)(?<!_created) ", exposed))
    used = {name.removesuffix("_bucket") for name in re.findall(r"streambandit_\w+", ALERTS)}
    assert set() < used <= names
    terms = [*re.findall(r"alert: (\w+)", ALERTS), *(n.split("_", 1)[1] for n in names)]
    assert [term for term in terms if f"`{term}" not in MANUAL] == []


def test_the_pod_is_probed_where_its_settings_listen():
    config = load_config(DEPLOY / "kubernetes" / "router.toml")
    deployment = (DEPLOY / "kubernetes" / "deployment.yaml").read_text()
    assert config.stream.arms
    assert f"containerPort: {config.monitor.port}" in deployment
    assert config.monitor.host == "0.0.0.0"


def test_compose_passes_flags_that_exist():
    flags = set(re.findall(r"- (--[\w-]+)=", (DEPLOY / "compose.yaml").read_text()))
    assert set() < flags <= {option.opts[0] for option in get_command(app).commands["run"].params}


@pytest.mark.parametrize(("cache", "writable"), [("numba", True), ("bin/entrypoint/numba", False)])
def test_the_entrypoint_copies_the_compiled_code_or_says_why_not(tmp_path, cache, writable):
    (tmp_path / "bin").mkdir()
    (tmp_path / "compiled").mkdir()
    (tmp_path / "compiled" / "step").touch()
    entrypoint = shutil.copy(DEPLOY / "entrypoint", tmp_path / "bin")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    environment = {"PATH": path, "NUMBA_CACHE_DIR": tmp_path / cache}
    done = subprocess.run([entrypoint, "--version"], env=environment, capture_output=True)
    assert done.stdout.startswith(b"streambandit ")
    assert (tmp_path / cache / "step").exists() == writable
    assert (b"mount a tmpfs" in done.stderr) != writable
