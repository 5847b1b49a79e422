"""Where a table starts in a text file, and what separates its cells."""

import csv
import re
import unicodedata
from dataclasses import dataclass

from streambandit.evaluation.numerals import ANY_NUMBER, EMPTY_WORDS

# A comma also marks decimals and a space thousands, so those two are tried last.
_SEPARATORS = "\t;|, "
_NUMBER = re.compile(f"{ANY_NUMBER}|^true$|^false$", re.IGNORECASE)
_NUMBER_WITH_UNIT = re.compile(r"[$€£¥]?-?[0-9][0-9.,]* ?[a-zA-Zµμ%$€£¥/]{0,6}")

Row = list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    names: Row
    lines_before_values: int


def find_layout(lines: list[str], header_line: int | None) -> Layout:
    """Read the layout off a file's first lines. `header_line` counts from 1; 0 is no header."""
    if not any(line.strip() for line in lines):
        raise ValueError("the file is empty")
    for separator in _SEPARATORS:
        rows = [split(line, separator) for line in lines]
        filled = [row for row in rows if any(row)]
        # Titles and headers are at the top, so the lower half shows what values look like.
        body = [row for row in filled[len(filled) // 2 :] if len(row) > 1]
        if 4 * len(body) >= len(filled) and (numeric := _numeric_columns(body)):
            break
    else:
        raise ValueError(
            "found no rows of numbers; expected a header and then rows of at least two cells, "
            "separated by commas, semicolons or tabs"
        )
    if header_line is None:
        header_line = _find_header(rows, body, numeric)
        if lines[header_line - 1].count('"') % 2:
            raise ValueError(
                f"a column's name runs over into line {header_line}; put each name on one line"
            )
    if not 0 <= header_line <= len(rows):
        raise ValueError(f"--header-line is from 0 (no header) to {len(rows)}; got {header_line}")
    if header_line == 0:
        width = max(len(row) for row in body)
        return Layout(separator, [f"column {n + 1}" for n in range(width)], 0)
    names = rows[header_line - 1] or [""]
    # NumPy writes its header as a comment.
    names[0] = names[0].removeprefix("# ")
    below = rows[header_line] if header_line < len(rows) else []
    return Layout(separator, names, header_line + _holds_units(below))


def split(line: str, separator: str) -> Row:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def _cell(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.match(unicodedata.normalize("NFKC", cell).replace("−", "-")))


def _is_word(cell: str) -> bool:
    return cell.lower() not in EMPTY_WORDS and not _is_number(cell)


def _numeric_columns(body: list[Row]) -> list[int]:
    numeric = []
    for column in range(max(map(len, body), default=0)):
        cells = [cell for row in body if (cell := _cell(row, column)).lower() not in EMPTY_WORDS]
        numbers = sum(_is_number(c) or bool(_NUMBER_WITH_UNIT.fullmatch(c)) for c in cells)
        if 2 * numbers > len(cells):
            numeric.append(column)
    return numeric


def _holds_units(row: Row) -> bool:
    bracketed = all(re.fullmatch(r"|-|\(\D*\)|\[\D*\]", cell) for cell in row)
    return any(row) and bracketed


def _find_header(rows: list[Row], body: list[Row], numeric: list[int]) -> int:
    """The line of the last row that names every column, above the first row of values."""
    width = max(column + 1 for row in body for column, cell in enumerate(row) if cell)
    # Data frames leave their index column unnamed.
    named = [column for column in numeric if column > 0] or numeric
    headers: list[int] = []
    for line, row in enumerate(rows, start=1):
        cells = [_cell(row, column) for column in named]
        if 2 * sum(map(_is_number, cells)) > len(cells) and (len(row) >= width or headers):
            break
        if all(cell and not _is_number(cell) for cell in cells) and not _holds_units(row):
            if headers and not _looks_like_names(cells):
                break
            headers.append(line)
    else:
        line = 0
    # Rows of groups or units repeat themselves, or leave cells out.
    names = {n: len(set(rows[n - 1]) - {"", "-"}) for n in headers}
    distinct = [n for n in headers if names[n] == max(names.values())]
    if len(distinct) > 1 and distinct[-2] + 1 == distinct[-1]:
        raise ValueError(
            f"lines {distinct[-2]} and {distinct[-1]} could both be the header; "
            "name it with --header-line, and delete any row between it and the values"
        )
    if headers:
        return distinct[-1]
    for mixed in line - 1, line:
        if mixed > 0 and _names_arms_by_number(rows[mixed - 1], body, numeric):
            return mixed
    raise ValueError(
        f"found no line that names all {width} columns"
        + (f" above the numbers on line {line}" if line else "")
        + "; name the header with --header-line N, or give 0 if there is none"
    )


def _looks_like_names(cells: Row) -> bool:
    return all(_is_word(cell) and not _NUMBER_WITH_UNIT.fullmatch(cell) for cell in cells)


def _names_arms_by_number(row: Row, body: list[Row], numeric: list[int]) -> bool:
    """Whether a row with numbers in it is plainly a header, as in `time,11,15` or `0,1,2`."""
    cells = [_cell(row, column) for column in numeric]
    if len(set(cells)) < len(cells) or not all(_cell(row, c) for c in numeric if c > 0):
        return False
    labels_have_digits = all(re.search(r"\d", other[0]) for other in body if other[0])
    if labels_have_digits and any(other[0] for other in body) and not re.search(r"\d", row[0]):
        return _is_word(row[0]) or all(cell.isdigit() for cell in row if cell)
    counts = any(cells == [str(n + start) for n in range(len(cells))] for start in (0, 1))
    return counts and row not in body
