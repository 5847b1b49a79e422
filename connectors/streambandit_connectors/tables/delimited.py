"""Comma-, semicolon- and tab-separated files."""

import re
from pathlib import Path

import polars as pl

from streambandit.evaluation.columns import Columns, require_distinct
from streambandit_connectors.tables.files import read_bytes
from streambandit_connectors.tables.layout import Layout, find_layout, split

_SAMPLE_LINES = 200
_SUMMARY_LABEL = re.compile(
    r"(grand )?(totals?|sum|mean|average|avg|median|min|max|summe|gesamt|toplam|итого|合计|合計):?",
    re.IGNORECASE,
)
_USUAL_DECIMAL = {",": ".", " ": "."}


def read_columns(
    path: str | Path, *, decimal: str | None = None, header_line: int | None = None
) -> Columns:
    """Read a delimited file, plain or gzipped, for `Table.of` or `Log.of`.

    Parameters
    ----------
    decimal
        The decimal mark, `"."` or `","`. Left out, the numbers tell it.
    header_line
        The line that names the columns, or 0 for none. Left out, it is found.
    """
    return parse_columns(read_bytes(path), decimal=decimal, header_line=header_line)


def parse_columns(data: bytes, *, decimal: str | None, header_line: int | None) -> Columns:
    ends = _line_ends(data, _SAMPLE_LINES + max(header_line or 0, 0))
    layout = find_layout(_decode(data[: ends[-1]]).split("\n"), header_line)
    frame = _read_cells(data, layout, start=ends[min(layout.lines_before_values, len(ends) - 1)])
    # Only rows that start with a blank need a look at their other cells.
    blank = frame.filter(_is_blank("0")).filter(*map(_is_blank, frame.columns[1:]))["line"]
    if len(blank):
        frame = frame.filter(~pl.col("line").is_in(blank.implode()))
    frame = _drop_summary_rows(frame)
    lines = frame["line"]
    _require_full_rows(data, frame, layout)
    kept = {
        str(position): name or f"Unnamed: {position}"
        for position, name in enumerate(layout.names)
        if name or not frame.select(_is_blank(str(position)).all()).item()
    }
    require_distinct(list(kept.values()))
    named = pl.DataFrame([frame[position].alias(name) for position, name in kept.items()])
    gaps = _gaps(data, blank, lines, layout.separator)
    return Columns(named, lines, decimal, _USUAL_DECIMAL.get(layout.separator), gaps)


def _line_ends(data: bytes, count: int) -> list[int]:
    """The offsets at which the first 0, 1, ... `count` lines end."""
    ends = [0]
    while len(ends) <= count and ends[-1] < len(data):
        ends.append(data.find(b"\n", ends[-1]) + 1 or len(data))
    return ends


def _decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8 text; save the file as CSV UTF-8") from None


def _read_cells(data: bytes, layout: Layout, start: int) -> pl.DataFrame:
    """Every cell as text, in columns named by position, with a spare one to catch overflow."""
    header = layout.separator.join([*map(str, range(len(layout.names))), "spare"])
    try:
        frame = pl.read_csv(
            b"".join([header.encode(), b"\n", memoryview(data)[start:]]),
            separator=layout.separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        lines = enumerate(_decode(data).split("\n"), start=1)
        odd = next((line for line, text in lines if text.count('"') % 2), None)
        cause = f"line {odd} has an unpaired quote" if odd else str(error).splitlines()[0]
        raise ValueError(f"cannot split the file into cells: {cause}") from None
    return frame.with_row_index("line", offset=layout.lines_before_values + 1)


def _is_blank(column: str) -> pl.Expr:
    return pl.col(column).str.strip_chars().fill_null("") == ""


def _gaps(data: bytes, blank: pl.Series, kept: pl.Series, separator: str) -> list[int]:
    """The kept rows above which stood a row of bare separators, as opposed to an empty line."""
    if kept.is_empty() or (inner := blank.filter(blank < kept[-1])).is_empty():
        return []
    lines, mark = data.split(b"\n"), separator.encode()
    bare = inner.filter([mark in lines[line - 1] for line in inner])
    return kept.search_sorted(bare).to_list()


def _drop_summary_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop rows at the bottom labelled Total or the like, unless that names an arm above."""
    while frame.height > 1:
        label = next(
            (
                (column, cell)
                for column, cell in frame.drop("line").row(-1, named=True).items()
                if cell and _SUMMARY_LABEL.fullmatch(cell.strip())
            ),
            None,
        )
        if label is None or (frame[label[0]] == label[1]).sum() > 1:
            break
        frame = frame.head(-1)
    return frame


def _require_full_rows(data: bytes, frame: pl.DataFrame, layout: Layout) -> None:
    """Refuse rows with too many or too few cells, whose values may sit in the wrong columns."""
    width = max((position + 1 for position, name in enumerate(layout.names) if name), default=1)
    if len(long := frame.filter(~_is_blank("spare"))["line"]):
        raise ValueError(
            f"line {long[0]} has more cells than the header's {len(layout.names)}; "
            f"name every column, and put quotes round any cell that holds {layout.separator!r}"
        )
    # The reader pads a short row with nulls, so only the text tells it from empty cells.
    if len(suspects := frame["line"].filter(frame[str(width - 1)].is_null())):
        lines = data.split(b"\n")
        ending = layout.separator.encode()
        for line in suspects:
            if (text := lines[line - 1]).count(ending) < width - 1 and b'"' not in text:
                cells = len(split(_decode(text), layout.separator))
                raise ValueError(
                    f"line {line} has {cells} of the header's {width} cells: "
                    f"{_decode(text)[:60]!r}; complete the row or delete it"
                )
