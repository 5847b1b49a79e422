"""Logs of choices, from a delimited file or from our own streams."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from streambandit.evaluation.log import Log
from streambandit_connectors.tables.delimited import parse_columns
from streambandit_connectors.tables.files import read_bytes
from streambandit_connectors.tables.streams import is_stream, join_streams


def read_log(
    *paths: str | Path, decimal: str | None = None, header_line: int | None = None, **options: Any
) -> Log:
    """Read one delimited file, or any number of JSON-lines files of decisions and events.

    `decimal` and `header_line` are those of `read_columns`, and `options` those of `Log.of`.
    """
    contents: Sequence[bytes] = [read_bytes(path) for path in paths]
    if len(contents) == 1 and not is_stream(contents[0]):
        columns = parse_columns(contents[0], decimal=decimal, header_line=header_line)
        return Log.of(columns, **options)
    for path, data in zip(paths, contents, strict=True):
        if data.strip() and not is_stream(data):
            raise ValueError(
                f"{path} does not start with a JSON event in UTF-8; "
                "give JSON lines, or a single table"
            )
    frame, notes = join_streams(contents)
    log = Log.of(frame, **options)
    return replace(log, notes=(*notes, *log.notes))
