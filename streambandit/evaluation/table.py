"""A full table of outcomes: what every arm would have given in every round."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streambandit.evaluation import roles
from streambandit.evaluation.columns import (
    FINITE,
    Columns,
    Floats,
    find_name,
    find_oversized,
    require_distinct,
)
from streambandit.evaluation.empty import fill_empty, parse_empty
from streambandit.evaluation.long_form import LongForm, find_long_form, pivot

# No arm is called this.
_LOG_NAMES = {
    *("arm", "action", "variant", "channel", "beam", "provider", "route"),
    *("value", "loss", "reward", "probability", "propensity", "propensity_score"),
}


@dataclass(frozen=True, eq=False)
class Table:
    """Finite values by round and arm, in the user's units. Build one with `Table.of`."""

    arms: tuple[str, ...]
    values: Floats
    higher_is_better: bool = False
    empty_cells: int = 0
    notes: tuple[str, ...] = ()
    unanswered: np.ndarray | None = None
    """Marks the empty cells that stand for no reply, and so hold the worst value."""

    @property
    def sign(self) -> int:
        """Multiplies a value into a loss, and back."""
        return -1 if self.higher_is_better else 1

    @property
    def losses(self) -> Floats:
        return -self.values if self.higher_is_better else self.values

    @classmethod
    def of(
        cls,
        data: Any,
        *,
        higher_is_better: bool = False,
        arms: Sequence[str] | None = None,
        ignore: Sequence[str] = (),
        long: Sequence[str] | None = None,
        empty: str | float = "worst",
    ) -> "Table":
        """Make a table from a rounds x arms array, a data frame or a dict of columns.

        Parameters
        ----------
        higher_is_better
            The values are rewards.
        arms
            The arms to take, in order. For an array, the names of its columns.
        ignore
            Columns, or a long table's arms, to leave out.
        long
            The time, arm and value columns of a long table. Left out, the form is recognised.
        empty
            What an empty cell means: `"worst"`, `"previous"`, `"skip"` or a number.

        Examples
        --------
        >>> table = Table.of({"time": [1, 2], "a": [30, None], "b": [50, 40]})
        >>> table.arms, table.values.tolist(), table.empty_cells
        (('a', 'b'), [[30.0, 50.0], [50.0, 40.0]], 1)
        """
        empty = parse_empty(empty, ("worst", "previous", "skip"))
        notes: list[str] = []
        if isinstance(data, Columns | Mapping) or hasattr(data, "columns"):
            names, values = _from_columns(Columns.of(data), arms, ignore, long, notes)
        else:
            names, values = _select(*_from_array(data, arms), None, ignore)
        require_distinct(names)
        if len(names) < 2:
            raise ValueError(
                f"a replay needs at least two arms, and the table has {list(names) or 'none'}; "
                "give it a column for each arm, or name a long table's with --long TIME,ARM,VALUE"
            )
        holes = np.isnan(values)
        if empty_cells := int(np.count_nonzero(holes)):
            if (unused := holes.all(axis=0)).any():
                raise ValueError(
                    f"arm {names[unused.argmax()]!r} has no values; leave it out with --ignore"
                )
            values, _, meaning = fill_empty(values, empty, higher_is_better)
            notes.append(f"Empty cells: {empty_cells:,}; {meaning} (see --empty).")
        unanswered = holes if empty_cells and empty == "worst" else None
        return cls(names, values, higher_is_better, empty_cells, tuple(notes), unanswered)


def _from_array(data: Any, arms: Sequence[str] | None) -> tuple[tuple[str, ...], Floats]:
    values = np.ascontiguousarray(data, dtype=np.float64)
    if values.ndim != 2 or not values.size:
        raise ValueError(f"expected an array of rounds x arms, not one of shape {values.shape}")
    if arms is not None and len(arms) != values.shape[1]:
        raise ValueError(f"{len(arms)} arms are named, but the array has {values.shape[1]} columns")
    if cell := find_oversized(values):
        raise ValueError(
            f"row {cell[0]}, column {cell[1]} is not {FINITE}; NaN marks an empty cell"
        )
    return tuple(map(str, range(values.shape[1]) if arms is None else arms)), values


