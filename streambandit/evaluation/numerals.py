"""Numbers as people write them: decimal commas, thousands marks, and words for "nothing"."""

import polars as pl

EMPTY_WORDS = ("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<na>")
_TRUTH_VALUES = {"true": "1", "false": "0"}
_OTHER_MARK = {".": ",", ",": "."}


def _pattern(decimal: str) -> str:
    thousands = f"[{_OTHER_MARK[decimal]} '’]"
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({thousands}[0-9]{{3}})+)"
    return rf"^[+-]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)(e[+-]?[0-9]+)?$"


NUMBER = {decimal: _pattern(decimal) for decimal in _OTHER_MARK}
ANY_NUMBER = "|".join(NUMBER.values())


def tidy(cells: pl.Series) -> pl.Series:
    """Give each cell one spelling: plain digits and spaces, 1 and 0 for truth, null for empty."""
    text = cells.str.normalize("NFKC").str.strip_chars(' \t"').str.to_lowercase()
    spellings = {**dict.fromkeys(EMPTY_WORDS), **_TRUTH_VALUES}
    return text.str.replace("−", "-", literal=True).replace(spellings)


def parse(cells: pl.Series, decimal: str) -> pl.Series:
    """Read tidy cells with this decimal mark. A cell that is no such number becomes null."""
    valid = cells.zip_with(cells.str.contains(NUMBER[decimal]), cells.clear(len(cells)))
    plain = valid.str.replace_all(f"[{_OTHER_MARK[decimal]} '’]", "")
    return plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def find_decimal_mark(cells: pl.Series, usual: str | None) -> str:
    """Tell the decimal mark from distinct tidy cells, or refuse where both readings are likely.

    `usual` is the mark that the file's separator suggests, if it suggests one.
    """
    fits = {mark: cells.str.contains(pattern) for mark, pattern in NUMBER.items()}
    proofs = {mark: cells.filter(fits[mark] & ~fits[_OTHER_MARK[mark]]) for mark in fits}
    if len(proofs["."]) or len(proofs[","]):
        return max(proofs, key=lambda mark: len(proofs[mark]))
    numbers = cells.filter(fits["."])
    marked = numbers.filter(numbers.str.contains("[.,]"))
    if marked.is_empty():
        return "."
    # Every mark is followed by exactly three digits, as in 1.234. Beside bare whole numbers
    # that looks like thousands; with none, like a fixed count of decimals.
    mark = "," if "," in marked[0] else "."
    if mark == usual == "." or (len(marked) == len(numbers) and usual in (None, mark)):
        return mark
    raise ValueError(
        f"the {mark!r} in {marked[0]!r} could mark decimals or thousands; "
        "name the decimal mark with --decimal . or --decimal ,"
    )
