"""What an empty cell means."""

import math

import numpy as np

from streambandit.evaluation.columns import Floats


def parse_empty(empty: str | float, words: tuple[str, ...]) -> str | float:
    """Check the setting, which is one of `words` or a finite number."""
    if empty in words:
        return empty
    try:
        if math.isfinite(number := float(empty)):
            return number
    except ValueError:
        pass
    raise ValueError(f"--empty is a number or one of {', '.join(words)}; got {empty!r}")


def fill_empty(
    values: Floats, empty: str | float, higher_is_better: bool
) -> tuple[Floats, np.ndarray | slice, str]:
    """Resolve the NaNs in rows of values.

    Returns the rows that remain, which those are, and what was done in words.
    """
    holes = np.isnan(values)
    if holes.all():
        raise ValueError("every value is empty")
    if empty == "skip":
        kept = np.count_nonzero(holes.reshape(len(values), -1), axis=1) == 0
        if not kept.any():
            raise ValueError("every row has an empty cell, so --empty skip leaves nothing")
        return values[kept], kept, f"rows left out: {len(kept) - kept.sum():,}"
    if empty == "previous":
        return _carry_forward(values, holes), slice(None), "each repeats the arm's last value"
    if empty == "worst":
        worst = np.nanmin(values) if higher_is_better else np.nanmax(values)
        meaning = f"each counts as {worst:g}, the worst value seen"
        return np.where(holes, worst, values), slice(None), meaning
    return np.where(holes, empty, values), slice(None), f"each counts as {empty:g}"


def _carry_forward(values: Floats, holes: np.ndarray) -> Floats:
    """Repeat each column's last value. Cells above its first value take that one."""
    filled = values.copy()
    rows = np.arange(len(values))
    for column, missing in zip(filled.T, holes.T, strict=True):
        column[:] = column[np.maximum.accumulate(np.where(missing, missing.argmin(), rows))]
    return filled
