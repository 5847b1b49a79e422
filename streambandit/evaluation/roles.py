"""Which columns hold arms, and which only label the rows."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from streambandit.evaluation import numerals
from streambandit.evaluation.columns import Columns, Floats

_TIME_WORDS = (
    "time|ts|timestamp|time stamp|date|datetime|date time|epoch|unix time|elapsed|created at"
    "|year|month|week|day|hour|minute|second|seconds|round|step|tick|iteration|trial"
    "|zeit|zeitstempel|datum|uhrzeit|fecha|hora|tiempo|heure|temps|tijd|czas|zaman|tarih|saat"
    "|время|дата|时间|時間|日期|日時|日付|時刻|시간|날짜"
)
_UNIT = r"( \(.*\)| \[.*\]| (s|ms|us|ns|sec|utc|local|id|no|index|number))?"
_TIME_NAME = re.compile(f"({_TIME_WORDS}){_UNIT}")
_INDEX_NAME = re.compile(r"|#|index|idx|row|row (id|no|number)|level 0|unnamed: \d+")
# These could also be arms (a country code, a letter), so their values must agree.
_SHORT_NAME = re.compile(r"t|n|i|k|x|id|no\.?|nr\.?|seq|.* id")
_NUMBER_WITH_UNIT = r"^[<>~$€£¥]? ?-?[0-9][0-9.,]* ?([a-zμ%$€£¥/]{1,6})?$"
# Fewer rows than this can rise steadily by chance.
_TREND_ROWS = 10
# Seconds since 1970 passed this in 2001.
_UNIX_TIME = 1e9


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name.lower()).strip()


def is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(_plain(name)))


def holds_numbers(cells: pl.Series) -> bool:
    """Whether a column was meant to hold numbers, even if some cells are spoilt."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric() or cells.dtype == pl.Boolean
    if cells.head(20).cast(pl.Float64, strict=False).is_finite().any():
        return True
    filled = cells.drop_nulls()
    for sample in filled.head(20), filled.unique():
        tidy = numerals.tidy(sample).drop_nulls()
        if tidy.str.contains(numerals.ANY_NUMBER).any():
            return True
    return 2 * tidy.str.contains(_NUMBER_WITH_UNIT).sum() > len(tidy)


def is_label(columns: Columns, name: str) -> bool:
    """Whether a column is plainly no arm: text, a clock or a counter."""
    cells = columns[name]
    if is_time_name(name) or _INDEX_NAME.fullmatch(_plain(name)) or not holds_numbers(cells):
        return True
    values = _trend(cells)
    if values is None:
        return False
    if _SHORT_NAME.fullmatch(_plain(name)):
        return True
    counts = values[0].is_integer() and bool((np.abs(np.diff(values)) == 1).all())
    return len(values) >= _TREND_ROWS and (counts or values.min() > _UNIX_TIME)


def refuse_possible_clock(name: str, values: Floats, leads: bool) -> None:
    """Stop at a column that keeps rising, since it could be a clock or a worsening arm.

    `leads` says that no arm stands to its left. Elsewhere only whole numbers are suspect.
    """
    for part in values[:1000], values:
        steps = np.diff(part)
        rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        # Clocks are set back and counters wrap, so a few falls prove nothing.
        if falls > 0.05 * rises:
            return
    if rises >= _TREND_ROWS - 1 and np.nanmax(values) > 1 and (leads or not (values % 1 > 0).any()):
        raise ValueError(
            f"column {name!r} keeps rising, so it could be a clock or an arm; "
            "leave it out with --ignore, or list the arms with --arms"
        )


def _trend(cells: pl.Series) -> np.ndarray | None:
    """The column's numbers, if they move one way only."""
    if cells.dtype == pl.Boolean:
        return None
    # Samples rule out nearly every column, at a fraction of the cost.
    for count in 50, 2000, len(cells):
        values = _one_way(cells.gather_every(max(len(cells) // count, 1)).drop_nulls())
        if values is None:
            return None
    return values if values is not None and values.size and values[0] != values[-1] else None


def _one_way(cells: pl.Series) -> np.ndarray | None:
    readings = [cells.cast(pl.Float64, strict=False)]
    if readings[0].has_nulls():
        tidy = numerals.tidy(cells).drop_nulls()
        readings = [numerals.parse(tidy, mark) for mark in ".,"]
    for reading in readings:
        values = reading.to_numpy()
        steps = np.diff(values)
        if (steps >= 0).all() or (steps <= 0).all():
            return values
    return None


def clock(cells: pl.Series) -> pl.Series | None:
    """A time column in a form that sorts, if it holds plain numbers or year-first dates."""
    if cells.dtype != pl.String:
        sorts = cells.dtype.is_numeric() or cells.dtype.is_temporal()
        return cells if sorts and not cells.has_nulls() else None
    cells = cells.str.strip_chars()
    for kind in pl.Int64, pl.Float64:
        if not (numbers := cells.cast(kind, strict=False)).has_nulls():
            return numbers
    # 01/02/2024 is in January for some and in February for others.
    if cells.has_nulls() or not cells.str.contains(r"^[0-9]{4}[-/.]").all():
        return None
    try:
        return cells.str.to_datetime(time_zone="UTC")
    except pl.exceptions.PolarsError:
        return None


def runs_backwards(columns: Columns, labels: Sequence[str]) -> bool:
    """Whether the first time column among `labels` lists the newest row first."""
    time = next(filter(is_time_name, labels), None)
    if time is None:
        return False
    ends = clock(columns[time].gather([0, columns.rows - 1]))
    if ends is None or ends[0] <= ends[1]:
        return False
    times = clock(columns[time])
    return times is not None and times.is_sorted(descending=True)
