"""`streambandit evaluate --warm-start`: a state file that has already learned a log."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from streambandit.evaluation import Log
from streambandit.stream import Engine, feed
from streambandit.stream.events import Loss
from streambandit.stream.json_events import encode
from streambandit_connectors.cli.config import load_config
from streambandit_connectors.cli.trial_display import printable
from streambandit_connectors.local.store import StateFile


def warm_start_state(
    log: Log, path: Path, config: Path | None, arms: str | None, flags: Mapping[str, Any]
) -> None:
    """Write the state, or print the log as loss events if the path is `-`."""
    report = list(log.notes)
    if log.higher_is_better:
        report.append("Each reward r was learned as the loss -r; send live losses the same way.")
    if str(path) == "-":
        sys.stdout.buffer.writelines(event + b"\n" for event in _loss_events(log))
    else:
        given = load_config(config, arms=arms or (None if config else log.arms), **flags)
        engine = Engine(given.stream)
        if rejected := feed(engine, list(_loss_events(log)), time=None).rejected:
            raise ValueError(
                f"{len(rejected):,} of the log's decisions do not fit the settings, so nothing was "
                f"written. The first: {rejected[0].reason}"
            )
        with StateFile(path) as state:
            if state.read():
                raise ValueError(f"{path} already holds learning; name a new file")
            state.write(engine.checkpoint())
        report.append(f"Learned {len(log):,} decisions into {path}; pass it to `run --state`.")
    for line in report:
        print(printable(line), file=sys.stderr)


def _loss_events(log: Log) -> Iterator[bytes]:
    for key, arm, probability, loss in log.rows():
        yield encode(Loss(key=key, arm=arm, probability=probability, loss=loss))
