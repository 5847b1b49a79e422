"""Release 0.1, unpacked from the repository's history, to run beside today's code."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from manual import ROOT

COMMIT_OF_0_1 = "7167a70"
# Making a learner compiles it, which each of several workers would otherwise do at once.
WHERE_FROM = """
import streambandit.learner, streambandit_connectors
streambandit.learner.Learner(["a", "b"])
print(streambandit.__file__, streambandit_connectors.__file__, sep="\\n")
"""


class Release(NamedTuple):
    root: Path

    @property
    def python(self):
        """A command that runs Python on this release. `-m streambandit_connectors` is its CLI."""
        path = os.pathsep.join(map(str, (self.root, self.root / "connectors")))
        return ["env", f"PYTHONPATH={path}", sys.executable, "-P"]


@pytest.fixture(scope="session")
def tree_of_0_1(tmp_path_factory):
    """Its files. Skips where the history is absent, as in a shallow clone, but never in CI."""
    archive = subprocess.run(["git", "archive", COMMIT_OF_0_1], cwd=ROOT, capture_output=True)
    if archive.returncode:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"release 0.1 needs commit {COMMIT_OF_0_1}: {archive.stderr.decode().strip()}")
    root = tmp_path_factory.mktemp("release-0.1")
    subprocess.run(["tar", "-x", "-C", root], input=archive.stdout, check=True)
    return root


@pytest.fixture(scope="session")
def release_0_1(tree_of_0_1):
    """Ready to run, and checked to be what its commands import."""
    release = Release(tree_of_0_1)
    files = subprocess.check_output([*release.python, "-c", WHERE_FROM], text=True).splitlines()
    assert [Path(file).is_relative_to(release.root) for file in files] == [True, True], files
    return release
