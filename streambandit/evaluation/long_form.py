"""Tables with one row for each time and arm."""

from typing import NamedTuple

import numpy as np
import polars as pl

from streambandit.evaluation import roles
from streambandit.evaluation.columns import Columns, Floats, Indices, encode

_ARM_NAMES = ("arm", "action", "variant")
_VALUE_NAMES = ("value", "loss", "reward")
# Below this share of filled cells, the rows are a log of choices and no table of outcomes.
_LEAST_FILLED = 0.1
# A clock with no telling name is sought only in narrow tables too long to be a grid by chance.
_MOST_COLUMNS, _LEAST_ROWS = 6, 12


class LongForm(NamedTuple):
    time: str
    arm: str
    value: str


def find_long_form(columns: Columns) -> LongForm | None:
    """The roles of a long table's columns, or None for a wide table."""
    if len(columns.names) < 3:
        return None
    pair = _find_time_and_arm(columns)
    if pair is None:
        return None
    rest = [name for name in columns.names if name not in pair]
    values = [name for name in rest if not roles.is_label(columns, name)]
    if not values and len(rest) == 1:
        values = rest  # Reading it as numbers will name the cell at fault.
    named = columns.first_named(_VALUE_NAMES)
    if named not in values and len(values) != 1:
        raise ValueError(
            f"there seems to be a row for each {pair[0]!r} and {pair[1]!r}, but the value could "
            f"be any of {rest}; name the columns with --long TIME,ARM,VALUE, or list a wide "
            "table's arms with --arms"
        )
    return LongForm(*pair, named if named in values else values[0])


def _find_time_and_arm(columns: Columns) -> tuple[str, str] | None:
    labels = [name for name in columns.names if roles.is_label(columns, name)]
    times = sorted(labels, key=lambda name: not roles.is_time_name(name))
    if len(columns.names) <= _MOST_COLUMNS and columns.rows >= _LEAST_ROWS:
        times += [name for name in columns.names if name not in labels]
    named = columns.first_named(_ARM_NAMES)
    for time in times:
        if time == named or (rounds := columns[time].n_unique()) == columns.rows:
            continue
        for arm in [named] if named else columns.names:
            if arm != time and _spans_grid(
                columns, time, arm, rounds, arm in labels or arm == named
            ):
                # With no name to go by, the column with more distinct values is the clock.
                known = roles.is_time_name(time) or arm == named
                swap = not known and columns[arm].n_unique() > rounds
                return (arm, time) if swap else (time, arm)
    return None


def _spans_grid(columns: Columns, time: str, arm: str, rounds: int, is_label: bool) -> bool:
    """Whether the two columns come close to listing each pair of their values once."""
    if roles.is_time_name(arm):
        return False
    # Numbers can fill a grid by chance, so they must fill it more fully than names.
    limit = columns.rows / (_LEAST_FILLED if is_label else 0.8) / rounds
    if rounds < 2 or columns[arm].head(1000).n_unique() > limit:
        return False
    least = max(2, columns.rows / 2 / rounds)
    if not least <= columns[arm].n_unique() <= min(limit, columns.rows / 2):
        return False
    pairs = pl.DataFrame([columns[time], columns[arm]]).n_unique()
    return pairs >= (0.5 if is_label else 0.95) * columns.rows


def pivot(columns: Columns, form: LongForm) -> tuple[tuple[str, ...], Floats]:
    """The arms, and a rounds x arms array in time order with NaN where a row is missing."""
    arms, arm_of = encode(columns.text(form.arm))
    round_of = _rounds(columns, form, arm_of)
    shape = (int(round_of.max()) + 1, len(arms))
    if columns.rows < _LEAST_FILLED * shape[0] * shape[1] or columns.rows == shape[0]:
        raise ValueError(
            f"few arms have a value at each {form.time!r}, and a replay needs all of them; give "
            "the rows of a round one time, or use `streambandit evaluate` for a log of choices"
        )
    cells = round_of * len(arms) + arm_of
    if len(repeats := (~pl.Series(cells).is_first_distinct()).arg_true()):
        row = repeats[0]
        raise ValueError(
            f"{columns.where(row)} gives arm {arms[arm_of[row]]!r} a second value at "
            f"{columns[form.time][row]}; keep one row for each time and arm"
        )
    values = np.full(shape, np.nan)
    values.flat[cells] = columns.numbers([form.value])[:, 0]
    return arms, values


def _rounds(columns: Columns, form: LongForm, arm_of: Indices) -> Indices:
    times, round_of = encode(columns.text(form.time))
    if (sortable := roles.clock(pl.Series(times))) is not None:
        ranks: Indices = sortable.rank("dense").cast(pl.Int64).to_numpy() - 1
        return ranks[round_of]
    # These times cannot be sorted, so the file's order stands if every arm agrees with it.
    by_arm = np.argsort(arm_of, kind="stable")
    backwards = (np.diff(round_of[by_arm]) < 0) & (np.diff(arm_of[by_arm]) == 0)
    if backwards.any():
        row = int(by_arm[backwards.argmax()])
        raise ValueError(
            f"{columns.where(row, form.time)}: cannot tell where {times[round_of[row]]!r} falls; "
            "sort the rows by time, or write times as 2024-01-31 12:00:00"
        )
    return round_of
