"""Shared by all tests: a real Kafka broker, and repeatable property-based tests."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# The tests share their broker and fault rig with the benchmarks.
sys.path.append(str(Path(__file__).resolve().parents[1] / "benchmarks"))

from kafka_rig.cluster import Cluster

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def java():
    """For tests that start a broker: skip without Java or Maven, but never in CI."""
    missing = [program for program in ("java", "mvn") if not shutil.which(program)]
    if missing:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"a real Kafka broker needs {' and '.join(missing)} on the PATH")


@pytest.fixture(scope="session")
def broker(request):
    """The address of a real broker: STREAMBANDIT_TEST_BROKER if set, or else one of our own."""
    if running := os.environ.get("STREAMBANDIT_TEST_BROKER"):
        yield running
        return
    request.getfixturevalue("java")
    with Cluster() as cluster:
        yield cluster.servers


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"broker", "java"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.broker)