def _select(
    names: tuple[str, ...], values: Floats, arms: Sequence[str] | None, ignore: Sequence[str]
) -> tuple[tuple[str, ...], Floats]:
    ignored = {find_name(name, names, "arm") for name in ignore}
    if arms is None and not ignored:
        return names, values
    wanted = range(len(names)) if arms is None else [find_name(a, names, "arm") for a in arms]
    kept = [index for index in wanted if index not in ignored]
    return tuple(names[index] for index in kept), np.ascontiguousarray(values[:, kept])


def _from_columns(
    columns: Columns,
    arms: Sequence[str] | None,
    ignore: Sequence[str],
    long: Sequence[str] | None,
    notes: list[str],
) -> tuple[tuple[str, ...], Floats]:
    arms = None if arms is None else [str(arm) for arm in arms]
    form = None
    if long is not None:
        if len(set(long)) != 3:
            raise ValueError(f"--long names three columns, TIME,ARM,VALUE; got {list(long)}")
        form = LongForm(*map(columns.find, long))
    elif arms is None or not set(arms) & set(columns.names):
        form = find_long_form(columns)
    if form is None:
        return _from_wide(columns, arms, ignore, notes)
    notes.append(f"Read as a long table: {form.value!r} for each {form.time!r} and {form.arm!r}.")
    return _select(*pivot(columns, form), arms, [n for n in ignore if n not in columns.names])


def _from_wide(
    columns: Columns, arms: Sequence[str] | None, ignore: Sequence[str], notes: list[str]
) -> tuple[tuple[str, ...], Floats]:
    ignored = {columns.find(name) for name in ignore}
    names = [name for name in map(columns.find, arms or columns.names) if name not in ignored]
    require_distinct(names)
    if arms is None:
        _refuse_log([name for name in columns.names if name not in ignored])
        names = [name for name in names if not roles.is_label(columns, name)]
    if not names:
        return (), np.empty((0, 0))
    values = columns.numbers(names)
    _refuse_totals(columns, values)
    for position, name in enumerate(names if arms is None else ()):
        roles.refuse_possible_clock(name, values[:, position], leads=position == 0)
    if others := [name for name in columns.names if name not in names]:
        notes.append(f"Columns that are not arms: {', '.join(map(repr, others))}.")
    elif columns.gaps and np.isnan(values).any():
        # With no time column, a round in which no arm answered looks like a blank row.
        notes.append(f"Rows of only empty cells, taken as rounds: {len(columns.gaps):,}.")
        values = np.insert(values, columns.gaps, np.nan, axis=0)
    if roles.runs_backwards(columns, others):
        notes.append("The newest row comes first, so the table is played from the bottom up.")
        values = values[::-1].copy()
    return tuple(names), values


def _refuse_log(names: Sequence[str]) -> None:
    if name := next((name for name in names if name.lower() in _LOG_NAMES), None):
        raise ValueError(
            f"column {name!r} suggests one arm to a row, and a replay needs every arm's value in "
            "every round; use `streambandit evaluate` for a log of choices, --long TIME,ARM,VALUE "
            "for a long table, or list a wide table's arms with --arms"
        )


def _refuse_totals(columns: Columns, values: Floats) -> None:
    last = values[-1]
    # The first column is a cheap test, which spares most tables the full sum.
    for width in 1, len(last):
        if not np.allclose(last[:width], np.nansum(values[:-1, :width], axis=0), rtol=1e-3):
            return
    if len(values) > 3 and (np.abs(last) > np.abs(values[:-1])).all(axis=0).any():
        raise ValueError(f"{columns.where(len(values) - 1)} holds the columns' totals; delete it")
