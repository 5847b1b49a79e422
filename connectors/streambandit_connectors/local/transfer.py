"""Read a state file, write a new one, or reset one of its keys, all without a worker."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from streambandit.errors import StateError
from streambandit.priors import Prior
from streambandit.stream import Engine, Settings, pages
from streambandit.stream.events import Reset

from .store import StateFile


def read_state(path: Path) -> dict[str, bytes]:
    """The last commit, even while a worker holds the file."""
    with StateFile(path, readonly=True) as file:
        return file.read()


def check_unused(path: Path) -> None:
    if os.path.lexists(path):
        raise FileExistsError(f"{path} exists, and is never overwritten; choose another name")
    # SQLite would apply it to the new file.
    if (log := Path(f"{path}-wal")).exists() and log.stat().st_size:
        raise FileExistsError(f"{log} holds changes to an earlier {path}; choose another name")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"the state file's folder, {path.parent}, does not exist")


def write_new_state(path: Path, records: Mapping[str, bytes]) -> None:
    """The file appears only once it is whole."""
    with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as folder:
        with StateFile(draft := Path(folder, path.name)) as file:
            file.write(records)
        check_unused(path)
        draft.rename(path)


def reset_key(path: Path, key: str, prior: Prior | None) -> None:
    """Reset under the settings that the state was saved with. Only a user's own prior is needed."""
    read_state(path)  # A writer would create a missing file.
    with StateFile(path) as file:
        records = file.read()
        if (saved := pages.read(records)) is None:
            raise StateError(f"{path} has no keys yet")
        if prior is None and not saved.setup.options.prior.built_in:
            raise StateError(
                f"{path} was saved with your own prior, {saved.setup.options.prior}; "
                "name it with --prior or --config"
            )
        options, arms = saved.setup.options.restore(prior), saved.setup.arms
        settings = Settings(
            arms,
            prior=options.prior,
            learning_rate=options.learning_rate,
            loss_range=options.loss_range,
            min_share=options.min_share,
            max_arms=len(arms),
        )
        engine = Engine(settings, records)
        for refused in engine.apply([Reset(key)], None).refused:
            raise ValueError(refused.reason)
        file.write(engine.checkpoint())
