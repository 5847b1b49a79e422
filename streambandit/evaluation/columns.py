"""Named columns from an array, a data frame or a file, with errors that point at the cell."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streambandit.evaluation import numerals
from streambandit.names import unknown_name

Floats = NDArray[np.float64]
Indices = NDArray[np.integer[Any]]

# Sums and squares of larger values could overflow.
_LARGEST = 1e100
FINITE = f"a finite number within ±{_LARGEST:g}"


class Columns:
    """A data frame whose text columns are read as numbers on demand.

    Parameters
    ----------
    frame
        The columns, as text or typed.
    lines
        Each row's line in the file it came from.
    decimal
        The decimal mark. Left out, the numbers themselves tell it.
    usual_decimal
        The mark that the file's separator suggests, if any.
    gaps
        The rows above which the file had a row of nothing but separators.
    """

    def __init__(
        self,
        frame: pl.DataFrame,
        lines: pl.Series | None = None,
        decimal: str | None = None,
        usual_decimal: str | None = ".",
        gaps: Sequence[int] = (),
    ) -> None:
        if decimal not in (None, ".", ","):
            raise ValueError(f"the decimal mark is '.' or ',', not {decimal!r}")
        if frame.is_empty():
            raise ValueError("the table has no rows of values")
        self.names = frame.columns
        self.rows = frame.height
        self.gaps = gaps
        self._series = {column.name: column for column in frame}
        self._lines = lines
        self._decimal = decimal
        self._usual_decimal = usual_decimal

    @classmethod
    def of(cls, data: Any) -> "Columns":
        """Wrap a pandas or polars data frame, or a mapping from names to columns."""
        if isinstance(data, Columns):
            return data
        if isinstance(data, pl.DataFrame):
            return cls(data)
        if not isinstance(data, Mapping) and not hasattr(data, "columns"):
            raise TypeError(f"expected a data frame or a dict of columns, not {type(data)}")
        series = [_series(str(name), values) for name, values in data.items()]
        if len({len(column) for column in series}) > 1:
            raise ValueError("the columns differ in length; pad the short ones with NaN")
        require_distinct([column.name for column in series])
        return cls(pl.DataFrame(series))

    def __getitem__(self, name: str) -> pl.Series:
        return self._series[name]

    def find(self, name: str) -> str:
        """The column that a user means by `name`."""
        return self.names[find_name(name, self.names, "column")]

    def first_named(self, names: Iterable[str]) -> str | None:
        """The column that bears the earliest of these lower-case names, in any case."""
        by_lower_case = {name.lower(): name for name in self.names}
        return next((by_lower_case[name] for name in names if name in by_lower_case), None)

    def where(self, row: int, name: str | None = None) -> str:
        place = f"row {row}" if self._lines is None else f"line {self._lines[int(row)]}"
        return place if name is None else f"{place}, column {name!r}"

    def text(self, name: str) -> pl.Series:
        """A column of labels, none of which may be empty."""
        cells = self[name].cast(pl.String).str.strip_chars(' \t"').fill_null("")
        if len(empty := (cells == "").arg_true()):
            raise ValueError(f"{self.where(empty[0], name)} is empty; fill it or delete the row")
        return cells

    def numbers(self, names: Sequence[str]) -> Floats:
        """These columns as a rows x columns array, with NaN for empty cells."""
        plain = pl.DataFrame([self[name] for name in names]).cast(pl.Float64, strict=False)
        parsed = {column.name: column for column in plain}
        texts = [name for name in names if self[name].dtype == pl.String]
        unusual = [name for name in texts if parsed[name].null_count() > self[name].null_count()]
        decimal = self._decimal or self._find_decimal_mark(texts, unusual)
        for name in unusual if decimal == "." else texts:
            parsed[name] = self._parse(name, decimal)
        values = pl.DataFrame(list(parsed.values())).to_numpy(order="c", writable=True)
        if cell := find_oversized(values):
            raise self._not_a_number(cell[0], names[cell[1]], FINITE)
        return values

    def _find_decimal_mark(self, texts: Sequence[str], unusual: Sequence[str]) -> str:
        if not texts or (not unusual and self._usual_decimal == "."):
            return "."
        # The first rows nearly always settle it, which saves a pass over the whole table.
        try:
            sample = self._distinct(texts, rows=1000)
            if sample.str.contains("[.,]").any():
                return numerals.find_decimal_mark(sample, self._usual_decimal)
        except ValueError:
            pass
        return numerals.find_decimal_mark(self._distinct(texts, self.rows), self._usual_decimal)

    def _distinct(self, names: Sequence[str], rows: int) -> pl.Series:
        cells = pl.concat([self[name].head(rows).unique(maintain_order=True) for name in names])
        return numerals.tidy(cells).drop_nulls()

    def _parse(self, name: str, decimal: str) -> pl.Series:
        cells = self[name]
        # A swap of marks reads most cells; only the rest pay for the careful reading.
        swapped = cells.str.replace_many([".", ","], ["?", "."]) if decimal == "," else cells
        values = swapped.str.strip_chars().cast(pl.Float64, strict=False)
        rest = (values.is_null() & cells.is_not_null()).arg_true()
        tidy = numerals.tidy(cells.gather(rest))
        careful = numerals.parse(tidy, decimal)
        if len(bad := rest.filter(careful.is_null() & tidy.is_not_null())):
            raise self._not_a_number(bad[0], name, f"a number like 1{decimal}5")
        return values.scatter(rest, careful)

    def _not_a_number(self, row: int, name: str, wanted: str) -> ValueError:
        return ValueError(
            f"{self.where(row, name)}: {str(self[name][int(row)])[:60]!r} is not {wanted}; "
            "correct the cell, clear it to have it count as empty, or leave the column out"
        )


def find_oversized(values: Floats) -> tuple[int, int] | None:
    """The row and column of the first value that is infinite, or too large to sum."""
    oversized = (values > _LARGEST) | (values < -_LARGEST)
    return divmod(int(oversized.argmax()), values.shape[1]) if oversized.any() else None


def _series(name: str, values: Any) -> pl.Series:
    array = np.asarray(values)
    if array.dtype.kind in "biuf":
        return pl.Series(name, array, nan_to_null=True)
    if array.dtype.kind in "mM":
        return pl.Series(name, array.astype(f"{array.dtype.kind}8[ns]"))
    cells = [None if cell is None else str(cell) for cell in array.tolist()]
    return pl.Series(name, cells, dtype=pl.String).replace({"nan": None, "<NA>": None})


def require_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"two columns are named {repeated!r}; give each a name of its own")


def find_name(name: str, known: Sequence[str], kind: str) -> int:
    """The position of `name`, or an error that suggests the nearest known one."""
    if name not in known:
        raise ValueError(unknown_name(kind, name, known))
    return known.index(name)


def encode(labels: pl.Series) -> tuple[tuple[str, ...], Indices]:
    """The distinct labels, and each row's position among them.

    Labels keep the order in which they first appear, unless all are whole numbers.
    """
    distinct = labels.unique(maintain_order=True)
    if not (numbers := distinct.cast(pl.Int64, strict=False)).has_nulls():
        distinct = distinct.gather(numbers.arg_sort())
    codes = labels.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64)
    return tuple(distinct), codes.to_numpy()
